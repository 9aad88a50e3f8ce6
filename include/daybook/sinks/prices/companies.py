"""Keeps who is in the index, and who was."""

from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from daybook.sinks.prices.dialects import Database
from daybook.sinks.prices.schema import COMPANIES


@dataclass(frozen=True)
class SavedList:
    tickers: list[str]
    day: date


def save_members(database: Database, members: pa.Table, today: date) -> None:
    """Those who left are marked last, so a write that stops half-way loses no member."""
    known = database.execute(f"SELECT ticker, first_seen, is_member FROM {COMPANIES}")
    first_seen = {ticker: date.fromisoformat(day) for ticker, day, _ in known if day}
    seen = {"is_member": True, "last_seen": today, "list_size": len(members)}
    rows = members
    for column, value in seen.items():
        rows = rows.append_column(column, pa.repeat(value, len(members)))
    tickers = members["ticker"].to_pylist()
    rows = rows.append_column("first_seen", pa.array([first_seen.get(ticker, today) for ticker in tickers]))
    database.upsert(COMPANIES, ["ticker"], rows)
    if left := list({ticker for ticker, _, is_member in known if is_member} - set(tickers)):
        database.upsert(COMPANIES, ["ticker"], pa.table({"ticker": left, "is_member": [False] * len(left)}))
    database.refresh(COMPANIES)


def last_good_list(database: Database) -> SavedList | None:
    """None if no list was ever saved whole."""
    rows = database.execute(f"SELECT last_seen, list_size, ticker FROM {COMPANIES} WHERE is_member ORDER BY ticker")
    day, size, _ = max(rows, default=(None, 1, None))
    return SavedList([ticker for *_, ticker in rows], date.fromisoformat(day)) if day and len(rows) >= size else None
