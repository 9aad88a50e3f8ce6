"""Exports WorkflowMax's tables. Each run reads them whole, so deletions show; chosen days go to a dated file alone."""

import logging
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import tenacity

from daybook.jobs.export_request import ExportRequest, TableShape
from daybook.sinks.exports.manifest import Manifest
from daybook.sources.api.rows import Flattener
from daybook.sources.api.tables import Table, choose, steps_for
from daybook.sources.workflowmax.hook import WorkflowMaxHook
from daybook.sources.workflowmax.listings import LISTINGS, TABLES, Listing
from daybook.sources.workflowmax.reader import ListChangedError, read

log = logging.getLogger(__name__)


def export(request: ExportRequest) -> list[Manifest]:
    hook, chosen = WorkflowMaxHook(request.conn_id), choose(TABLES, request.tables, "WorkflowMax")
    hook.sign_in()
    return request.export_each(steps_for(LISTINGS, chosen, partial(_export, request, hook)))


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(ListChangedError),
    stop=tenacity.stop_after_attempt(3),
    before_sleep=lambda _: log.info("The list changed while it was being read. Starting it again."),
    reraise=True,
)
def _export(request: ExportRequest, hook: WorkflowMaxHook, listing: Listing, tables: list[Table]) -> list[Manifest]:
    window = (request.start, request.end) if request.start or request.end else None
    flatteners = [Flattener(table, "WorkflowMax") for table in tables]
    shapes = [TableShape(table.name, table.schema, table.key) for table in tables]
    with request.drafts(shapes, "partial" if window else "replace") as drafts:
        for records in read(hook, listing, request.start, request.end):
            for flattener in flatteners:
                table, batch = flattener.table, flattener.flatten(records).batch
                drafts[table.name].add(_within(batch, table.dated_by, request.start, request.end))
        written = []
        for flattener in flatteners:  # the parent first, so that a child's failure does not cost it
            flattener.finish()
            table = flattener.table
            written.append(drafts[table.name].commit(window=window if table.dated_by else None))
        return written


def _within(batch: pa.RecordBatch, column: str | None, start: date | None, end: date | None) -> pa.RecordBatch:
    """A row without a date stays, since it may belong to these days."""
    for day, compare in ((start, pc.greater_equal), (end, pc.less_equal)):
        if column and day:
            batch = batch.filter(pc.fill_null(compare(batch[column], day), True))
    return batch
