import pyarrow.parquet as pq
import pytest

from daybook.errors import DaybookError
from tests.exports.files import csv_rows, manifest_of
from tests.jdbc.test_connecting import failure

ENGINES = ["pg", "h2", "sqlite"]


@pytest.mark.parametrize("engine", ENGINES)
def test_tables_are_identifiers_in_any_letter_case(engine, request, export, export_root):
    request.getfixturevalue(engine)(
        'CREATE TABLE "Order" (a INT); INSERT INTO "Order" VALUES (1); CREATE TABLE "../a ""b"" --" (a INT)'
    )
    file = export(tables=[" ORDER", "order", '"Order"', '../A "b" --'])
    assert (file, csv_rows(file)[1:]) == (export_root / "db/Order/latest.csv", [["1"]])
    assert {manifest_of(file)["table"] for file in export_root.glob("db/*/latest.csv")} == {"Order", '../a "b" --'}

    message = failure(lambda: export(tables=["Orders"]))
    assert message == """There is no table 'Orders'. Choose from: Order, ../a "b" --."""
    assert "give tables or sql. Choose from:" in failure(export)


def test_namesakes_in_other_schemas_and_cases(pg, export):
    for table in ("public.t", "x.t", "x.u", "y.u", "x.only", '"Ab"', '"aB"'):
        pg("CREATE SCHEMA IF NOT EXISTS x; CREATE SCHEMA IF NOT EXISTS y")
        pg(f"CREATE VIEW {table} AS SELECT '{table}' AS origin")
    for typed, folder, origin in [
        ("T", "t", "public.t"),
        ("public.t", "t", "public.t"),
        ("X.t", "x.t", "x.t"),
        ("only", "x.only", "x.only"),
        ("aB", "aB", '"aB"'),
    ]:
        file = export(tables=[typed])
        assert (file.parent.name, csv_rows(file)[1]) == (folder, [origin])
    assert failure(lambda: export(tables=["u"])).endswith("Type one of: x.u, y.u.")
    assert "may mean several tables" in failure(lambda: export(tables=["ab"]))


def test_one_failed_table_costs_no_other(pg, export, export_root):
    pg("CREATE VIEW breaks AS SELECT 1 / (400000 - n) FROM generate_series(1, 400000) n; CREATE TABLE good (a int)")
    message = failure(lambda: export(tables=["breaks", "absent", "good"]))
    assert message.startswith("breaks failed (so did absent; 1 written): db: ERROR: division by zero")
    assert {file.relative_to(export_root).parts[1] for file in export_root.glob("db/**/*.csv")} == {"good"}


@pytest.mark.parametrize("way", ["copy", "arrow"])
def test_a_connection_lost_midway_leaves_latest_alone(way, pg, read_by, export):
    read_by(way)
    file = export(sql="SELECT 1")
    before = file.read_bytes()
    dies = "CASE WHEN n = 200000 THEN pg_terminate_backend(pg_backend_pid()) END"
    failure(lambda: export(sql=f"SELECT n, {dies} FROM generate_series(1, 300000) n"), DaybookError)
    assert file.read_bytes() == before


@pytest.mark.parametrize("engine", ENGINES)
def test_sql_changes_nothing(engine, request, export):
    request.getfixturevalue(engine)("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)")
    for sql in (
        "DELETE FROM t",
        "/* SELECT */ DROP TABLE t",
        "SELECT 1; COMMIT; DELETE FROM t",
        "SELECT 'C:\\'; DROP TABLE t; SELECT ''",
        "SELECT 1 # 2; COMMIT; DROP TABLE t",
        "WITH gone AS (DELETE FROM t RETURNING a) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM t RETURNING a",
        "SELECT * INTO u FROM t",
        "SELEKT 1",
        "SELECT nothing FROM t",
        "-- nothing",
    ):
        assert "query" in failure(lambda sql=sql: export(sql=sql)).lower()
    if engine == "h2":  # which has no read-only transactions
        export(sql="SELECT * FROM OLD TABLE (DELETE FROM t)")
    assert csv_rows(export(tables=["t"]))[1:] == [["1"]]


def test_a_function_cannot_write_either(pg, export):
    pg("CREATE TABLE t (a int); CREATE FUNCTION f() RETURNS int AS 'INSERT INTO t VALUES (1) RETURNING a' LANGUAGE sql")
    assert "read-only transaction" in failure(lambda: export(sql="SELECT f()"))
    assert pg("SELECT * FROM t") == []


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("\n select ';' ; -- done\n", ";"),
        ("-- why; so\n(SELECT $$a;b$$) -- trailing", "a;b"),
        ("""SELECT '{"a": 1}'::jsonb ? 'a';;""", "true"),
        ("SELECT 'C:\\'", "C:\\"),
        ("SHOW transaction_read_only", "on"),
    ],
)
def test_sql_as_people_paste_it(sql, value, pg, export):
    assert csv_rows(export(sql=sql))[1:] == [[value]]


def test_two_queries_under_one_run_id_keep_their_own_dated_files(pg, export):
    for sql in ("SELECT 1", "SELECT 2", "SELECT 2"):
        file = export(sql=sql)
    assert sorted(csv_rows(dated)[1] for dated in file.parent.glob("*/query-run-*.csv")) == [["1"], ["2"]]


def test_columns_with_one_name(pg, export):
    assert csv_rows(export(sql="SELECT 1 AS a, 2 AS a")) == [["a", "a"], ["1", "2"]]
    assert "Rename them with AS" in failure(lambda: export(sql="SELECT 1 AS a, 2 AS a", format="parquet"))


@pytest.mark.parametrize("way", ["copy", "arrow"])
def test_rows_of_100_kb_after_thousands_of_short_ones(way, pg, read_by, export, caplog):
    read_by(way)
    sql = "SELECT CASE WHEN n > 2000 THEN repeat('x', 100000) ELSE 'x' END FROM generate_series(1, 2700) n"
    file = export(sql=sql, format="parquet")
    sizes = [len(cell.as_buffer()) for batch in pq.ParquetFile(file).iter_batches(100) for cell in batch[0]]
    assert sizes == [1] * 2000 + [100000] * 700
    assert ("outgrew Java's memory" in caplog.text) == (way == "arrow")


def test_a_row_past_the_limit_is_refused(pg, export):
    assert "Raise DAYBOOK_JDBC_HEAP_MB" in failure(lambda: export(sql="SELECT repeat(repeat('x', 1 << 20), 70)"))
