"""Everything in which CrateDB, PostgreSQL and SQLite differ.

Callers write the SQL that all three share, with `doc.` before a table and `%s` for a value. Every timestamp in these
tables is a day: it goes in as a `date` and comes out as `YYYY-MM-DD`. Each statement stands alone and is safe to
repeat, because CrateDB has no transactions.
"""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg.abc import Buffer
from psycopg.adapt import Loader

from daybook.errors import DaybookError

ROWS_PER_STATEMENT = 10_000

Row = tuple[Any, ...]


class Database(ABC):
    product: str
    # The key leads with the day, so one ticker's rows need an index of their own.
    indexes: tuple[str, ...] = ("CREATE INDEX IF NOT EXISTS sp500_by_ticker ON doc.sp500 (ticker, closing_date)",)
    # Hops along that index, where DISTINCT would read every row.
    distinct_tickers = (
        "WITH RECURSIVE hop (ticker) AS (SELECT min(ticker) FROM doc.sp500 UNION ALL "
        "SELECT (SELECT min(ticker) FROM doc.sp500 WHERE ticker > hop.ticker) FROM hop WHERE ticker IS NOT NULL) "
        "SELECT ticker FROM hop WHERE ticker IS NOT NULL"
    )

    @abstractmethod
    def execute(self, sql: str, *values: Any) -> list[Row]: ...

    @abstractmethod
    def columns(self, table: str) -> set[str]:
        """Empty when there is no such table."""

    @abstractmethod
    def _insert(self, into: str, rows: pa.Table, on_conflict: str) -> int:
        """Run one statement and return its row count."""

    def create_schema(self) -> None:  # noqa: B027
        """Make room for tables named `doc.…`."""

    def refresh(self, table: str) -> None:  # noqa: B027
        """Let queries see what has been written."""

    def upsert(self, table: str, key: Sequence[str], rows: pa.Table) -> None:
        """Columns that `rows` lacks keep their values. No key may occur twice."""
        into = f"INSERT INTO {table} ({', '.join(rows.column_names)})"
        updates = ", ".join(f"{column} = excluded.{column}" for column in rows.column_names if column not in key)
        on_conflict = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
        # In one order, so that two runs at once cannot deadlock.
        rows = rows.sort_by([(column, "ascending") for column in reversed(key)])
        for offset in range(0, len(rows), ROWS_PER_STATEMENT):
            batch = rows.slice(offset, ROWS_PER_STATEMENT)
            stored = self._insert(into, batch, on_conflict)
            if stored != len(batch):  # CrateDB drops a row that it cannot write, and raises nothing
                raise DaybookError(
                    f"{self.product} stored {stored:,} of {len(batch):,} rows sent to {table}. Check its log, its free "
                    "disk space and the table's constraints, then run again."
                )


class PostgreSQL(Database):
    product = "PostgreSQL"

    def __init__(self, connection: psycopg.Connection[Row]) -> None:
        self._connection = connection
        connection.autocommit = True
        connection.prepare_threshold = None
        connection.adapters.register_loader("timestamp", _DayLoader)
        connection.adapters.register_loader("timestamptz", _DayLoader)
        if not (connection.info.parameter_status("DateStyle") or "ISO").startswith("ISO"):
            connection.execute("SET DateStyle = ISO")

    def execute(self, sql: str, *values: Any) -> list[Row]:
        bound = [datetime.combine(value, time()) if isinstance(value, date) else value for value in values]
        cursor = self._connection.execute(sql, bound or None)
        return cursor.fetchall() if cursor.description else []

    def columns(self, table: str) -> set[str]:
        sql = "SELECT column_name FROM information_schema.columns WHERE table_schema = %s AND table_name = %s"
        return {name for (name,) in self.execute(sql, *table.split("."))}

    def create_schema(self) -> None:
        # Looked up first, because even IF NOT EXISTS needs the right to create one.
        if not self.execute("SELECT 1 FROM pg_namespace WHERE nspname = 'doc'"):
            self.execute("CREATE SCHEMA IF NOT EXISTS doc")

    def _insert(self, into: str, rows: pa.Table, on_conflict: str) -> int:
        names = ", ".join(rows.column_names)
        arrays = ", ".join(f"%s::{_SQL_TYPES[field.type]}[]" for field in rows.schema)
        # CrateDB reports a row count only if the text begins with INSERT and a space.
        sql = f"{into} SELECT {names} FROM unnest({arrays}) AS batch ({names}) {on_conflict}"
        return self._connection.execute(sql, [_array_literal(column) for column in rows.columns]).rowcount


class CrateDB(PostgreSQL):
    product = "CrateDB"
    indexes = ()  # every column has one
    distinct_tickers = "SELECT ticker FROM doc.sp500 GROUP BY ticker"

    def create_schema(self) -> None:
        """`doc` is built in, and creating it is an error."""

    def refresh(self, table: str) -> None:
        self.execute(f"REFRESH TABLE {table}")


class SQLite(Database):
    """The file has no schemas, so its tables go without `doc.`. Days are stored as text."""

    product = "SQLite"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def execute(self, sql: str, *values: Any) -> list[Row]:
        bound = [value.isoformat() if isinstance(value, date) else value for value in values]
        return self._connection.execute(sql.replace("doc.", "").replace("%s", "?"), bound).fetchall()

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self.execute(f"SELECT name FROM pragma_table_info('{table}')")}

    def create_schema(self) -> None:
        self.execute("PRAGMA journal_mode = WAL")  # readers and the writer do not wait for each other

    def _insert(self, into: str, rows: pa.Table, on_conflict: str) -> int:
        sql = f"{into.replace('doc.', '')} VALUES ({', '.join('?' * rows.num_columns)}) {on_conflict}"
        columns = (column.cast(pa.string()) if column.type == pa.date32() else column for column in rows.columns)
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            return self._connection.executemany(sql, zip(*(c.to_pylist() for c in columns), strict=True)).rowcount


def over_postgres_protocol(connection: psycopg.Connection[Row]) -> Database:
    return CrateDB(connection) if connection.info.parameter_status("crate_version") else PostgreSQL(connection)


class _DayLoader(Loader):
    def load(self, data: Buffer) -> str:
        return str(data[:10], "ascii")


_SQL_TYPES = {
    pa.date32(): "timestamp",
    pa.string(): "text",
    pa.float64(): "double precision",
    pa.int64(): "bigint",
    pa.bool_(): "boolean",
}


def _array_literal(column: pa.ChunkedArray) -> str:
    """The text that psycopg would send for the column as a list, without a Python object for each value."""
    items = column.combine_chunks().cast(pa.string())
    if column.type == pa.date32():
        items = pc.binary_join_element_wise('"', items, ' 00:00:00"', "")
    elif column.type == pa.string():
        items = pc.binary_join_element_wise('"', pc.replace_substring_regex(items, r'(["\\])', r"\\\1"), '"', "")
    joined = pc.binary_join(pa.ListArray.from_arrays([0, len(items)], items.fill_null("NULL")), ",")
    return f"{{{joined[0].as_py()}}}"
