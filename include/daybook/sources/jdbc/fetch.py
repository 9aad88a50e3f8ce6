"""Reads a ResultSet in batches of a few megabytes, as one Arrow array for each column."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from functools import cache

import jpype
import pyarrow as pa

from daybook.sources.jdbc import jvm
from daybook.sources.jdbc.cells import read_cells
from daybook.sources.jdbc.columns import Column
from daybook.sources.jdbc.jvm import Java
from daybook.sources.jdbc.optional import optional

FIRST_ROWS = 16  # nothing is known yet about their size
# Loading Arrow's classes takes longer than a small result takes in Python.
MIN_CELLS_FOR_ARROW = 4000
_BATCH_BYTES = 2 << 20

_JDBC_TYPES = {pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.bool_(): "BOOLEAN", pa.string(): "VARCHAR"}

Arrays = list[pa.Array]


def fetch(result: Java, columns: list[Column], *, dynamic: bool, max_rows: int) -> Iterator[Arrays]:
    # Not for bytes: Arrow Java 16 lets the value after a NULL overwrite those before it.
    arrow_can = not dynamic and jvm.has_arrow() and all(column.read_as in _JDBC_TYPES for column in columns)
    rows = min(FIRST_ROWS, max_rows)
    while True:
        if arrow_can and rows * len(columns) >= MIN_CELLS_FOR_ARROW:
            arrays = _by_arrow(result, columns, rows)
            more = len(arrays[0]) == rows
        else:
            arrays, more = read_cells(result, columns, rows, _BATCH_BYTES, dynamic=dynamic)
        yield arrays
        if not more:
            return
        fitting = len(arrays[0]) * _BATCH_BYTES // sum(array.get_total_buffer_size() for array in arrays)
        rows = max(1, min(fitting, rows * 8, max_rows))
        optional(result.setFetchSize, rows)


def _by_arrow(result: Java, columns: list[Column], rows: int) -> Arrays:
    """Apache Arrow's JDBC adapter runs the row loop in Java, and hands its memory over without a copy."""
    sql, types = jpype.JClass("java.sql.Types"), jpype.JClass("java.util.HashMap")()
    # Drivers report a table's NOT NULL even through an outer join, and Arrow would then turn NULL into 0.
    nullable = jpype.JClass("java.sql.ResultSetMetaData").columnNullable
    for position, column in enumerate(columns, 1):
        info = _arrow("adapter.jdbc.JdbcFieldInfo")(getattr(sql, _JDBC_TYPES[column.read_as]), nullable, 0, 0)
        types.put(jpype.JClass("java.lang.Integer")(position), info)
    allocator = _arrow("memory.RootAllocator")(jvm.max_batch_bytes())
    config = _arrow("adapter.jdbc.JdbcToArrowConfigBuilder")(allocator, None)
    config.setExplicitTypesByColumnIndex(types).setTargetBatchSize(rows)
    c_array, c_schema = (ctypes.create_string_buffer(128) for _ in range(2))  # the structs take 80 and 72 bytes
    array_at, schema_at = ctypes.addressof(c_array), ctypes.addressof(c_schema)
    with closing(_arrow("adapter.jdbc.JdbcToArrow").sqlToArrowVectorIterator(result, config.build()).next()) as root:
        _arrow("c.Data").exportVectorSchemaRoot(
            allocator, root, None, _arrow("c.ArrowArray").wrap(array_at), _arrow("c.ArrowSchema").wrap(schema_at)
        )
        return list(pa.RecordBatch._import_from_c(array_at, schema_at).columns)


@cache
def _arrow(name: str) -> Java:
    return jpype.JClass(f"org.apache.arrow.{name}")
