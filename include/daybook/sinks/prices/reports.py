"""What the Daybook page and the doctor read. Nothing here writes, and before the first run every answer is empty.

Each function raises a DaybookError when the database cannot be reached.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from statistics import fmean
from typing import NamedTuple

from daybook.settings import PRICES_CONN_ID
from daybook.sinks.prices.connection import open_database
from daybook.sinks.prices.dialects import Database, Row
from daybook.sinks.prices.schema import COMPANIES, PRICES, check_key


class Ticker(NamedTuple):
    ticker: str
    name: str | None  # None for one that was never seen in the index
    sector: str | None


class Price(NamedTuple):
    day: date
    adjusted_close: float
    close: float | None
    dividend: float | None
    split: float | None


class Move(NamedTuple):
    ticker: str
    name: str
    change: float  # of the adjusted close since the session before: 0.01 is one per cent


@dataclass(frozen=True)
class SectorMove:
    sector: str
    day: date
    change: float  # the mean of its members', each weighing the same
    members: list[Move]  # best first


def tickers(conn_id: str = PRICES_CONN_ID) -> list[Ticker]:
    """Every ticker that has prices, in alphabetical order."""
    with open_database(conn_id, read_only=True) as database:
        stored = database.distinct_tickers() if database.columns(PRICES) else []
        companies = {ticker: (name, sector) for ticker, name, sector, _ in _companies(database)}
    return [Ticker(ticker, *companies.get(ticker, (None, None))) for ticker in sorted(stored)]


def history(ticker: str, conn_id: str = PRICES_CONN_ID) -> list[Price]:
    """Oldest first. `ticker` is spelt as `tickers` gives it."""
    with open_database(conn_id, read_only=True) as database:
        present = database.columns(PRICES)
        if not present or not ticker.isprintable():
            return []
        # The tutorial's table lacks most of them until the first run.
        columns = ", ".join(column if column in present else "NULL" for column in Price._fields[1:])
        rows = database.execute(
            f"SELECT closing_date, {columns} FROM {PRICES} WHERE ticker = %s AND adjusted_close > 0 ORDER BY 1", ticker
        )
    return [Price(date.fromisoformat(day), *values) for day, *values in rows]


def sector_moves(conn_id: str = PRICES_CONN_ID) -> list[SectorMove]:
    """The members' last day, best sector first. A member that lacks that day or the one before is left out."""
    with open_database(conn_id, read_only=True) as database:
        members = {ticker: (name, sector) for ticker, name, sector, is_member in _companies(database) if is_member}
        days = _last_two_days(database, members) if members and database.columns(PRICES) else []
    if len(days) < 2:
        return []
    (day, after), (_, before) = days
    sectors = defaultdict(list)
    for ticker in after.keys() & before.keys():
        name, sector = members[ticker]
        sectors[sector].append(Move(ticker, name, after[ticker] / before[ticker] - 1))
    moves = [
        SectorMove(sector, day, fmean(move.change for move in each), sorted(each, key=lambda move: -move.change))
        for sector, each in sectors.items()
    ]
    return sorted(moves, key=lambda move: -move.change)


def check(conn_id: str = PRICES_CONN_ID) -> str:
    """One line on the connection and the table, for the doctor."""
    with open_database(conn_id, read_only=True) as database:
        check_key(database)
        latest, place = _latest_date(database), database.location(PRICES)
    if latest is None:
        return f"{place} has no prices yet. The first run of financial_data_import loads them."
    return f"{place} has prices up to {latest}."


def _latest_date(database: Database) -> date | None:
    if not database.columns(PRICES):
        return None
    ((day,),) = database.execute(f"SELECT max(closing_date) FROM {PRICES}")
    return date.fromisoformat(day) if day else None


def _companies(database: Database) -> list[Row]:
    if not database.columns(COMPANIES):
        return []
    return database.execute(f"SELECT ticker, name, sector, is_member FROM {COMPANIES}")


def _last_two_days(database: Database, members: dict[str, tuple[str, str]]) -> list[tuple[date, dict[str, float]]]:
    """Latest first. A day that only a few members have, because someone loaded those by name, does not count."""
    rows = database.execute(
        f"SELECT closing_date, ticker, adjusted_close FROM {PRICES} "
        f"WHERE ticker IN ({', '.join(['%s'] * len(members))}) AND adjusted_close > 0 "
        "ORDER BY closing_date DESC LIMIT %s",
        *(*members, 5 * len(members)),
    )
    days: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for day, ticker, price in rows:
        days[day][ticker] = price
    most = max(map(len, days.values()), default=0)
    return [(date.fromisoformat(day), prices) for day, prices in days.items() if len(prices) > most / 2][:2]
