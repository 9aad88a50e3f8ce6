"""One table's export files.

Modes: "replace" (the rows are the whole table, and become `latest`), "merge" (they are upserted into `latest` by
`key`) and "partial" (the dated file only). Within a run the last row of a key wins.

`replace` takes a whole reader. `draft` takes rows as they come, so one pass over an API can fill several tables. It
also serves child tables: with `parent_key`, each `add(rows, parents)` names the parents just read and brings all their
rows. Every earlier row of those parents gives way, also where a parent now has none.

The table is locked from before its state is read until its files are written, so two runs take turns. Files are
replaced whole, in this order: dated file, its manifest, merge base, `latest`, its manifest. The state is in that last
one, and merging the same rows twice changes nothing, so a run may die at any step.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import UTC, date, datetime
from itertools import chain
from typing import BinaryIO

import pyarrow as pa
from msgspec.structs import replace

from daybook.errors import PermanentError
from daybook.sinks.exports import manifest as manifests
from daybook.sinks.exports.changes import Changes
from daybook.sinks.exports.formats import Written, read_parquet, write_file
from daybook.sinks.exports.layout import Files, Format, Layout
from daybook.sinks.exports.manifest import Column, Manifest, Mode, State, Window
from daybook.sinks.exports.retention import oldest_day_to_keep, prune
from daybook.storage.store import Store

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 10.0

Span = tuple[date | None, date | None]  # dates or datetimes


class ExportTable:
    def __init__(
        self,
        store: Store,
        conn_id: str,
        table: str,
        *,
        format: Format = "csv",
        header: bool = True,
        dag_id: str | None = None,
    ) -> None:
        self.dag_id = dag_id
        self.store, self.conn_id, self.name, self.format = store, conn_id, table, format
        self.header = header or format == "parquet"
        self.layout = Layout.of(conn_id, table)

    def replace(self, reader: pa.RecordBatchReader, *, run_id: str, day: date, variant: str | None = None) -> Manifest:
        """Stream the whole table into the store. Returns the dated file's manifest."""
        with self._locked(reader.schema, run_id, day, "replace", variant) as publisher:
            return publisher.publish(map(_Progress(self.name).count, reader), None, None, None)

    @contextmanager
    def draft(
        self,
        schema: pa.Schema,
        *,
        run_id: str,
        day: date,
        mode: Mode,
        key: Sequence[str],
        parent_key: Sequence[str] = (),
    ) -> Iterator["Draft"]:
        """Lock the table and collect rows. Nothing is written unless the draft is committed."""
        if not key:
            raise ValueError("a draft needs a key")
        with (
            self._locked(schema, run_id, day, mode, None) as publisher,
            closing(Changes(schema, key, parent_key)) as changes,
        ):
            yield Draft(publisher, changes, _Progress(self.name))

    @contextmanager
    def _locked(
        self, schema: pa.Schema, run_id: str, day: date, mode: Mode, variant: str | None
    ) -> Iterator["_Publisher"]:
        with self.store.lock(self.layout.folder):
            yield _Publisher(self, schema, run_id, day, mode, variant)


class Draft:
    def __init__(self, publisher: "_Publisher", changes: Changes, progress: "_Progress") -> None:
        self._publisher, self._changes, self._progress = publisher, changes, progress

    @property
    def state(self) -> State | None:
        """Where this run starts from. None means read everything: `latest` is absent, or lacks one of the columns.

        A retry gets the state that its first attempt got, so that the dated file it rewrites loses no rows.
        """
        return self._publisher.state

    def add(self, rows: pa.RecordBatch, parents: pa.RecordBatch | None = None) -> None:
        """`parents` has the `parent_key` columns, under the same names."""
        self._changes.add(self._progress.count(rows), parents)

    def commit(self, *, window: Span | None = None, state: State | None = None) -> Manifest:
        """Returns the dated file's manifest. A merge with no `state` keeps the one it started from."""
        return self._publisher.publish(self._changes.rows(), self._changes, window, state)


