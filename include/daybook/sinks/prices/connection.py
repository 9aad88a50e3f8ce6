"""Opens the database that an Airflow connection names, and words its failures."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import psycopg
from airflow.sdk import Connection

from daybook import connections, settings
from daybook.errors import DaybookError, PermanentError
from daybook.sinks.prices.dialects import Database, SQLite, over_postgres_protocol

# A failure to connect has no SQLSTATE, only its text.
_WRONG_LOGIN = ("authentication failed", "does not exist", "no password supplied", "no pg_hba.conf entry")
# SQLSTATE classes: not supported, bad data, bad login, no such schema, bad SQL or no privilege.
_PERMANENT_STATES = ("0A", "22", "28", "3F", "42")
_PERMANENT_IN_SQLITE = ("SQLITE_NOTADB", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_CORRUPT", "SQLITE_ERROR")


@contextmanager
def open_database(conn_id: str, *, read_only: bool = False) -> Iterator[Database]:
    """A reader creates nothing, and waits less long for a server that does not answer."""
    connection = connections.find(conn_id)
    if connection is None:
        raise PermanentError(
            f"There is no connection {conn_id!r}. Add it, of type postgres (CrateDB or PostgreSQL) or sqlite."
        )
    if connection.conn_type not in ("postgres", "sqlite"):
        raise PermanentError(
            f"Connection {conn_id!r} has type {connection.conn_type}. Prices need the type postgres (CrateDB or "
            "PostgreSQL) or sqlite."
        )
    opened = _sqlite if connection.conn_type == "sqlite" else _postgres
    try:
        with opened(connection, read_only) as database:
            yield database
    except (psycopg.Error, sqlite3.Error, _FolderError) as error:
        cause = " ".join(str(error).partition("\n")[0].split())[:250].rstrip(".")
        if _is_permanent(error):
            raise PermanentError(
                f"The database of {conn_id!r} refused: {cause}. Check the connection's fields, and that it may create "
                "and write the tables of setup/financial_data_schema.sql."
            ) from None
        raise DaybookError(
            f"The database of {conn_id!r} failed: {cause}. Check that it is running and has disk space, then run again."
        ) from None


@contextmanager
def _postgres(connection: Connection, read_only: bool) -> Iterator[Database]:
    from airflow.providers.postgres.hooks.postgres import PostgresHook

    # Keepalives end the wait for a server that vanished in the middle of a statement.
    defaults = {"connect_timeout": 3 if read_only else 20, "keepalives_idle": 30, "keepalives_interval": 10}
    extra = {**defaults, **connection.extra_dejson}
    extra.pop("cursor", None)  # rows must be tuples
    hook = PostgresHook(connection.conn_id)
    hook.connection.extra = json.dumps(extra)
    # Not `with connection`, which after an error sends the ROLLBACK that CrateDB does not know.
    with closing(cast("psycopg.Connection[Any]", hook.get_conn())) as opened:
        yield over_postgres_protocol(opened)


class _FolderError(Exception):
    """The SQLite file's folder cannot be made."""


@contextmanager
def _sqlite(connection: Connection, read_only: bool) -> Iterator[Database]:
    # In a URI such as sqlite:////data/prices.db, Airflow takes the path for the schema.
    typed = (connection.host or connection.schema or "").strip()
    if typed in ("", ":memory:"):
        raise PermanentError(
            f"Connection {connection.conn_id!r} names no file. Put the SQLite file's path in its host."
        )
    path = settings.home() / Path(typed).expanduser()
    if read_only:
        address = f"{path.as_uri()}?mode=rw" if path.exists() else ":memory:"
    else:
        address = path.as_uri()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise _FolderError(error) from error
    with closing(sqlite3.connect(address, uri=True, timeout=3 if read_only else 60, isolation_level=None)) as opened:
        yield SQLite(opened)


def _is_permanent(error: Exception) -> bool:
    if isinstance(error, psycopg.Error):
        if error.sqlstate:
            return error.sqlstate.startswith(_PERMANENT_STATES)
        return isinstance(error, psycopg.ProgrammingError) or any(text in str(error) for text in _WRONG_LOGIN)
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "").startswith(_PERMANENT_IN_SQLITE)
    return isinstance(error.__cause__, PermissionError | FileExistsError | NotADirectoryError)
