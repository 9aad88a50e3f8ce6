"""Reads and writes prices in an order that survives a crash between, or within, any two statements."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

import pyarrow as pa

from daybook.sinks.prices.dialects import Database
from daybook.sinks.prices.schema import PRICES, PROGRESS

# A retry that comes later than this asks for everything again, as Yahoo may have restated it since.
RETRY_WINDOW = timedelta(hours=3)


@dataclass(frozen=True)
class Span:
    """What the table holds of one ticker."""

    first: date
    last: date
    full_rows: int  # a row that lacks a price or the volume, as the tutorial's do, does not count
    reloading: bool
    loaded_by_this_run: bool


@dataclass(frozen=True)
class Update:
    ticker: str
    bars: pa.Table  # the rows to write, without a ticker column
    all_new: bool  # none of them is stored yet
    reload: bool  # they put stored history on a new adjustment basis
    leaves_old_rows: bool  # and some of that history is not among them
    complete: bool  # a retry of this run need not ask again


class PriceStore:
    def __init__(self, database: Database, run_key: str | None, now: datetime) -> None:
        """`run_key` is the same for all attempts of a run."""
        self._database = database
        self._run_key = run_key
        self._now = now

    def spans(self) -> dict[str, Span]:
        query = self._database.execute
        reloading = {ticker for (ticker,) in query(f"SELECT ticker FROM {PROGRESS} WHERE reloading")}
        recent = int((self._now - RETRY_WINDOW).timestamp())
        marked = query(f"SELECT ticker, loaded_by FROM {PROGRESS} WHERE loaded_at >= %s", recent)
        loaded = {ticker for ticker, run_key in marked if run_key and run_key == self._run_key}
        full_rows = "count(open + high + low + close + volume)"
        totals = f"SELECT ticker, min(closing_date), max(closing_date), {full_rows} FROM {PRICES} GROUP BY ticker"
        return {
            ticker: Span(
                date.fromisoformat(first), date.fromisoformat(last), rows, ticker in reloading, ticker in loaded
            )
            for ticker, first, last, rows in query(totals)
        }

    def read(self, ticker: str, first: date, last: date, schema: pa.Schema) -> pa.Table:
        """One ticker's rows in order. The first column of `schema` is the day."""
        rows = self._database.execute(
            f"SELECT {', '.join(schema.names)} FROM {PRICES} "
            "WHERE ticker = %s AND closing_date >= %s AND closing_date <= %s ORDER BY closing_date",
            *(ticker, first, last),
        )
        if not rows:
            return schema.empty_table()
        days, *columns = zip(*rows, strict=True)
        arrays = (pa.array(column, kind) for column, kind in zip(columns, schema.types[1:], strict=True))
        return pa.table([pa.array(days, pa.string()).cast(pa.date32()), *arrays], schema=schema)

    def write(self, updates: list[Update]) -> None:
        """A reload is announced before its first row and called off after its last, so a crash leaves the mark."""
        if not updates:
            return
        if reloads := [update.ticker for update in updates if update.reload]:
            self._database.upsert(
                PROGRESS, ["ticker"], pa.table({"ticker": reloads, "reloading": [True] * len(reloads)})
            )
        for new in (True, False):
            if tables := [_with_ticker(update) for update in updates if update.all_new == new]:
                self._database.upsert(PRICES, ["closing_date", "ticker"], pa.concat_tables(tables), likely_new=new)
        if done := [update.ticker for update in updates if update.reload and not update.leaves_old_rows]:
            self._database.upsert(PROGRESS, ["ticker"], pa.table({"ticker": done, "reloading": [False] * len(done)}))
        if self._run_key and any(update.complete for update in updates):
            marks = {"loaded_by": self._run_key, "loaded_at": int(self._now.timestamp())}
            loaded = pa.Table.from_pylist([{"ticker": update.ticker, **marks} for update in updates if update.complete])
            self._database.upsert(PROGRESS, ["ticker"], loaded)

    def publish(self) -> None:
        self._database.refresh(PRICES)
        self._database.refresh(PROGRESS)

    def forget_run(self) -> None:
        """After a success, so that clearing the task checks every ticker again."""
        if self._run_key:
            self._database.execute(f"UPDATE {PROGRESS} SET loaded_by = NULL WHERE loaded_by = %s", self._run_key)


def _with_ticker(update: Update) -> pa.Table:
    return update.bars.append_column("ticker", pa.repeat(update.ticker, len(update.bars)))
