"""The Yahoo source: replies, symbols, pace, and what it relies on in yfinance."""

import inspect
import json
import os
from contextlib import closing
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest
import yfinance
from yfinance.data import YfData

from bench.prices import stand_in_session
from daybook.errors import DaybookError, PermanentError
from daybook.sources.yahoo import client
from daybook.sources.yahoo.chart import parse_chart
from daybook.sources.yahoo.symbols import MAX_TICKERS, typed_symbols
from tests.faults import Fault
from tests.prices.conftest import assert_same, rows_of

MONDAY, DAY = 1772461800, 86400  # 2026-03-02 at 09:30 in New York
LATER = datetime(2027, 1, 1, tzinfo=UTC)


def reply(adjclose, stamps=None, events=None, meta=None, **quote):
    stamps = stamps or [MONDAY + DAY * number for number in range(len(adjclose))]
    indicators = {"quote": [{"close": [7.0] * len(stamps), **quote}]}
    if adjclose:
        indicators["adjclose"] = [{"adjclose": adjclose}]
    meta = {"exchangeTimezoneName": "America/New_York", **(meta or {})}
    result = {"meta": meta, "timestamp": stamps, "indicators": indicators, "events": events or {}}
    return json.dumps({"chart": {"result": [result], "error": None}}).encode()


def bars(body, now=LATER):
    rows = parse_chart(body, date(1962, 1, 1), date(2030, 1, 1), now).bars.to_pylist()
    return {str(row.pop("closing_date")): row for row in rows}


@pytest.mark.parametrize("name", ["MSFT-2021-dividends", "TSLA-long-history", "AAPL-2025-08-30", "WSU.DE-null-row"])
def test_recorded_replies_are_read_exactly(recordings, name):
    body = (recordings / f"yahoo-chart/{name}.json").read_bytes()
    assert {day: tuple(row.values()) for day, row in bars(body).items()} == rows_of(json.loads(body)["chart"])


def test_recorded_errors_are_told_apart(world, recordings):
    world.recorded["SIX"] = (recordings / "yahoo-chart/error-404-delisted.json").read_bytes()
    world.recorded["BEKE"] = (recordings / "yahoo-chart/error-400-before-listing.json").read_bytes()
    with closing(client.Yahoo(LATER)) as yahoo:
        six, beke = (yahoo.chart(symbol, date(2020, 1, 1), date(2020, 1, 3)) for symbol in world.recorded)
    assert (six.unknown, beke.unknown, beke.listed_on) == (True, False, date.max)


def test_unusable_prices_are_never_kept():
    kept = bars(reply([None, 0, -1, 5, 6], open=[1, 1, 1, 0, -2], volume=[1, 1, 1, 0, -1]))
    assert [(row["adjusted_close"], row["open"], row["volume"]) for row in kept.values()] == [
        (5, None, 0),
        (6, None, None),
    ]


def test_a_missing_adjusted_close_is_not_replaced_by_the_close():
    assert bars(reply([], stamps=[MONDAY])) == {}


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{}",
        b'{"chart": {"result": null, "error": {"code": "Internal Server Error"}}}',
        reply([float("nan")]),
        reply([float("inf")]),
        reply([1.5]).replace(b"1.5", b"1e999"),
        reply([1, 2], open=[1]),
        reply([1], volume=[1e30]),
        reply([1], meta={"dataGranularity": "1mo"}),
        reply([1], meta={"exchangeTimezoneName": "Nowhere/Land"}),
        reply([1], meta={"exchangeTimezoneName": None}),
    ],
)
def test_a_malformed_reply_is_a_failure(body):
    with pytest.raises(DaybookError, match="the reply"):
        bars(body)


def test_a_day_sent_twice_is_kept_once():
    assert [row["adjusted_close"] for row in bars(reply([1, 2], [MONDAY, MONDAY + 23400])).values()] == [2]


def test_days_are_those_of_the_exchange():
    assert list(bars(reply([1], [1772406000], meta={"exchangeTimezoneName": "Australia/Sydney"}))) == ["2026-03-02"]
    assert list(bars(reply([1], [1772416800], meta={"exchangeTimezoneName": "America/Sao_Paulo"}))) == ["2026-03-02"]


def test_the_bar_of_a_market_that_is_still_open_is_left_out():
    period = {"currentTradingPeriod": {"regular": {"start": MONDAY + DAY, "end": MONDAY + 2 * DAY}}}
    assert list(bars(reply([1, 2], meta=period), datetime.fromtimestamp(MONDAY + 1.5 * DAY, UTC))) == ["2026-03-02"]


def test_events_land_on_the_first_trading_day_they_apply_to():
    saturday = MONDAY + 5 * DAY
    events = {
        "dividends": {"a": {"date": saturday, "amount": 0.25}, "b": {"date": MONDAY + 7 * DAY, "amount": 1}},
        "splits": {"a": {"date": MONDAY, "numerator": 1, "denominator": 8}},
    }
    kept = bars(reply([1, 2], [MONDAY, MONDAY + 7 * DAY], events))
    assert [(row["dividend"], row["split"]) for row in kept.values()] == [(None, 0.125), (1.25, None)]


