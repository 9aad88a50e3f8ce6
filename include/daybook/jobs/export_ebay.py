"""Exports eBay's tables: what changed is merged into `latest`, and chosen days go to a dated file alone."""

import logging
from collections.abc import Iterator
from datetime import datetime
from functools import partial

import pyarrow as pa

from daybook.errors import PermanentError
from daybook.jobs.export_request import ExportRequest, TableShape
from daybook.sinks.exports.formats import read_parquet
from daybook.sinks.exports.manifest import Manifest
from daybook.sources.api.rows import Flattener, Record, Rows, combined
from daybook.sources.api.tables import Table, choose, steps_for
from daybook.sources.ebay import watermark
from daybook.sources.ebay.fading import KnownBuyers
from daybook.sources.ebay.hook import EbayHook
from daybook.sources.ebay.listings import LISTINGS, TABLES, Listing
from daybook.sources.ebay.reader import Reader
from daybook.sources.ebay.tables import ORDER_BUYERS, ORDERS

log = logging.getLogger(__name__)


def export(request: ExportRequest) -> list[Manifest]:
    hook, chosen = EbayHook(request.conn_id), _chosen(request)
    hook.sign_in()
    return request.export_each(steps_for(LISTINGS, chosen, partial(_export, request, hook)))


def _chosen(request: ExportRequest) -> list[Table]:
    chosen = choose(TABLES, request.tables, "eBay")
    if request.include_personal_data:
        return [*chosen, ORDER_BUYERS] if ORDERS in chosen else chosen
    if request.tables and ORDER_BUYERS in chosen:
        raise PermanentError("order_buyers holds buyers' personal data. Set include_personal_data to export it.")
    return [table for table in chosen if table is not ORDER_BUYERS]


def _export(request: ExportRequest, hook: EbayHook, listing: Listing, tables: list[Table]) -> list[Manifest]:
    flatteners = [Flattener(table, "eBay") for table in tables]
    shapes = [TableShape(table.name, table.schema, table.key, table.parent_key) for table in tables]
    chosen_days = bool(request.start or request.end)

    def digest(records: list[Record]) -> tuple[list[Rows], datetime | None]:
        return [flattener.flatten(records) for flattener in flatteners], watermark.oldest_unsettled(records, listing)

    with request.drafts(shapes, "partial" if chosen_days else "merge") as drafts:
        if chosen_days:
            plan, by, window = None, listing.date_filter, watermark.days(listing, request.start, request.end)
        else:
            plan = watermark.catching_up(hook, listing, [draft.state for draft in drafts.values()])
            by, window = plan.by, plan.window
        log.info("Reading %s by %s from %s to %s", listing.array, by, *window)
        buyers = KnownBuyers(_stored_buyers(request) if ORDER_BUYERS in tables else (), watermark.now())
        unsettled: list[datetime] = []
        for pages in Reader(hook, listing, by, digest).read(window):
            unsettled += [oldest for _, oldest in pages if oldest]
            for index, table in enumerate(tables):
                batch, parents = combined([rows[index] for rows, _ in pages])
                drafts[table.name].add(buyers.restore(batch) if table is ORDER_BUYERS else batch, parents)
        state = watermark.state_after(hook, listing, plan, unsettled) if plan else None
        return [draft.commit(window=window, state=state) for draft in drafts.values()]


def _stored_buyers(request: ExportRequest) -> Iterator[pa.RecordBatch]:
    try:
        file = request.store.open(request.table(ORDER_BUYERS.name).layout.merge_base)
    except FileNotFoundError:
        return
    with file:
        yield from read_parquet(file)
