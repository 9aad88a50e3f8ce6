"""Brings tickers up to date: threads download while the calling thread compares and writes."""

import logging
import time
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import date, datetime

import pyarrow as pa

from daybook.errors import DaybookError
from daybook.jobs.prices_compare import carry_over, compare
from daybook.jobs.prices_plan import Ask, Plan
from daybook.sinks.prices.store import PriceStore, Update
from daybook.sources.yahoo.chart import BARS, Chart
from daybook.sources.yahoo.client import Yahoo

log = logging.getLogger(__name__)

THREADS = 16
ROWS_PER_WRITE = 50_000
SECONDS_BETWEEN_WRITES = 5.0  # at most, so that a killed run loses little


@dataclass
class Outcome:
    rows_written: int = 0
    generated: bool = False
    restated: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # with the cause
    unknown: list[str] = field(default_factory=list)  # to Yahoo, or delisted
    no_last_bar: list[str] = field(default_factory=list)
    not_listed_yet: list[str] = field(default_factory=list)  # at the end of a range in the past
    no_prices: list[str] = field(default_factory=list)  # neither stored nor sent
    old_basis_days: dict[str, list[date]] = field(default_factory=dict)  # kept, as Yahoo no longer sends them


class Load:
    def __init__(self, store: PriceStore, plan: Plan, now: datetime) -> None:
        self._store, self._plan, self._now = store, plan, now
        self._outcome = Outcome()
        self._waiting: deque[Ask] = deque()
        self._unwritten: list[Update] = []

    def run(self, asks: list[Ask]) -> Outcome:
        self._waiting.extend(asks)
        running: dict[Future[Chart], Ask] = {}
        written_at = time.monotonic()
        # The client closes first, so that after an error no thread sits out its pause.
        with ThreadPoolExecutor(THREADS) as pool, closing(Yahoo(self._now)) as yahoo:
            while self._waiting or running:
                while self._waiting and len(running) < 2 * THREADS:
                    ask = self._waiting.popleft()
                    running[pool.submit(yahoo.chart, ask.ticker, ask.first, ask.last)] = ask
                for reply in wait(running, SECONDS_BETWEEN_WRITES, FIRST_COMPLETED).done:
                    self._receive(running.pop(reply), reply)
                    if sum(len(update.bars) for update in self._unwritten) >= ROWS_PER_WRITE:
                        self._write()
                left = len(self._waiting) + len(running)
                if not left or time.monotonic() - written_at >= SECONDS_BETWEEN_WRITES:
                    self._write()
                    written_at = time.monotonic()
                    log.info(
                        "%d of %d tickers, %d rows written", len(asks) - left, len(asks), self._outcome.rows_written
                    )
        self._store.publish()
        return self._outcome

    def _receive(self, ask: Ask, reply: Future[Chart]) -> None:
        try:
            chart = reply.result()
        except DaybookError as error:
            log.error("%s could not be loaded: %s", ask.ticker, error)
            self._outcome.failed[ask.ticker] = str(error)
            return
        self._outcome.generated |= chart.generated
        span = ask.span
        stored = self._store.read(ask.ticker, ask.first, ask.last, BARS) if span else BARS.empty_table()
        difference = compare(chart.bars, stored, ask.wanted)
        if span and difference.restated and ask.first > span.first:
            # Nothing of this reply is written: until the reload is stored, the old rows are the evidence.
            self._waiting.appendleft(replace(ask, first=span.first))
            return
        has_last_bar = self._note_gaps(ask, chart)
        if not len(chart.bars):
            return
        if difference.restated:
            log.info("%s was restated, so its history is reloaded", ask.ticker)
            self._outcome.restated.append(ask.ticker)
        unfinished = bool(span and span.reloading)
        reload, rows, leaves_old_rows = difference.restated or unfinished, difference.rows, False
        if reload and difference.unconfirmed:
            # An unfinished reload may have left the stored rows on either basis.
            carried = None if unfinished else carry_over(chart.bars, stored)
            if carried is None:
                leaves_old_rows = True
                unsent = set(stored["closing_date"].to_pylist()) - set(chart.bars["closing_date"].to_pylist())
                self._outcome.old_basis_days[ask.ticker] = sorted(unsent)
            else:
                rows = pa.concat_tables([carried, rows])
        complete = has_last_bar and not leaves_old_rows
        self._unwritten.append(Update(ask.ticker, rows, difference.all_new, reload, leaves_old_rows, complete))

    def _note_gaps(self, ask: Ask, chart: Chart) -> bool:
        """True if the reply has the last session's bar."""
        outcome, last_session = self._outcome, self._plan.last_session
        if ask.span is None and not len(chart.bars):
            outcome.no_prices.append(ask.ticker)
        if chart.unknown:
            outcome.unknown.append(ask.ticker)
        elif last_session and chart.bars["closing_date"].index(pa.scalar(last_session)).as_py() < 0:
            listed_later = last_session < min(chart.listed_on, self._plan.last_finished)
            (outcome.not_listed_yet if listed_later else outcome.no_last_bar).append(ask.ticker)
        else:
            return True
        return False

    def _write(self) -> None:
        self._store.write(self._unwritten)
        self._outcome.rows_written += sum(len(update.bars) for update in self._unwritten)
        self._unwritten.clear()
