"""Generated tables go into PostgreSQL, and must come out of every format as they went in."""

from datetime import UTC, date, datetime
from decimal import Decimal

import psycopg
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from daybook.sources.jdbc import postgres
from tests.exports.files import csv_rows, manifest_of

TEXT = st.text(
    st.sampled_from("\"',\n\r\t=-+@\\. 1N\ufeff") | st.characters(codec="utf-8", min_codepoint=1), max_size=9
)
# PostgreSQL's type: its values, and how to read one from a CSV cell
KINDS = {
    "text": (TEXT, str),
    "bigint": (st.integers(-(2**63), 2**63 - 1), int),
    "float8": (st.floats(allow_nan=False), float),
    "numeric(30, 9)": (st.decimals(-(10**20), 10**20, places=9), Decimal),
    "boolean": (st.booleans(), {"true": True, "false": False}.__getitem__),
    "bytea": (st.binary(max_size=5), lambda cell: bytes.fromhex(cell.removeprefix("\\x"))),
    "date": (st.dates(), date.fromisoformat),
    "timestamp": (st.datetimes(), datetime.fromisoformat),
    "timestamptz": (st.datetimes(timezones=st.just(UTC)), datetime.fromisoformat),
}


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(["text", *KINDS]), min_size=1, max_size=6))
    row = st.tuples(*(st.none() | KINDS[kind][0] for kind in kinds))
    return kinds, draw(st.lists(row, max_size=25))


@pytest.mark.parametrize("way", ["copy", "arrow"])
@settings(max_examples=15, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(table=tables())
def test_tables_survive_every_format(way, table, pg, database, read_by, export, monkeypatch):
    kinds, rows = table
    read_by(way)
    monkeypatch.setattr(postgres, "_BLOCK_BYTES", 23)  # so that blocks end everywhere, inside characters too
    with psycopg.connect(database.url) as connection:
        columns = ", ".join(f"c{index} {kind}" for index, kind in enumerate(kinds))
        connection.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t ({columns})")
        connection.cursor().executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * len(kinds))})", rows)

    parquet = pq.read_table(export(tables=["t"], format="parquet"))
    assert [tuple(row.values()) for row in parquet.to_pylist()] == rows

    exact = csv_rows(export(tables=["t"], format="csv-exact"))[1:]
    readers = [KINDS[kind][1] for kind in kinds]
    assert [
        tuple(None if c is None else read(c) for read, c in zip(readers, row, strict=True)) for row in exact
    ] == rows

    file = export(tables=["t"], format="csv")
    changed = [
        (kind, before, after)
        for exact_row, guarded_row in zip(exact, csv_rows(file)[1:], strict=True)
        for kind, before, after in zip(kinds, exact_row, guarded_row, strict=True)
        if before != after or (before or "").startswith(("=", "+", "@"))
    ]
    assert all((kind, after) == ("text", f"'{before}") for kind, before, after in changed)
    assert manifest_of(file)["guarded_cells"] == len(changed)
