"""Generated share prices that behave as Yahoo's do: each dividend and split restates the days before it."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any
from zlib import crc32

import numpy as np

from daybook.sources.yahoo.sessions import sessions_at

_ANCHOR = date(2020, 1, 2)  # prices are drawn for this day, and wander from there in both directions
_QUARTER = 63  # sessions
_BETWEEN_SPLITS = 1500


@dataclass
class Listing:
    """What happens to one symbol beyond its generated history."""

    dividends: dict[date, float] = field(default_factory=dict)  # as a share of the price
    splits: dict[date, int] = field(default_factory=dict)  # new shares for one
    null_days: set[date] = field(default_factory=set)
    absent_days: set[date] = field(default_factory=set)
    listed_on: date = date.min
    delisted: bool = False


class Market:
    """Every symbol has a history, which depends on nothing but the symbol and the time."""

    def __init__(self, now: datetime | None = None) -> None:
        self.now = now  # None follows the clock
        self.listings: defaultdict[str, Listing] = defaultdict(Listing)

    def chart(self, symbol: str, period1: int, period2: int) -> dict[str, Any]:
        """The `chart` of Yahoo's reply for the sessions that open from `period1` until before `period2`."""
        listing = self.listings[symbol]
        if listing.delisted:
            return _error("Not Found", "No data found, symbol may be delisted")
        now = self.now or datetime.now(UTC)
        sessions = sessions_at(now)
        begun = int(np.searchsorted(sessions.opens, now.timestamp(), side="right"))
        listed = sessions.position(listing.listed_on)
        if period2 <= sessions.opens[listed]:
            return _error("Bad Request", f"Data doesn't exist for startDate = {period1}, endDate = {period2}")

        seed = crc32(symbol.encode())
        anchor = sessions.position(_ANCHOR)
        yields, ratios = _regular_events(seed, begun)
        for column, events in ((yields, listing.dividends), (ratios, listing.splits)):
            for day, value in events.items():
                column[sessions.position(day) : sessions.position(day) + 1] = value
        shocks = np.random.default_rng(seed).standard_normal(begun)
        walk = np.cumsum(0.0004 + shocks * (0.008 + seed % 9 / 1000))
        shares = ratios[anchor:].prod()
        closes = (30 + seed % 270) * np.exp(walk - walk[min(anchor, begun - 1)]) / shares
        stamps = sessions.opens[:begun].copy()
        if now.timestamp() < sessions.closes[begun - 1]:
            stamps[-1] = now.timestamp()
            closes[-1] *= 1.004  # the live price, which is not where the day will end
        later_dividends = np.append(np.cumprod(1 - yields[:0:-1])[::-1], 1)

        first, end = np.searchsorted(sessions.opens[:begun], [period1, period2])
        shown = np.arange(max(first, listed), end)
        shown = shown[~np.isin(shown, [sessions.position(day) for day in listing.absent_days])]
        close, before = closes[shown], closes[np.maximum(shown - 1, 0)]
        opening, spread = (close + 2 * before) / 3, 1 + np.abs(shocks[np.maximum(shown - 7, 0)]) / 200
        prices = {
            "open": opening,
            "high": np.maximum(opening, close) * spread,
            "low": np.minimum(opening, close) / spread,
            "close": close,
            "adjclose": close * later_dividends[shown],
        }
        quote = {name: column.astype(np.float32).tolist() for name, column in prices.items()}
        quote["volume"] = ((1 + np.abs(shocks[shown])) * (10 + seed % 90) * 1e5 * shares).astype(int).tolist()
        for position in np.flatnonzero(np.isin(shown, [sessions.position(day) for day in listing.null_days])):
            for values in quote.values():
                values[position] = None

        dividends = {
            str(stamps[day]): {"date": int(stamps[day]), "amount": float(f"{yields[day] * closes[day - 1]:.6g}")}
            for day in shown[yields[shown] > 0]
        }
        splits = {
            str(stamps[day]): {"date": int(stamps[day]), "numerator": int(ratios[day]), "denominator": 1}
            for day in shown[ratios[shown] > 1]
        }
        result = {
            "meta": _meta(symbol, *map(int, (stamps[listed], sessions.opens[begun - 1], sessions.closes[begun - 1]))),
            "timestamp": stamps[shown].tolist(),
            "events": {kind: events for kind, events in (("dividends", dividends), ("splits", splits)) if events},
            "indicators": {"adjclose": [{"adjclose": quote.pop("adjclose")}], "quote": [quote]},
        }
        return {"result": [result], "error": None}


def _regular_events(seed: int, sessions: int) -> tuple[Any, Any]:
    """Each session's dividend yield and split ratio. Four symbols in five pay dividends, and one in four splits."""
    yields, ratios = np.zeros(sessions), np.ones(sessions)
    yields[1 + seed // 5 % _QUARTER :: _QUARTER] = seed % 5 * 0.002
    if seed // 11 % 4 == 0:
        ratios[1 + seed // 44 % _BETWEEN_SPLITS :: _BETWEEN_SPLITS] = 2 + seed % 3
    return yields, ratios


def _meta(symbol: str, first_trade: int, opens: int, closes: int) -> dict[str, Any]:
    period = {"timezone": "EST", "start": opens, "end": closes, "gmtoffset": -18000}
    return {
        "generated": True,
        "symbol": symbol,
        "currency": "USD",
        "instrumentType": "EQUITY",
        "exchangeTimezoneName": "America/New_York",
        "firstTradeDate": first_trade,
        "currentTradingPeriod": {"pre": period, "regular": period, "post": period},
        "dataGranularity": "1d",
        "validRanges": ["1d", "5d", "1mo", "3mo", "6mo", "1y", "2y", "5y", "10y", "ytd", "max"],
    }


def _error(code: str, description: str) -> dict[str, Any]:
    return {"result": None, "error": {"code": code, "description": description}}
