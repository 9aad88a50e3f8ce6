"""Values that other tools get wrong, on real drivers and by every way of reading."""
# ruff: noqa: DTZ001

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.exports.files import csv_rows, manifest_of
from tests.jdbc.sales import create_sales, differing_columns

SAME = object()
LONG = "1234567890123456789012345678.0123456789"

# SQL expression, its CSV cell, its Parquet value
STANDARD = [
    (f"CAST({LONG} AS DECIMAL(38, 10))", LONG, Decimal(LONG)),
    ("CAST(1234567890123456.78 AS DECIMAL(18, 2))", "1234567890123456.78", Decimal("1234567890123456.78")),
    ("CAST(-0.0000001 AS DECIMAL(18, 8))", "-0.00000010", Decimal("-0.0000001")),
    ("CAST(12345678901234567890123 AS DECIMAL(38, 0))", "12345678901234567890123", Decimal(12345678901234567890123)),
    (f"CAST({'9' * 60}.5 AS DECIMAL(70, 1))", "9" * 60 + ".5", Decimal("9" * 60 + ".5")),
    ("CAST(1e30 AS NUMERIC)", "1" + "0" * 30, SAME),
    ("CAST(9007199254740993 AS BIGINT)", "9007199254740993", 9007199254740993),
    ("7", "7", 7),
    ("TRUE", "true", True),
    ("FALSE", "false", False),
    ("CAST(0.1 AS REAL)", "0.1", SAME),
    ("CAST(0.30000000000000004 AS DOUBLE PRECISION)", "0.30000000000000004", 0.1 + 0.2),
    ("CAST('-Infinity' AS DOUBLE PRECISION)", "-inf", -math.inf),
    ("''", "", SAME),
    ("'😀 \"a\",\r\nb\\'", '😀 "a",\r\nb\\', SAME),
    ("TIMESTAMP '2024-01-01 12:00:00.001234'", "2024-01-01 12:00:00.001234", datetime(2024, 1, 1, 12, 0, 0, 1234)),
    ("TIMESTAMP '2024-01-01 12:00:00.09'", "2024-01-01 12:00:00.09", datetime(2024, 1, 1, 12, 0, 0, 90000)),
    ("TIMESTAMP '2024-03-10 02:30:00'", "2024-03-10 02:30:00", datetime(2024, 3, 10, 2, 30)),
    ("DATE '1582-10-10'", "1582-10-10", date(1582, 10, 10)),
    ("DATE '0001-01-01'", "0001-01-01", date(1, 1, 1)),
    ("TIME '12:34:56.789012'", "12:34:56.789012", SAME),
    ("TIME WITH TIME ZONE '12:34:56+05:30'", "12:34:56+05:30", SAME),
    ("CAST('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11' AS UUID)", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", SAME),
]
POSTGRES = [
    *STANDARD,
    ("TIMESTAMPTZ '2024-11-03 01:30-04'", "2024-11-03 05:30:00+00", datetime(2024, 11, 3, 5, 30, tzinfo=UTC)),
    ("TIMESTAMPTZ '2024-11-03 01:30-05'", "2024-11-03 06:30:00+00", datetime(2024, 11, 3, 6, 30, tzinfo=UTC)),
    ("TIMESTAMPTZ '1500-01-01 00:00Z'", "1500-01-01 00:00:00+00", datetime(1500, 1, 1, tzinfo=UTC)),
    ("""'{"a": [1, null]}'::jsonb""", '{"a": [1, null]}', SAME),
    ("ARRAY[1, NULL]", "{1,NULL}", SAME),
    ("INTERVAL '1 month 2 hours'", "1 mon 02:00:00", SAME),
    ("'-1234.5'::money", "-$1,234.50", SAME),
    ("B'101'::bit(3)", "101", SAME),
    # Parquet's types cannot hold these, so their columns stay text.
    ("'NaN'::numeric(10, 2)", "NaN", SAME),
    ("'infinity'::timestamp", "infinity", SAME),
    ("DATE '0044-03-15 BC'", "0044-03-15 BC", SAME),
]
H2 = [
    *STANDARD,
    (
        "TIMESTAMP WITH TIME ZONE '2024-11-03 01:30:00-04'",
        "2024-11-03 01:30:00-04",
        datetime(2024, 11, 3, 5, 30, tzinfo=UTC),
    ),
    ("CAST('clob 😀' AS CLOB)", "clob 😀", SAME),
    ("ARRAY[1, 2]", "[1, 2]", SAME),
    ("""JSON '{"a":1}'""", '{"a":1}', SAME),
    ("CAST('1500-01-01 00:00:00.123456789' AS TIMESTAMP(9))", "1500-01-01 00:00:00.123456789", SAME),
]
WAYS = [("pg", "copy"), ("pg", "arrow"), ("pg", "cells"), ("h2", "arrow"), ("h2", "cells")]


def select_beside_nulls(cases):
    """Two rows: the values, then NULLs from an outer join."""
    values = ", ".join(f'{sql} AS "c{index}"' for index, (sql, _, _) in enumerate(cases))
    return f"SELECT v.* FROM (VALUES (1), (2)) AS r (n) LEFT JOIN (SELECT {values}) AS v ON n = 1 ORDER BY n"


@pytest.mark.parametrize(("engine", "way"), WAYS)
def test_hard_values_are_exact(engine, way, request, read_by, export):
    request.getfixturevalue(engine)
    read_by(way)
    cases = POSTGRES if engine == "pg" else H2
    nulls = [None] * len(cases)

    for format in ("csv", "csv-exact"):
        file = export(sql=select_beside_nulls(cases), format=format)
        assert csv_rows(file)[1:] == [[text for _, text, _ in cases], nulls]
    table = pq.read_table(export(sql=select_beside_nulls(cases), format="parquet"))
    assert [list(row.values()) for row in table.to_pylist()] == [
        [text if value is SAME else value for _, text, value in cases],
        nulls,
    ]


def test_nanoseconds_reach_parquet(h2, export):
    file = export(sql="SELECT CAST('1970-01-01 00:00:01.123456789' AS TIMESTAMP(9))", format="parquet")
    assert pq.read_table(file)[0].cast(pa.int64()).to_pylist() == [1_123_456_789]


def test_nan_is_not_null(pg, export):
    assert csv_rows(export(sql="VALUES ('NaN'::float8), (NULL)"))[1:] == [["nan"], [None]]


@pytest.mark.parametrize(("engine", "way"), [*WAYS, ("sqlite", "cells")])
def test_aliases_and_nulls_from_an_outer_join(engine, way, request, read_by, export):
    request.getfixturevalue(engine)(
        "CREATE TABLE a (i INT NOT NULL); CREATE TABLE b (j INT NOT NULL); INSERT INTO a VALUES (1)"
    )
    read_by(way)
    file = export(sql='SELECT i AS "Renamed", j AS "=j" FROM a LEFT JOIN b ON i = j')
    assert csv_rows(file) == [["Renamed", "'=j"], ["1", None]]


@pytest.mark.parametrize(("engine", "way"), [("pg", "copy"), ("pg", "arrow"), ("h2", "arrow"), ("sqlite", "cells")])
def test_bytes_around_nulls(engine, way, request, read_by, export):
    values = [b"\x00\xff\x80", None, b"b", b"", None, b"c" * 3000]
    literal, kind = ("'\\x{}'", "BYTEA") if engine == "pg" else ("X'{}'", "BLOB")
    rows = ", ".join("(NULL)" if value is None else f"({literal.format(value.hex())})" for value in values)
    request.getfixturevalue(engine)(f"CREATE TABLE t (b {kind}); INSERT INTO t VALUES {rows}")
    read_by(way)
    assert pq.read_table(export(tables=["t"], format="parquet"))[0].to_pylist() == values
    assert csv_rows(export(tables=["t"]))[1:] == [[None if v is None else f"\\x{v.hex()}"] for v in values]


def test_sqlite_values_whatever_their_column_claims(sqlite, export, caplog):
    sqlite(
        "CREATE TABLE t (big INT, mixed INTEGER, r REAL, s TEXT, d DATE, ts TIMESTAMP);"
        "INSERT INTO t VALUES (5000000000, 1, 0.1 + 0.2, 'a' || char(0) || '😀', '1582-10-10', '23:59:59.999999'),"
        "(9007199254740993, 'abc', -1e-7, X'00ff', NULL, ''), (NULL, 2.5, NULL, NULL, 20240101, NULL)"
    )
    text = [
        ["5000000000", "1", "0.30000000000000004", "a\0😀", "1582-10-10", "23:59:59.999999"],
        ["9007199254740993", "abc", "-1e-07", "\\x00ff", None, ""],
        [None, "2.5", None, None, "20240101", None],
    ]
    assert csv_rows(export(tables=["t"]))[1:] == text

    file = export(tables=["t"], format="parquet")
    columns = pq.read_table(file).to_pydict()
    assert columns["big"] == [5000000000, 9007199254740993, None]
    assert columns["r"] == [0.1 + 0.2, -1e-7, None]
    assert columns["mixed"] == ["1", "abc", "2.5"]
    assert manifest_of(file)["columns"][1] == {"name": "mixed", "type": "string", "source_type": "INTEGER"}
    assert "mixed has a value that int64 cannot hold" in caplog.text


def test_a_late_value_that_parquet_cannot_hold_doubles_no_row(pg, export):
    amount = "(CASE WHEN n = 300000 THEN 'NaN' ELSE n::text END)::numeric(9, 1) AS amount"
    table = pq.read_table(export(sql=f"SELECT n, {amount} FROM generate_series(1, 300000) n", format="parquet"))
    assert table[0].to_pylist() == list(range(1, 300001))
    assert table[1][-2:].to_pylist() == ["299999.0", "NaN"]


@pytest.mark.parametrize("engine", ["pg", "h2", "sqlite"])
def test_an_empty_result_keeps_its_columns(engine, request, export):
    request.getfixturevalue(engine)('CREATE TABLE t ("a" INT, "b" VARCHAR(5))')
    file = export(tables=["t"])
    assert (csv_rows(file), manifest_of(file)["rows"]) == ([["a", "b"]], 0)
    assert pq.read_table(export(tables=["t"], format="parquet")).schema.types == [pa.int64(), pa.string()]


def test_the_workers_zone_and_locale_change_nothing(pg, connect, start_task, export_root):
    connect("h2", conn_type="jdbc", host="jdbc:h2:mem:")
    local = [("CAST(TIMESTAMP WITH TIME ZONE '2024-01-01 00:00:00+00' AS TIMESTAMP)", "2024-01-01 00:00:00", None)]
    cases = {"db": POSTGRES + local, "h2": H2 + local}
    task = start_task(
        *({"conn_id": conn_id, "sql": select_beside_nulls(some)} for conn_id, some in cases.items()),
        TZ="America/New_York",
        LC_ALL="C",
        JAVA_TOOL_OPTIONS="-Duser.language=ar -Duser.country=EG -Duser.timezone=America/New_York",
    )
    output = task.communicate()[0]
    assert task.returncode == 0, output
    for conn_id, some in cases.items():
        assert csv_rows(export_root / conn_id / "query/latest.csv")[1] == [text for _, text, _ in some]


@pytest.mark.parametrize("way", ["copy", "arrow"])
def test_a_large_table_equals_copy(way, pg, database, read_by, export):
    """`make bench` makes the same comparison on a million rows."""
    create_sales(database, 30_000)
    read_by(way)
    for format in ("csv", "parquet"):
        file = export(tables=["sales"], format=format)
        assert differing_columns(database, file) == []
    database.execute("UPDATE sales SET amount = amount + 0.01 WHERE id = 7919")
    assert differing_columns(database, file) == ["amount"]