@pytest.mark.parametrize(
    ("typed", "symbols"),
    [
        (["brk.b", " aapl ", "AAPL, MSFT"], ["BRK-B", "AAPL", "MSFT"]),
        ('"AAPL, MSFT"', ["AAPL", "MSFT"]),
        ("['aapl', 'bf/b']", ["AAPL", "BF-B"]),
        ("$aapl\u00a0NYSE: brk–b;\nＩＢＭ", ["AAPL", "BRK-B", "IBM"]),
        ("wsu.de vod.l 7203.t ^gspc eurusd=x", ["WSU.DE", "VOD.L", "7203.T", "^GSPC", "EURUSD=X"]),
        ([" ", ""], []),
        (None, []),
    ],
)
def test_symbols_as_people_type_them(typed, symbols):
    assert typed_symbols(typed) == symbols


@pytest.mark.parametrize("typed", ["../quote", "A?B", "Nestlé", "$", "A" * 999, map(str, range(MAX_TICKERS + 1))])
def test_what_is_no_symbol_is_refused(typed):
    with pytest.raises(PermanentError, match=r"^tickers has .{1,200}$"):
        typed_symbols(typed)


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when the client waits."""
    clock = SimpleNamespace(now=0.0)

    class Event:
        def wait(self, timeout):
            clock.now += max(timeout, 0)

        def is_set(self):
            return False

    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(client, "threading", SimpleNamespace(Event=Event, Lock=client.threading.Lock))
    return clock


def test_every_request_is_paced(world, clock, monkeypatch):
    monkeypatch.delenv("DAYBOOK_YAHOO_RATE")
    yahoo = client.Yahoo(LATER)
    for symbol in ("AAA", "BBB", "CCC"):
        yahoo.chart(symbol, date(2026, 3, 2), date(2026, 3, 3))
    assert clock.now == (3 + 2 - 1) / client.DEFAULT_RATE


@pytest.mark.parametrize(("retry_after", "waited"), [("", 10 + 20), ("45", 45 + 45), ("86400", 120 + 120)])
def test_a_429_pauses_all_requests(world, clock, monkeypatch, retry_after, waited):
    monkeypatch.setattr(client, "RATE_LIMIT_PAUSE_SECONDS", 10)
    world.yahoo.faults.append(Fault(429, "/chart/", times=2, headers={"Retry-After": retry_after}))
    client.Yahoo(LATER).chart("AAA", date(2026, 3, 2), date(2026, 3, 3))
    assert clock.now == pytest.approx(waited)


class TestWhatWeRelyOnInYfinance:
    def test_its_request_layer(self):
        assert list(inspect.signature(YfData.get).parameters) == ["self", "url", "params", "timeout"]
        assert client.Yahoo(LATER)._yfinance is not client.Yahoo(LATER)._yfinance

    def test_it_logs_in_once_and_again_when_refused(self, world, monkeypatch):
        sent, address = [], client._Session._address
        monkeypatch.setattr(client._Session, "_address", lambda self, url: sent.append(url) or address(self, url))
        world.yahoo.faults.append(Fault(401, "/chart/CCC"))
        yahoo = client.Yahoo(LATER)
        for symbol in ("AAA", "BBB", "CCC"):
            yahoo.chart(symbol, date(2026, 3, 2), date(2026, 3, 3))
        login = [client.COOKIE_URL, "https://query1.finance.yahoo.com/v1/test/getcrumb"]
        charts = [client.CHART_URL + symbol for symbol in ("AAA", "BBB", "CCC")]
        assert sent == [*login, *charts, "https://guce.yahoo.com/consent", *login, charts[-1]]
        assert "crumb=stand-in-crumb" in world.yahoo.requests[-1]

    def test_it_keeps_no_cache_on_disk(self, world, short_history):
        world.run(tickers="AAA")
        assert yfinance.cache.get_cookie_cache().dummy

    def test_its_own_download_asks_the_same_address_and_gives_the_same_rows(self, world):
        assert client.CHART_URL.startswith(f"{yfinance.const._BASE_URL_}/")
        world.market.listings["AAA"].splits[date(2025, 6, 2)] = 3
        world.market.listings["AAA"].dividends[date(2025, 9, 2)] = 0.01
        world.run(tickers="AAA", start="2025-01-01")
        yfinance.set_tz_cache_location(os.devnull)
        ticker = yfinance.Ticker("AAA", session=stand_in_session())
        frame = ticker.history(start="2025-01-01", end="2026-03-11", auto_adjust=False)
        columns = ["Adj Close", "Open", "High", "Low", "Close", "Volume", "Dividends", "Stock Splits"]
        rows = {str(day.date()): tuple(value or None for value in row) for day, *row in frame[columns].itertuples()}
        assert_same(world.stored("AAA"), rows)
