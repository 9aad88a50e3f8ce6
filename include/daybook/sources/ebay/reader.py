"""Reads every record of a listing within a time window, several pages at once, and proves that none is missing.

Pages are addressed by offset, so a record that joins or leaves the result between two of them shifts the rest. A
window's pages are therefore passed on only once they add up. If they do not, its halves are read in its place; that
ends at the latest with windows of one page, which cannot shift.
"""

import logging
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

from daybook.errors import DaybookError
from daybook.sources.api.kinds import TIMESTAMP
from daybook.sources.api.rows import Record, records_in
from daybook.sources.ebay.hook import EbayHook
from daybook.sources.ebay.listings import Listing

log = logging.getLogger(__name__)

PARALLEL_CALLS = 8
LARGEST_OFFSET = 5000  # eBay's advice. It also bounds what is held in memory.
WIDEST_WINDOW = timedelta(days=1000)  # eBay allows 36 months
_TICK = timedelta(milliseconds=1)
_MARGIN = timedelta(seconds=1)

T = TypeVar("T")


class Window(NamedTuple):
    """From `start` up to, but not including, `end`. Both are whole milliseconds in UTC."""

    start: datetime
    end: datetime

    def split(self, parts: int) -> list["Window"]:
        ticks = (self.end - self.start) // _TICK
        cuts = sorted({self.start + ticks * part // parts * _TICK for part in range(parts + 1)})
        return [Window(*ends) for ends in pairwise(cuts)]


@dataclass(frozen=True)
class _Page(Generic[T]):
    total: int
    keys: set[tuple[str, ...]]
    content: T


class Reader(Generic[T]):
    """`digest` turns a page's records into something smaller. It runs on several threads."""

    def __init__(self, hook: EbayHook, listing: Listing, by: str, digest: Callable[[list[Record]], T]) -> None:
        self._hook, self._listing, self._by, self._digest = hook, listing, by, digest

    def read(self, window: Window) -> Iterator[list[T]]:
        """The digested pages, in groups of at most LARGEST_OFFSET records."""
        pool = ThreadPoolExecutor(PARALLEL_CALLS, "ebay")
        try:
            for part in window.split(max(1, math.ceil((window.end - window.start) / WIDEST_WINDOW))):
                yield from self._read(pool, part, self._page(part, 0))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # a task that timed out must not wait for a stalled call

    def _read(self, pool: ThreadPoolExecutor, window: Window, first: _Page[T]) -> Iterator[list[T]]:
        size = self._listing.page_size
        if first.total <= LARGEST_OFFSET:
            pages = [first, *pool.map(partial(self._page, window), range(size, first.total, size))]
            if self._add_up(pages):
                yield [page.content for page in pages]
                return
            log.info("%s changed while they were being read. Reading them in smaller windows.", self._listing.array)
        if window.end - window.start <= _MARGIN:
            raise self._broken(f"{first.total:,} records for one second, which cannot be paged reliably")
        # Records are not spread evenly, so aim below the limit.
        parts = window.split(min(max(2, math.ceil(first.total / LARGEST_OFFSET * 1.25)), 32))
        for part, page in zip(parts, pool.map(partial(self._page, offset=0), parts), strict=True):
            yield from self._read(pool, part, page)

    def _add_up(self, pages: list[_Page[T]]) -> bool:
        if len({page.total for page in pages}) > 1:
            return False
        if any(earlier.keys == later.keys for earlier, later in pairwise(pages)):
            raise self._broken("the same page twice")
        return len(set().union(*(page.keys for page in pages))) == pages[0].total

    def _page(self, window: Window, offset: int) -> _Page[T]:
        listing = self._listing
        # Where eBay does not say whether a range includes its ends, ask for more and trim it.
        margin = timedelta() if listing.ends_inclusive else _MARGIN
        asked = f"{self._by}:[{_stamp(window.start - margin)}..{_stamp(window.end - _TICK + margin)}]"
        reply = self._hook.get(
            listing.path, {"filter": asked, **listing.params, "limit": listing.page_size, "offset": offset}
        )
        body = {"total": 0} if reply.status == 204 else reply.body
        total = body.get("total") if isinstance(body, dict) else None
        records = [] if total == 0 and not body.get(listing.array) else records_in(body, listing.array, "eBay")
        if not isinstance(total, int):
            raise self._broken("a page without its total")
        if body.get("warnings"):
            log.warning("eBay warns about its list of %s: %.300s", listing.array, body["warnings"])
        for name in listing.key:
            if not all(record.get(name) for record in records):
                raise self._broken(f"a record without its {name}")
        keys = {tuple(str(record[name]) for name in listing.key) for record in records}
        promised = max(0, min(listing.page_size, total - offset))
        if len(keys) != promised:
            raise self._broken(f"{len(keys)} distinct records on a page where it promised {promised}")
        if margin:
            records = [record for record in records if not _in_margin(date_of(record, listing), window)]
        return _Page(total, keys, self._digest(records))

    def _broken(self, what: str) -> DaybookError:
        return DaybookError(
            f"eBay's list of {self._listing.array} had {what}. Nothing was written. Run again; if it recurs, report it."
        )


def date_of(record: Record, listing: Listing) -> datetime | None:
    try:
        moment: datetime = TIMESTAMP.convert(record.get(listing.date_field))
    except (TypeError, ValueError):
        return None  # the table's column judges it
    return moment


def _in_margin(moment: datetime | None, window: Window) -> bool:
    if moment is None:
        return False
    return window.start - _MARGIN <= moment < window.start or window.end <= moment <= window.end + _MARGIN


def _stamp(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
