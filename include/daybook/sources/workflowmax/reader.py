"""Pages through a listing in as few calls as are safe, and proves that no record is missing.

It is not known whether `total` counts the whole list or one page, nor which page sizes are accepted. Either way
works here, at the cost of a call or two.
"""

import logging
from collections.abc import Iterator
from datetime import date
from itertools import count
from typing import Any

from daybook.errors import DaybookError
from daybook.sources.api.oauth import RefusedError
from daybook.sources.api.rows import Record, records_in
from daybook.sources.workflowmax.hook import WorkflowMaxHook
from daybook.sources.workflowmax.listings import SAFE_PAGE_SIZE, Listing

log = logging.getLogger(__name__)

_EARLIEST, _LATEST = date(1970, 1, 1), date(2099, 12, 31)


class ListChangedError(DaybookError):
    """Records were deleted between two pages, which shifts the rest. Reading again from page 1 mends it."""


def read(hook: WorkflowMaxHook, listing: Listing, start: date | None, end: date | None) -> Iterator[list[Record]]:
    """The pages. They are complete only if the iterator ends without an error."""

    def broken(what: str, error: type[DaybookError] = DaybookError) -> DaybookError:
        return error(f"WorkflowMax's list of {listing.resource} {what}. Nothing was written. Run again later.")

    params, body = _first_page(hook, listing, start, end)
    seen: set[str] = set()
    promised, total_is_whole = 0, False
    for page in count(1):
        if page > 1:
            body = hook.get(listing.resource, {**params, "page": page}).body
        records = records_in(body, "data", "WorkflowMax")
        if not all(record.get("uuid") for record in records):
            raise broken("had a record without its uuid")
        keys = {str(record["uuid"]) for record in records}
        if keys and keys <= seen:
            raise broken(f"repeated itself on page {page}")
        total, last_page = _counts(body)
        if len(keys - seen) < len(records) or (total_is_whole and total is not None and total < promised):
            raise broken("changed while it was being read", ListChangedError)
        seen |= keys
        total_is_whole = total_is_whole or (total or 0) > len(records)
        promised = max(promised, total or 0)
        yield records
        if last_page is not None:
            done = page >= last_page
        elif total_is_whole:
            done = len(seen) >= promised
        else:
            # A short page might be a default size that stayed in force, but no default is 7 or 23.
            done = total is not None and len(records) % 5 != 0
        if done or not records:
            break
    if len(seen) < promised or page < (last_page or 0) - (not seen):
        raise broken(f"ended after {len(seen):,} records, fewer than it promised")


def _first_page(
    hook: WorkflowMaxHook, listing: Listing, start: date | None, end: date | None
) -> tuple[dict[str, Any], Any]:
    """The parameters that WorkflowMax accepts, most wanted first, and its reply to them."""
    # Oldest first, so that records added meanwhile go to the end and shift nothing.
    fixed: dict[str, Any] = {"sort": "created", "order": "asc", "status": listing.statuses or None}
    dates: list[dict[str, date | None]] = [{}]
    if listing.takes_dates:
        # v1 insists on a range, so v2 may.
        dates = [{"dateFrom": start, "dateTo": end}, {"dateFrom": start or _EARLIEST, "dateTo": end or _LATEST}]
    *preferred, plainest = (
        {
            **fixed,
            **days,
            listing.size_param: size,
            "includes": ",".join(filter(None, (listing.includes, extra))) or None,
        }
        for extra in dict.fromkeys((listing.plan_includes, ""))
        for days in dates
        for size in dict.fromkeys((listing.page_size, SAFE_PAGE_SIZE))
    )
    for params in preferred:
        try:
            return params, hook.get(listing.resource, {**params, "page": 1}).body
        except RefusedError as error:
            if error.status not in (400, 402, 403, 422):
                raise
            log.info("WorkflowMax refused %s (HTTP %d). Asking another way.", params, error.status)
    return plainest, hook.get(listing.resource, {**plainest, "page": 1}).body


def _counts(body: Record) -> tuple[int | None, int | None]:
    """The number of records and of pages, from whichever of the two known envelopes this is."""
    match body:
        case {"meta": {"pagination": dict(pagination)}}:
            return _count(body.get("total", pagination.get("total"))), _count(pagination.get("total_pages"))
    return _count(body.get("total")), None


def _count(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None