class _Publisher:
    """One run's writes to a locked table."""

    def __init__(
        self, table: ExportTable, schema: pa.Schema, run_id: str, day: date, mode: Mode, variant: str | None
    ) -> None:
        self._table, self._store, self._layout = table, table.store, table.layout
        self._schema, self._run_id, self._day, self._mode, self._variant = schema, run_id, day, mode, variant
        self._keep_from = oldest_day_to_keep()
        self._earlier = manifests.load(self._store, self._layout.latest.manifest)
        self._has_base = mode == "merge" and _exists(self._store, self._layout.merge_base)
        if mode == "merge" and not self._has_base:
            self._refuse_to_shrink_latest()
        self.state = self._starting_state()

    def publish(
        self, rows: Iterable[pa.RecordBatch], changes: Changes | None, window: Span | None, state: State | None
    ) -> Manifest:
        dated = self._write_dated(rows, window)
        if self._mode != "partial":
            self._forget_state_of_other_columns()
            latest = self._write_latest(dated, changes)
            if state is None and self._mode == "merge":
                state = self.state
            manifests.save(
                self._store, self._layout.latest.manifest, replace(latest, state=state, previous_state=self.state)
            )
            self._delete_other_formats(self._layout.latest)
        log.info("%s: wrote %s rows to %s", dated.table, f"{dated.rows:,}", self._store.location(dated.file))
        if self._keep_from:
            prune(self._store, self._layout, before=min(self._keep_from, self._day))
        return dated

    def _starting_state(self) -> State | None:
        earlier = self._earlier
        if not earlier or not self._is_intact(earlier):
            return None
        if not set(self._schema.names) <= {column.name for column in earlier.columns}:
            return None
        is_retry = (earlier.run_id, earlier.day) == (self._run_id, self._day)
        return earlier.previous_state if is_retry else earlier.state

    def _is_intact(self, latest: Manifest) -> bool:
        needed = [
            self._layout.latest.data(latest.format),
            *([self._layout.merge_base] if latest.mode == "merge" else []),
        ]
        return all(_exists(self._store, key) for key in needed)

    def _refuse_to_shrink_latest(self) -> None:
        for key in self._layout.latest.in_any_format():
            if _exists(self._store, key):
                raise PermanentError(
                    f"{self._store.location(self._layout.merge_base)} is missing, so new rows cannot be merged. "
                    f"Restore it, or move {key.rpartition('/')[2]} away and the next run starts the table afresh."
                )

    def _forget_state_of_other_columns(self) -> None:
        """Or a run killed after changing the base's columns would leave a state that vouches for the lost values."""
        earlier = self._earlier
        if earlier and (earlier.state or earlier.previous_state) and earlier.columns != _columns(self._schema):
            manifests.save(self._store, self._layout.latest.manifest, replace(earlier, state=None, previous_state=None))

    def _write_dated(self, rows: Iterable[pa.RecordBatch], window: Span | None) -> Manifest:
        table, files = self._table, self._layout.dated(self._day, self._run_id, self._variant)
        key = files.data(table.format)
        written = self._write(key, rows, table.format)
        dated = Manifest(
            conn_id=table.conn_id,
            table=table.name,
            dag_id=table.dag_id,
            run_id=self._run_id,
            variant=self._variant,
            day=self._day,
            written_at=datetime.now(UTC),
            mode=self._mode,
            window=Window(*(end.isoformat() if end else None for end in window)) if window else None,
            file=key,
            format=table.format,
            header=table.header,
            columns=_columns(self._schema),
            **asdict(written),
        )
        manifests.save(self._store, files.manifest, dated)
        self._delete_other_formats(files)
        return dated

    def _write_latest(self, dated: Manifest, changes: Changes | None) -> Manifest:
        store, base, format = self._store, self._layout.merge_base, self._table.format
        latest = replace(dated, file=self._layout.latest.data(format))
        if changes is None:
            store.copy(dated.file, latest.file)
            store.delete(base)
            return latest
        if not self._has_base:
            self._write(base, changes.rows(), "parquet")
            store.copy(dated.file, latest.file)
            return latest
        with store.open(base) as file:
            written = self._write(base, chain(changes.untouched(self._base_rows(file)), changes.rows()), "parquet")
        if format == "parquet":
            store.copy(base, latest.file)
        else:
            with store.open(base) as file:
                written = self._write(latest.file, self._base_rows(file), format)
        return replace(latest, **asdict(written))

    def _base_rows(self, file: BinaryIO) -> Iterator[pa.RecordBatch]:
        try:
            yield from read_parquet(file)
        except (pa.ArrowInvalid, OSError) as error:
            raise PermanentError(
                f"{self._store.location(self._layout.merge_base)} is damaged. Restore it, or move the table's folder "
                "out of the export root and the next run starts it afresh."
            ) from error

    def _write(self, key: str, rows: Iterable[pa.RecordBatch], format: Format) -> Written:
        with self._store.write(key) as file:
            return write_file(file, self._schema, rows, format, self._table.header)

    def _delete_other_formats(self, files: Files) -> None:
        for key in files.in_any_format() - {files.data(self._table.format)}:
            self._store.delete(key)


class _Progress:
    def __init__(self, table: str) -> None:
        self._table, self._rows = table, 0
        self._started = self._logged = time.monotonic()

    def count(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        self._rows += batch.num_rows
        now = time.monotonic()
        if now - self._logged > PROGRESS_SECONDS:
            rate = self._rows / (now - self._started)
            log.info("%s: %s rows so far, %s a second", self._table, f"{self._rows:,}", f"{rate:,.0f}")
            self._logged = now
        return batch


def _columns(schema: pa.Schema) -> list[Column]:
    return [Column(f.name, str(f.type), (f.metadata or {}).get(b"source_type", b"").decode() or None) for f in schema]


def _exists(store: Store, key: str) -> bool:
    try:
        store.open(key).close()
    except FileNotFoundError:
        return False
    return True
