"""Decides which days a run loads, and which it asks Yahoo for on behalf of each ticker."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zlib import crc32

from daybook.errors import PermanentError
from daybook.sinks.prices.store import Span
from daybook.sources.yahoo.sessions import EARLIEST_DAY, sessions_at
from daybook.sources.yahoo.symbols import trades_abroad

DEFAULT_HISTORY = timedelta(days=5 * 365 + 2)
OVERLAP = timedelta(days=35)
# A correction to an old bar shows in no overlap, so the tickers take turns at being compared in full.
SESSIONS_BETWEEN_AUDITS = 20


@dataclass(frozen=True)
class Ask:
    """One request. Days outside `wanted` are written only where the table already has them."""

    ticker: str
    first: date
    last: date
    wanted: tuple[date, date]
    span: Span | None


class Plan:
    def __init__(self, start: date | None, end: date | None, now: datetime) -> None:
        for param, day in (("start", start), ("end", end)):
            if day and day < EARLIEST_DAY:
                raise PermanentError(f"{param} is {day}, but prices begin in 1962. Use {EARLIEST_DAY} or later.")
        if start and start > now.astimezone(UTC).date():
            raise PermanentError(f"start is {start}, which is in the future. Use an earlier day, or leave it empty.")
        self._sessions = sessions_at(now)
        self._fills_gaps = start is None
        self.last_finished = self._sessions.last_finished(now)
        self.last = min(end or self.last_finished, self.last_finished)
        self.first = start or max(self.last - DEFAULT_HISTORY, EARLIEST_DAY)
        days = self._sessions.between(self.first, self.last)
        self.last_session: date | None = days[-1].item() if len(days) else None
        self._first_session: date = days[0].item() if len(days) else self.first

    def may_have_bars(self, ticker: str) -> bool:
        return self.last_session is not None or (trades_abroad(ticker) and self.first <= self.last)

    def ask(self, ticker: str, span: Span | None) -> Ask:
        if span is None:
            return Ask(ticker, self.first, self.last, (self.first, self.last), span)
        wanted_from = min(self.first, span.first) if self._fills_gaps else self.first
        # However far the range lies from the stored days, the reply reaches them: only they can show a restatement.
        first = max(span.last - OVERLAP, span.first)
        if not self._fills_gaps or self._needs_all(ticker, span):
            first = min(first, wanted_from)
        if span.reloading:
            first = min(first, span.first)
        last = min(max(self.last, span.last), self.last_finished)
        return Ask(ticker, min(first, last), last, (wanted_from, self.last), span)

    def _needs_all(self, ticker: str, span: Span) -> bool:
        turn = (crc32(ticker.encode()) + self._sessions.position(self.last)) % SESSIONS_BETWEEN_AUDITS
        has_holes = span.full_rows != len(self._sessions.between(span.first, span.last))
        return turn == 0 or has_holes or span.first > self._first_session or trades_abroad(ticker)
