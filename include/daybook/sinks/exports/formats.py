"""Streams Arrow batches into one CSV or Parquet file."""

import codecs
import hashlib
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.csv

from daybook.arrays import array_of
from daybook.errors import PermanentError
from daybook.sinks.exports.cells import BINARY_TYPES, as_text, guard_formulas
from daybook.sinks.exports.layout import Format

# Small batches are joined up to this size. A Parquet footer grows with the number of row groups.
_ROW_GROUP_BYTES = 16 << 20
_ROW_GROUP_BATCHES = 1000
_READ_BYTES = 4 << 20


@dataclass
class Written:
    rows: int = 0
    guarded_cells: int = 0
    bytes: int = 0
    sha256: str = ""


def write_file(
    file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch], format: Format, header: bool
) -> Written:
    written = Written()
    sink = _Digesting(file)
    if format == "parquet":
        _write_parquet(sink, schema, batches, written)
    else:
        _write_csv(sink, schema, batches, written, header, for_spreadsheets=format == "csv")
    written.bytes, written.sha256 = sink.tell(), sink.digest.hexdigest()
    return written


def read_parquet(file: BinaryIO, max_rows: int = 8192) -> Iterator[pa.RecordBatch]:
    """Batches of a few megabytes, however wide the rows are."""
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
    for index in range(parquet.num_row_groups):
        group = parquet.metadata.row_group(index)
        rows = min(max_rows, 1 + group.num_rows * _READ_BYTES // max(group.total_byte_size, 1))
        yield from parquet.iter_batches(rows, row_groups=[index], use_threads=False)


class _Digesting(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self.digest = hashlib.sha256()
        self._file = file
        self._size = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.digest.update(data)
        self._file.write(data)
        self._size += len(data)
        return len(data)

    def tell(self) -> int:
        return self._size


def _write_csv(
    sink: _Digesting,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    written: Written,
    header: bool,
    for_spreadsheets: bool,
) -> None:
    def cells(column: pa.Array) -> pa.Array:
        if column.type in BINARY_TYPES:
            return as_text(column)
        if for_spreadsheets and column.type in (pa.string(), pa.large_string()):
            column, count = guard_formulas(as_text(column))
            written.guarded_cells += count
        return column

    def write_rows(columns: list[pa.Array]) -> None:
        text = pa.BufferOutputStream()
        batch = pa.RecordBatch.from_arrays([cells(column) for column in columns], schema.names)
        pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
        sink.write(text.getvalue())

    if for_spreadsheets:
        sink.write(codecs.BOM_UTF8)  # without it Excel assumes the system's code page
    if header:
        write_rows([array_of([name], pa.string()) for name in schema.names])
    for batch in batches:
        if batch.num_rows:
            write_rows(batch.columns)
            written.rows += batch.num_rows


def _write_parquet(sink: _Digesting, schema: pa.Schema, batches: Iterable[pa.RecordBatch], written: Written) -> None:
    import pyarrow.parquet as pq

    if repeated := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise PermanentError(
            f"Several columns are named {repeated[0]!r}, which Parquet does not allow. Rename them with AS."
        )
    # A column with many distinct values gives up its dictionary early, not after the default megabyte.
    with pq.ParquetWriter(sink, schema, dictionary_pagesize_limit=1 << 16) as writer:
        for group in _row_groups(batches):
            writer.write_table(pa.Table.from_batches(group, schema))
            written.rows += sum(batch.num_rows for batch in group)
            group.clear()


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if batch.num_rows:
            group.append(batch)
            size += batch.nbytes
        if size >= _ROW_GROUP_BYTES or len(group) >= _ROW_GROUP_BATCHES:
            yield group
            group, size = [], 0
    if group:
        yield group
