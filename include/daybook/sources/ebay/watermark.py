"""What a run has to read, given what earlier runs stored with each table."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import msgspec

from daybook.errors import PermanentError
from daybook.sources.api.rows import Record
from daybook.sources.ebay.hook import EbayHook
from daybook.sources.ebay.listings import Listing
from daybook.sources.ebay.reader import Window, date_of

log = logging.getLogger(__name__)

CLOCK_SLACK = timedelta(minutes=1)  # eBay refuses a range that ends in its future
HISTORY_SLACK = timedelta(hours=1)  # and one that, by the time it is asked for, begins too long ago
# eBay does not say how far back it finds changes, and Finances cannot be asked for them at all.
FULL_READ_EVERY = timedelta(days=30)


class Watermark(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    read_until: datetime
    resume_from: datetime
    last_full_read: datetime
    grant_id: str
    sandbox: bool


@dataclass(frozen=True)
class Plan:
    by: str  # the filter
    window: Window
    last_full_read: datetime


def now() -> datetime:
    return datetime.now(UTC)


def catching_up(hook: EbayHook, listing: Listing, states: Iterable[dict[str, Any] | None]) -> Plan:
    """The window that brings all of a listing's chosen tables up to date, however far each of them is."""
    offered = _offered(listing)
    stored = [_parse(state) for state in states]
    marks = [mark for mark in stored if mark]
    for mark in marks:
        if mark.sandbox != hook.sandbox:
            raise PermanentError(
                f"The exports of {hook.conn_id} hold {'sandbox' if mark.sandbox else 'production'} data, and the "
                "connection now reads the other kind. Use another connection id, or move its export folder away."
            )
        if mark.read_until < offered.start:
            log.warning("eBay no longer offers %s from %s to %s.", listing.array, mark.read_until, offered.start)
    if all(
        mark
        and mark.grant_id == hook.grant_id
        and mark.read_until <= offered.end
        and mark.last_full_read > offered.end - FULL_READ_EVERY
        for mark in stored
    ):
        start = max(offered.start, min(mark.resume_from for mark in marks))
        return Plan(listing.changed_filter, Window(start, offered.end), min(mark.last_full_read for mark in marks))
    return Plan(listing.date_filter, offered, offered.end)


def state_after(hook: EbayHook, listing: Listing, plan: Plan, unsettled: Iterable[datetime]) -> dict[str, Any]:
    mark = Watermark(
        read_until=plan.window.end,
        resume_from=min([plan.window.end - listing.overlap, *unsettled]),
        last_full_read=plan.last_full_read,
        grant_id=hook.grant_id,
        sandbox=hook.sandbox,
    )
    return dict(msgspec.to_builtins(mark))


def oldest_unsettled(records: list[Record], listing: Listing) -> datetime | None:
    waiting = (r for name, statuses in listing.unsettled.items() for r in records if r.get(name) in statuses)
    return min(filter(None, (date_of(record, listing) for record in waiting)), default=None)


def days(listing: Listing, first: date | None, last: date | None) -> Window:
    """The window for the `start` and `end` params, which are whole days in UTC."""
    offered = _offered(listing)
    earliest, today = offered.start.date() + timedelta(days=1), now().date()
    if any(day and day < earliest for day in (first, last)):
        raise PermanentError(
            f"eBay offers {listing.array} only from {earliest}. Choose later days; latest has all that was exported."
        )
    if first and first > today:
        raise PermanentError(f"start ({first}) is in the future. Choose {today} or earlier.")
    start = datetime.combine(first, time.min, UTC) if first else offered.start
    end = datetime.combine(min(last or today, today) + timedelta(days=1), time.min, UTC)
    return Window(start, max(start, min(end, offered.end)))


def _offered(listing: Listing) -> Window:
    moment = now().replace(microsecond=0)
    return Window(moment - listing.history + HISTORY_SLACK, moment - CLOCK_SLACK)


def _parse(state: dict[str, Any] | None) -> Watermark | None:
    """A state of another version or route only costs a full read."""
    try:
        mark = msgspec.convert(state, Watermark)
    except msgspec.ValidationError:
        return None
    return mark if mark.version == 1 else None
