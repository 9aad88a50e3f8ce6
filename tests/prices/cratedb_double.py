"""Makes a PostgreSQL database behave as CrateDB does where the two differ, and holds every statement to its grammar."""

import re
from functools import cache
from types import SimpleNamespace

import psycopg
from cratedb_sqlparse import sqlparse


@cache
def parse(sql):
    assert len(sqlparse(sql.replace("%s", "?"), raise_exception=True)) == 1


class CrateDouble:
    """Writes stay unseen until their table is refreshed.

    After `drops_rows`, one row in ten is lost with no error. After `dies_writing`, the next write of prices stores
    every other row and then fails.
    """

    def __init__(self, database):
        database.execute("CREATE SCHEMA doc")
        self.unseen = []
        self.drops_rows = self.dies_writing = False

    def wrap(self, connection):
        return Connection(self, connection)


class Connection:
    def __init__(self, server, real):
        self.server, self.real = server, real
        self.adapters = real.adapters
        self.info = SimpleNamespace(parameter_status={"crate_version": "6.4.0"}.get)
        self.autocommit = False
        self.close = real.close
        real.autocommit = True

    def execute(self, sql, values=None):
        assert self.autocommit
        parse(sql)
        sql = re.sub(r"\bFLOAT\b", "REAL", sql)
        if sql.startswith("REFRESH TABLE"):
            return self.refresh(sql.split()[-1])
        if not sql.startswith(("INSERT", "UPDATE", "DELETE")):
            return self.real.execute(sql, values)
        table = re.search(r"doc\.\w+", sql)[0]
        dies = self.server.dies_writing and table == "doc.sp500"
        if table == "doc.sp500" and (dies or self.server.drops_rows):
            every = 2 if dies else 10
            sql = sql.replace(" ON CONFLICT", f" WHERE mod(extract(doy FROM closing_date), {every}) > 0 ON CONFLICT")
        with self.real.transaction(force_rollback=True):
            count = self.real.execute(sql, values).rowcount
        self.server.unseen.append((table, sql, values))
        if dies:
            self.server.dies_writing = False
            raise psycopg.OperationalError("the node left the cluster")
        # The command tag is cut from the statement's text at the first space.
        return SimpleNamespace(description=None, rowcount=count if re.match("[A-Z]+ ", sql) else -1)

    def refresh(self, table):
        for _, sql, values in (write for write in self.server.unseen if write[0] == table):
            self.real.execute(sql, values)
        self.server.unseen = [write for write in self.server.unseen if write[0] != table]
        return SimpleNamespace(description=None)
