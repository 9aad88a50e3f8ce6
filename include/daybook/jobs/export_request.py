"""What an export route is asked for, and how it writes its tables."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date
from textwrap import shorten

import pyarrow as pa

from daybook.errors import DaybookError, PermanentError
from daybook.jobs.run import Run
from daybook.sinks.exports.layout import Format
from daybook.sinks.exports.manifest import Manifest, Mode
from daybook.sinks.exports.table import Draft, ExportTable
from daybook.storage.store import Store

log = logging.getLogger(__name__)

_MAX_MESSAGE = 499  # what Airflow stores


@dataclass(frozen=True)
class TableShape:
    name: str
    schema: pa.Schema
    key: Sequence[str]  # unique for each row
    parent_key: Sequence[str] = ()  # a child table's columns that name its parent


@dataclass(frozen=True, kw_only=True)
class ExportRequest:
    vendor: str | None
    conn_id: str
    run: Run
    store: Store
    tables: list[str] = field(default_factory=list)  # as typed; empty for the route's default
    sql: str | None = None
    start: date | None = None
    end: date | None = None
    include_personal_data: bool = False
    format: Format = "csv"
    header: bool = True

    def table(self, name: str) -> ExportTable:
        return ExportTable(
            self.store, self.conn_id, name, format=self.format, header=self.header, dag_id=self.run.dag_id
        )

    @contextmanager
    def drafts(self, shapes: Sequence[TableShape], mode: Mode) -> Iterator[dict[str, Draft]]:
        """Lock several tables, to fill them from one pass over a source.

            with request.drafts([orders, line_items], "merge") as drafts:
                for page in read(since=oldest(draft.state for draft in drafts.values())):
                    drafts["orders"].add(page.orders)
                    drafts["line_items"].add(page.line_items, parents=page.orders)
                return [draft.commit(window=window, state=state) for draft in drafts.values()]

        Each table has a state of its own, and a run may die between two commits: read from the oldest, and read
        everything if any is None.
        """
        with ExitStack() as stack:
            opened = {
                shape.name: stack.enter_context(
                    self.table(shape.name).draft(
                        shape.schema,
                        run_id=self.run.id,
                        day=self.run.day,
                        mode=mode,
                        key=shape.key,
                        parent_key=shape.parent_key,
                    )
                )
                for shape in sorted(shapes, key=lambda shape: shape.name)  # one order, so two runs cannot deadlock
            }
            yield {shape.name: opened[shape.name] for shape in shapes}

    def export_each(self, steps: Mapping[str, Callable[[], Sequence[Manifest]]]) -> list[Manifest]:
        """Run every step, each named for its table or tables. If any fail, raise one error after the last."""
        written: list[Manifest] = []
        failures: dict[str, Exception] = {}
        for name, step in steps.items():
            try:
                written += step()
            except Exception as error:
                if len(steps) == 1:
                    raise
                log.error("%s failed: %s", name, error, exc_info=not isinstance(error, DaybookError))
                failures[name] = error
        if failures:
            raise _one_error(failures, len(written))
        return written


def _one_error(failures: dict[str, Exception], tables_written: int) -> DaybookError:
    # A retry is worth making if it may mend any one of them.
    passing = [name for name, error in failures.items() if not isinstance(error, PermanentError)]
    kind = DaybookError if passing else PermanentError
    first = next(iter(passing or failures))
    error = failures[first]
    cause = str(error) if isinstance(error, DaybookError) else f"Unexpected {error!r}. See the traceback in the log."
    if not tables_written and len({str(error) for error in failures.values()}) == 1:
        return kind(cause)  # it is about the run, not about a table
    others = shorten(", ".join(name for name in failures if name != first), 80, placeholder=" ...")
    message = f"{shorten(first, 80)} failed ({f'so did {others}; ' if others else ''}{tables_written} written): {cause}"
    if len(message) > _MAX_MESSAGE:  # the end says what to do, so the middle goes
        message = f"{message[: _MAX_MESSAGE - 205]} ... {message[-200:]}"
    return kind(message)
