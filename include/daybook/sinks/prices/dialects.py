"""Everything in which CrateDB, PostgreSQL and SQLite differ.

Callers write the SQL that all three share, with `doc.` before a table and `%s` for a value. Every timestamp in these
tables is a day: it goes in as a `date` and comes out as `YYYY-MM-DD`. Each statement stands alone and is safe to
repeat, because CrateDB has no transactions.
"""

import io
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
from pyarrow import csv

from daybook.errors import DaybookError

Row = tuple[Any, ...]

_INDEX = "sp500_by_ticker"
# Reads one row of each ticker, where GROUP BY would read them all.
_HOP_ALONG_INDEX = (
    "WITH RECURSIVE hop (ticker) AS (SELECT min(ticker) FROM doc.sp500 UNION ALL "
    "SELECT (SELECT min(ticker) FROM doc.sp500 WHERE ticker > hop.ticker) FROM hop WHERE ticker IS NOT NULL) "
    "SELECT ticker FROM hop WHERE ticker IS NOT NULL"
)


class Database(ABC):
    product: str
    rows_per_statement = 10_000

    @abstractmethod
    def execute(self, sql: str, *values: Any) -> list[Row]: ...

    @abstractmethod
    def columns(self, table: str) -> set[str]:
        """Empty when there is no such table."""

    @abstractmethod
    def _has_index(self) -> bool: ...

    @abstractmethod
    def _insert(self, into: str, rows: pa.Table, on_conflict: str) -> int:
        """Run one statement and return its row count."""

    def _copy(self, into: str, rows: pa.Table) -> int:
        """A quicker way in for new rows, where there is one. Stores all of them or none, and returns how many."""
        return 0

    def location(self, table: str) -> str:
        """For people."""
        return f"{table} in {self.product}"

    def create_schema(self) -> None:  # noqa: B027
        """Make room for tables named `doc.…`."""

    def refresh(self, table: str) -> None:  # noqa: B027
        """Let queries see what has been written."""

    def create_index(self) -> None:
        """The key leads with the day, so one ticker's rows need an index of their own."""
        if not self._has_index():  # even IF NOT EXISTS would lock the table
            self.execute(f"CREATE INDEX IF NOT EXISTS {_INDEX} ON doc.sp500 (ticker, closing_date)")

    def distinct_tickers(self) -> list[str]:
        sql = _HOP_ALONG_INDEX if self._has_index() else "SELECT ticker FROM doc.sp500 GROUP BY ticker"
        return [ticker for (ticker,) in self.execute(sql)]

    def upsert(self, table: str, key: Sequence[str], rows: pa.Table, *, likely_new: bool = False) -> None:
        """Columns that `rows` lacks keep their values. No key may occur twice."""
        into = f"{table} ({', '.join(rows.column_names)})"
        updates = ", ".join(f"{column} = excluded.{column}" for column in rows.column_names if column not in key)
        on_conflict = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
        # In one order, so that two runs at once cannot deadlock.
        rows = rows.sort_by([(column, "ascending") for column in reversed(key)])
        for offset in range(0, len(rows), self.rows_per_statement):
            batch = rows.slice(offset, self.rows_per_statement)
            stored = (likely_new and self._copy(into, batch)) or self._insert(into, batch, on_conflict)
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

    def _has_index(self) -> bool:
        return bool(self.execute("SELECT 1 FROM pg_indexes WHERE schemaname = 'doc' AND indexname = %s", _INDEX))

    def _insert(self, into: str, rows: pa.Table, on_conflict: str) -> int:
        names = ", ".join(rows.column_names)
        arrays = ", ".join(f"%s::{_SQL_TYPES[field.type]}[]" for field in rows.schema)
        # CrateDB reports a row count only if the text begins with INSERT and a space.
        sql = f"INSERT INTO {into} SELECT {names} FROM unnest({arrays}) AS batch ({names}) {on_conflict}"
        return self._connection.execute(sql, [_array_literal(column) for column in rows.columns]).rowcount

    def _copy(self, into: str, rows: pa.Table) -> int:
        text = io.BytesIO()
        csv.write_csv(rows, text, csv.WriteOptions(include_header=False))
        cursor = self._connection.cursor()
        try:
            with cursor.copy(f"COPY {into} FROM STDIN (FORMAT csv)") as copy:
                copy.write(text.getbuffer())
        except (psycopg.errors.UniqueViolation, psycopg.errors.FeatureNotSupported):
            return 0  # another run was quicker, or the table has row-level security
        return cursor.rowcount


class CrateDB(PostgreSQL):
    product = "CrateDB"

    def create_schema(self) -> None:
        """`doc` is built in, and creating it is an error."""

    def refresh(self, table: str) -> None:
        self.execute(f"REFRESH TABLE {table}")

    def create_index(self) -> None:
        """Every column has one built in."""

    def _has_index(self) -> bool:
        return False

    def _copy(self, into: str, rows: pa.Table) -> int:
        return 0  # it has no COPY FROM STDIN


class SQLite(Database):
    """The file has no schemas, so its tables go without `doc.`. Days are stored as text."""

    product = "SQLite"
    rows_per_statement = 100_000  # each commit rewrites a page of the key's index for every day it touches

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("PRAGMA cache_size = -65536")  # KiB

    def execute(self, sql: str, *values: Any) -> list[Row]:
        bound = [value.isoformat() if isinstance(value, date) else value for value in values]
        return self._connection.execute(sql.replace("doc.", "").replace("%s", "?"), bound).fetchall()

    def columns(self, table: str) -> set[str]:
        return {name for (name,) in self.execute(f"SELECT name FROM pragma_table_info('{table}')")}

    def location(self, table: str) -> str:
        ((file,),) = self.execute("SELECT file FROM pragma_database_list WHERE name = 'main'")
        return f"{table.removeprefix('doc.')} in {file or 'SQLite'}"

    def create_schema(self) -> None:
        self.execute("PRAGMA journal_mode = WAL")  # readers and the writer do not wait for each other

    def _has_index(self) -> bool:
        return bool(self.execute("SELECT 1 FROM sqlite_master WHERE name = %s", _INDEX))

    def _insert(self, into: str, rows: pa.Table, on_conflict: str) -> int:
        sql = f"INSERT INTO {into.replace('doc.', '')} VALUES ({', '.join('?' * rows.num_columns)}) {on_conflict}"
        columns = (column.cast(pa.string()) if column.type == pa.date32() else column for column in rows.columns)
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            return self._connection.executemany(sql, zip(*(c.to_pylist() for c in columns), strict=True)).rowcount


def over_postgres_protocol(connection: psycopg.Connection[Row]) -> Database:
    return CrateDB(connection) if connection.info.parameter_status("crate_version") else PostgreSQL(connection)


class _DayLoader(Loader):
    """psycopg's own loader refuses the offset that CrateDB puts even on a timestamp without time zone."""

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
