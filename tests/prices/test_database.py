"""Connections, the shipped SQL, and what the page and the doctor read."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from statistics import fmean

import pytest

from daybook.errors import DaybookError, PermanentError
from daybook.jobs.prices import import_prices
from daybook.sinks.prices import reports
from daybook.sinks.prices.schema import statements
from tests.prices.conftest import on_every_database
from tests.prices.test_restatement import TUTORIAL_TABLE
from tests.servers import free_port

pytestmark = pytest.mark.usefixtures("short_history")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (None, "There is no connection 'other'"),
        ({"conn_type": "mysql"}, "has type mysql"),
        ({"conn_type": "sqlite"}, "names no file"),
        ({"conn_type": "sqlite", "host": f"{__file__}/prices.db"}, "refused"),
    ],
)
def test_a_wrong_connection_fails_at_once(connect, fields, message):
    if fields:
        connect("other", **fields)
    with pytest.raises(PermanentError, match=message):
        import_prices(conn_id=" other ")


def test_a_file_that_is_no_database_is_left_alone(connect, tmp_path):
    path = tmp_path / "notes #1.txt"
    path.write_text("notes " * 100)
    connect("other", conn_type="sqlite", host=str(path))
    with pytest.raises(PermanentError, match="not a database"):
        import_prices(conn_id="other")
    assert path.read_text() == "notes " * 100


@pytest.mark.parametrize(
    ("wrong", "permanent"), [({"password": "wrong-secret"}, True), ({"schema": "none"}, True), ({"port": 0}, False)]
)
def test_a_wrong_login_is_permanent_and_an_outage_is_not(connect, database, wrong, permanent):
    connect("other", **{**database.postgres, **{field: value or free_port() for field, value in wrong.items()}})
    with pytest.raises(DaybookError, match="The database of 'other'") as failure:
        import_prices(conn_id="other")
    assert isinstance(failure.value, PermanentError) == permanent
    assert "secret" not in str(failure.value)


@pytest.mark.parametrize("product", ["postgres"])
def test_the_servers_date_style_and_time_zone_do_not_matter(world, database, short_history):
    database.execute(f"ALTER DATABASE {database.name} SET DateStyle = 'German'")
    database.execute(f"ALTER DATABASE {database.name} SET TimeZone = 'Pacific/Auckland'")
    world.run()
    world.assert_fresh("AAA", short_history, "2026-03-10")


def test_another_programs_table_is_not_touched(world):
    world.sql("CREATE TABLE doc.sp500 (symbol TEXT)")
    for use in (world.run, reports.check):
        with pytest.raises(PermanentError, match="has no column closing_date"):
            use()
    assert world.sql("SELECT name FROM pragma_table_info('sp500')") == [("symbol",)]


@pytest.mark.parametrize("product", ["sqlite", "postgres"])
def test_two_first_runs_at_once(world, short_history):
    with ThreadPoolExecutor() as pool:
        for run in [pool.submit(world.run), pool.submit(world.run)]:
            run.result()
    world.assert_fresh("CCC", short_history, "2026-03-10")


@on_every_database
def test_the_shipped_queries(world):
    world.set_members(["AAA", "MSFT"])
    world.run()
    latest, returns, sectors = (world.sql(query) for query in statements("financial_data_queries.sql"))
    rows = list(world.stored("MSFT").values())
    assert latest[1] == ("MSFT", "Generated Consumer Discretionary 1", "2026-03-10", *rows[-1][4:6])
    assert returns[-1] == ("2026-03-10", pytest.approx(rows[-1][0] / rows[-2][0] - 1))
    assert ("Consumer Discretionary", 1, pytest.approx(rows[-1][0] / rows[-22][0] - 1)) in sectors


@on_every_database
def test_reports(world):
    members = [letter * 3 for letter in "ABCDEFGHIJKLM"]  # AAA and LLL share a sector, as do BBB and MMM
    world.set_members(members)
    world.market.listings["AAA"].splits[date(2026, 3, 10)] = 2
    world.market.listings["AAA"].dividends[date(2026, 3, 9)] = 0.01
    world.run()
    world.sql("DELETE FROM doc.sp500 WHERE ticker = 'MMM' AND closing_date = %s", date(2026, 3, 9))
    world.run("2026-03-12", tickers="CCC, ZZZ")

    assert reports.check().endswith("has prices up to 2026-03-12.")
    tickers = reports.tickers()
    assert [each.ticker for each in tickers] == [*members, "ZZZ"]
    assert (tickers[3].name, tickers[-1].name) == ("Generated Energy 1", None)
    history = [(str(price.day), *price[1:]) for price in reports.history("AAA")]
    assert history == [(day, row[0], row[4], *row[6:]) for day, row in world.stored("AAA").items()]
    assert history[-1][-1] == 2
    assert reports.history("x' OR '1'='1") == reports.history("\0") == []

    moves = reports.sector_moves()
    assert [move.change for move in moves] == sorted((move.change for move in moves), reverse=True)
    by_sector = {move.sector: move for move in moves}
    changes = [rows["2026-03-10"][0] / rows["2026-03-09"][0] - 1 for rows in map(world.stored, ("AAA", "LLL"))]
    assert by_sector["Communication Services"].change == pytest.approx(fmean(changes))
    assert by_sector["Communication Services"].day == date(2026, 3, 10)
    assert [move.ticker for move in by_sector["Consumer Discretionary"].members] == ["BBB"]


@on_every_database
def test_reports_create_nothing_and_read_the_tutorials_table(world, product, tmp_path):
    assert reports.tickers() == reports.history("A") == reports.sector_moves() == []
    assert "no prices yet" in reports.check()
    assert list(tmp_path.iterdir()) == []

    world.sql("CREATE SCHEMA doc" if product == "postgres" else "SELECT 1")
    world.sql(TUTORIAL_TABLE)
    world.sql("INSERT INTO doc.sp500 VALUES (%s, 'A', 1.5)", date(2022, 5, 2))
    assert reports.tickers() == [("A", None, None)]
    assert reports.history("A") == [(date(2022, 5, 2), 1.5, None, None, None)]


@pytest.mark.parametrize("product", ["postgres"])
def test_reports_load_no_heavy_library(world):
    code = (
        "import sys; from daybook.sinks.prices import reports; reports.tickers(); "
        "assert not {'pandas', 'yfinance'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
