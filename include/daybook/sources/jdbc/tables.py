"""Matches typed table names to the driver's metadata."""

import logging
import re
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from textwrap import shorten

from daybook.errors import PermanentError
from daybook.sources.jdbc.jvm import Java
from daybook.sources.jdbc.optional import optional

log = logging.getLogger(__name__)

_NOT_DATA = re.compile("SYSTEM|INDEX|SEQUENCE|TYPE|^$")  # PostgreSQL gives its TOAST tables no type
_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog")


@dataclass(frozen=True)
class Table:
    name: str  # as the database spells it, with its schema unless that is the connection's own
    spellings: tuple[str, ...]
    select: str


def list_tables(connection: Java) -> list[Table]:
    metadata = connection.getMetaData()
    quote = (optional(metadata.getIdentifierQuoteString) or '"').strip()
    own_schema = optional(connection.getSchema)
    found = []
    with closing(metadata.getTables(optional(connection.getCatalog), None, "%", None)) as rows:
        while rows.next():
            schema, name, kind = (rows.getString(column) or "" for column in (2, 3, 4))
            if not _NOT_DATA.search(kind.upper()) and schema.lower() not in _SYSTEM_SCHEMAS:
                found.append((schema, name))
    namesakes = Counter(name for _, name in found)
    tables = []
    for schema, name in found:
        parts = [schema, name] if schema else [name]
        is_own = schema == own_schema if own_schema and schema else namesakes[name] == 1
        identifier = ".".join(quote + part.replace(quote, quote * 2) + quote for part in parts)
        full = ".".join(parts)
        tables.append(Table(name if is_own else full, (name, full), f"SELECT * FROM {identifier}"))
    return tables


def find(typed: str, tables: list[Table]) -> Table:
    """The closest match wins: the connection's own schema before others, and the typed letter case before any."""
    for wanted in (typed, re.sub(r'["`\[\]]', "", typed)):
        folded = wanted.casefold()
        for matches in (
            [table for table in tables if table.name == wanted],
            [table for table in tables if table.name.casefold() == folded],
            [table for table in tables if wanted in table.spellings],
            [table for table in tables if folded in map(str.casefold, table.spellings)],
        ):
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise PermanentError(f"{typed[:80]!r} may mean several tables. Type one of: {listing(matches)}.")
    raise PermanentError(f"There is no table {typed[:80]!r}. {what_exists(tables, typed)}")


def what_exists(tables: list[Table], near: str = "") -> str:
    if not tables:
        return "The connection shows no tables at all: check the database in its URL, and the user's rights."
    log.info("Tables: %s", ", ".join(table.name for table in tables))
    close = get_close_matches(near[:80].casefold(), [table.name.casefold() for table in tables])
    return f"Choose from: {listing(sorted(tables, key=lambda table: table.name.casefold() not in close))}."


def listing(tables: list[Table]) -> str:
    return shorten(", ".join(table.name for table in tables), 250, placeholder=" and more")
