"""What has been exported, for the page. Its cost does not grow with the number of dated files."""

import csv
import io
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import islice
from typing import BinaryIO

from daybook.errors import DaybookError, PermanentError
from daybook.sinks.exports import manifest as manifests
from daybook.sinks.exports.layout import Files, Layout
from daybook.sinks.exports.manifest import Manifest
from daybook.storage.store import Store

MAX_PREVIEW_BYTES = 1 << 20
MAX_PREVIEW_CELL = 500

_PARALLEL_REQUESTS = 16


@dataclass(frozen=True)
class Catalog:
    exports: list[Manifest]  # by connection and table; `manifest.file` is the key to download
    problems: list[str]  # one line for each manifest that cannot be read


@dataclass(frozen=True)
class Preview:
    columns: list[str]
    rows: list[list[str | None]]  # as the file has them, long cells cut short; in a CSV file NULL shows as ""


def latest_exports(store: Store) -> Catalog:
    """The manifest of every table's `latest`."""
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        connections = store.folders()
        layouts = [
            Layout(f"{connection}/{table}")
            for connection, tables in zip(connections, pool.map(store.folders, connections), strict=True)
            for table in tables
        ]
        found = list(pool.map(partial(_manifest_or_problem, store), layouts))
    return Catalog([one for one in found if isinstance(one, Manifest)], [one for one in found if isinstance(one, str)])


def find_export(store: Store, conn_id: str, table: str, run: tuple[date, str] | None = None) -> Manifest | None:
    """`latest`, or the file of a run's day and id. Any text is safe: keys are built as the writer builds them."""
    layout = Layout.of(conn_id, table)
    return _manifest(store, layout.dated(*run) if run else layout.latest)


def preview(store: Store, manifest: Manifest, rows: int = 20) -> Preview:
    """The first rows, or fewer if they pass a megabyte."""
    try:
        with store.open(manifest.file) as file:
            read = _parquet_rows if manifest.format == "parquet" else partial(_csv_rows, header=manifest.header)
            first = read(file, rows)
    except (FileNotFoundError, ValueError, csv.Error) as error:
        raise DaybookError(f"{store.location(manifest.file)} is missing or damaged. Run its export again.") from error
    return Preview([column.name for column in manifest.columns], [[_short(cell) for cell in row] for row in first])


def _manifest(store: Store, files: Files) -> Manifest | None:
    manifest = manifests.load(store, files.manifest)
    # One in a folder that somebody copied or renamed describes another folder's file.
    is_in_place = manifest and manifest.file == files.data(manifest.format)
    return manifest if is_in_place else None


def _manifest_or_problem(store: Store, layout: Layout) -> Manifest | str | None:
    try:
        return _manifest(store, layout.latest)
    except PermanentError as error:
        return str(error)


def _csv_rows(file: BinaryIO, count: int, header: bool) -> Sequence[Sequence[str | None]]:
    # By the standard library, which needs no whole block to be valid. Its limit for a cell is the process's.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_PREVIEW_BYTES))
    start = file.read(MAX_PREVIEW_BYTES)
    text = start.decode("utf-8-sig", errors="replace")
    rows = list(islice(csv.reader(io.StringIO(text, newline="")), header + count + 1))
    if len(start) == MAX_PREVIEW_BYTES:
        rows.pop()  # it may be cut short
    return [row or [""] for row in rows[header : header + count]]


def _parquet_rows(file: BinaryIO, count: int) -> Sequence[Sequence[str | None]]:
    from daybook.sinks.exports.cells import as_text
    from daybook.sinks.exports.formats import read_parquet

    rows: list[Sequence[str | None]] = []
    size = 0
    for batch in read_parquet(file, max_rows=max(count, 1)):
        rows += zip(*(as_text(column).to_pylist() for column in batch.columns), strict=True)
        size += batch.nbytes
        if len(rows) >= count or size > MAX_PREVIEW_BYTES:
            break
    return rows[:count]


def _short(cell: str | None) -> str | None:
    return f"{cell[:MAX_PREVIEW_CELL]}…" if cell and len(cell) > MAX_PREVIEW_CELL else cell
