import os
from datetime import UTC, date, datetime, timedelta
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import pytest
from airflow.providers.postgres.hooks.postgres import PostgresHook

from daybook.demo import wikipedia, yahoo
from daybook.demo.server import serve
from daybook.demo.yahoo_market import Market
from daybook.jobs import prices_plan
from daybook.jobs.prices import import_prices
from daybook.sinks.prices.connection import open_database
from daybook.sinks.prices.schema import COMPANIES, PRICES, PROGRESS
from daybook.sources import constituents
from daybook.sources.yahoo import client
from tests.faults import Faulty
from tests.prices.cratedb_double import CrateDouble

NEW_YORK = ZoneInfo("America/New_York")
CRATEDB_URL = os.environ.get("DAYBOOK_TEST_CRATEDB_URL")
PRODUCTS = ["sqlite", "postgres", "cratedb-double", *(["cratedb"] if CRATEDB_URL else [])]
COLUMNS = ("adjusted_close", "open", "high", "low", "close", "volume", "dividend", "split")

on_every_database = pytest.mark.parametrize("product", PRODUCTS)


def evening(day):
    return datetime.fromisoformat(f"{day} 20:00").replace(tzinfo=NEW_YORK)


class World:
    """The stand-ins, the clock and the database of one test."""

    def __init__(self):
        self.market, self.recorded = Market(), {}
        self.yahoo = Faulty(yahoo.create_app(self.recorded, market=self.market))
        self.wikipedia = Faulty(wikipedia.create_app())

    def reset(self):
        self.market.now = evening("2026-03-10")  # a Tuesday
        self.set_members(["AAA", "BBB", "CCC"])
        for leftovers in (self.market.listings, self.recorded, self.yahoo.faults, self.wikipedia.faults):
            leftovers.clear()

    def set_members(self, tickers):
        self.wikipedia.app.state.page = wikipedia.generated_page(tickers)

    def run(self, on=None, **params):
        if on:
            self.market.now = on if isinstance(on, datetime) else evening(on)
        self.yahoo.requests.clear()
        self.wikipedia.requests.clear()
        return import_prices(now=self.market.now, **params)

    def asked(self):
        """The last run's chart requests: symbol and first day."""
        charts = [urlsplit(target) for target in self.yahoo.requests if "/chart/" in target]
        return sorted(
            (url.path.split("/")[-1], date(1970, 1, 1) + timedelta(seconds=int(parse_qs(url.query)["period1"][0])))
            for url in charts
        )

    def sql(self, statement, *values):
        with open_database("cratedb_connection") as database:
            rows = database.execute(statement, *values)
            if not statement.startswith("SELECT") and database.columns(PRICES):
                database.refresh(PRICES)
            return rows

    def drop_tables(self):
        for table in (PRICES, COMPANIES, PROGRESS):
            self.sql(f"DROP TABLE IF EXISTS {table}")

    def stored(self, ticker):
        rows = self.sql(f"SELECT closing_date, {', '.join(COLUMNS)} FROM {PRICES} WHERE ticker = %s", ticker)
        return {day: tuple(values) for day, *values in sorted(rows)}

    def download(self, ticker, first, last):
        since = int(datetime.fromisoformat(first).replace(tzinfo=UTC).timestamp())
        return rows_of(self.market.chart(ticker, since, int(evening(last).timestamp())))

    def assert_fresh(self, ticker, first, last, rel=1e-7):
        assert_same(self.stored(ticker), self.download(ticker, first, last), rel)


def rows_of(chart):
    """A reply as the rows it should become, read without the code under test."""
    (result,) = chart["result"]
    zone, events = ZoneInfo(result["meta"]["exchangeTimezoneName"]), result.get("events", {})
    dividends = {event["date"]: event["amount"] for event in events.get("dividends", {}).values()}
    splits = {event["date"]: event["numerator"] / event["denominator"] for event in events.get("splits", {}).values()}
    (quote,), (adjusted,) = result["indicators"]["quote"], result["indicators"]["adjclose"]
    bars = zip(result["timestamp"], adjusted["adjclose"], *(quote[name] for name in COLUMNS[1:6]), strict=True)
    return {
        str(datetime.fromtimestamp(stamp, zone).date()): (*values, dividends.get(stamp), splits.get(stamp))
        for stamp, *values in bars
        if values[0] is not None
    }


def assert_same(stored, expected, rel=1e-7):
    assert expected
    assert list(stored) == list(expected)
    for day, row in expected.items():
        close_enough = tuple(value and pytest.approx(value, rel=rel) for value in row) if stored[day] != row else row
        assert stored[day] == close_enough, day


@pytest.fixture(scope="package")
def stand_ins():
    world = World()
    with serve(world.yahoo) as world.yahoo_url, serve(world.wikipedia) as world.wikipedia_url:
        yield world


@pytest.fixture
def product():
    return "sqlite"


@pytest.fixture
def world(stand_ins, product, request, monkeypatch, connect, tmp_path):
    stand_ins.reset()
    monkeypatch.setenv("DAYBOOK_YAHOO_URL", stand_ins.yahoo_url)
    monkeypatch.setenv("DAYBOOK_CONSTITUENTS_URL", f"{stand_ins.wikipedia_url}/")
    monkeypatch.setenv("DAYBOOK_YAHOO_RATE", "0")
    for module, pause in ((client, "RETRY"), (client, "RATE_LIMIT"), (constituents, "RETRY")):
        monkeypatch.setattr(module, f"{pause}_PAUSE_SECONDS", 0.001)
    # A chance full comparison could hide a fault in the overlap's logic.
    monkeypatch.setattr(prices_plan, "SESSIONS_BETWEEN_AUDITS", 2**40)
    if product == "sqlite":
        connect("cratedb_connection", conn_type="sqlite", host=str(tmp_path / "state/prices.db"))
    elif product == "cratedb":
        monkeypatch.setenv("AIRFLOW_CONN_CRATEDB_CONNECTION", CRATEDB_URL)
        stand_ins.drop_tables()
    else:
        database = request.getfixturevalue("database")
        connect("cratedb_connection", **database.postgres)
        if product == "cratedb-double":
            stand_ins.crate, get_conn = CrateDouble(database), PostgresHook.get_conn
            monkeypatch.setattr(PostgresHook, "get_conn", lambda hook: stand_ins.crate.wrap(get_conn(hook)))
    return stand_ins


@pytest.fixture
def short_history(monkeypatch):
    """A new ticker gets the days from 2025-11-10 in place of five years, which makes a test quicker."""
    monkeypatch.setattr(prices_plan, "DEFAULT_HISTORY", timedelta(days=120))
    return "2025-11-10"
