"""Reads a ResultSet cell by cell in Python: slow, but it needs nothing of the JVM and takes any value."""

from collections.abc import Callable
from typing import Any

import jpype
import pyarrow as pa

from daybook.arrays import PYTHON_TYPES, array_of
from daybook.sources.jdbc.columns import Column, DoesNotFitError
from daybook.sources.jdbc.jvm import Java


def read_cells(
    result: Java, columns: list[Column], max_rows: int, max_bytes: int, *, dynamic: bool
) -> tuple[list[pa.Array], bool]:
    """One array for each column, and whether more rows may follow."""
    readers = [(_dynamic_reader if dynamic else _typed_reader)(result, column.read_as) for column in columns]
    cells: list[list[Any]] = [[] for _ in columns]
    size, more = 0, True
    while len(cells[0]) < max_rows and size < max_bytes and (more := result.next()):
        for position, (read, values) in enumerate(zip(readers, cells, strict=True), 1):
            values.append(value := read(position))
            size += len(value) if isinstance(value, str | bytes) else 8
    misfits = {
        index: column
        for index, column in enumerate(columns)
        if not set(map(type, cells[index])) <= {PYTHON_TYPES[column.read_as], type(None)}
    }
    if misfits:
        raise DoesNotFitError(misfits)
    return [array_of(values, column.read_as) for values, column in zip(cells, columns, strict=True)], more


def _typed_reader(result: Java, type: pa.DataType) -> Callable[[int], Any]:
    if type == pa.string():
        return result.getString  # type: ignore[no-any-return]
    get = {
        pa.int64(): result.getLong,
        pa.float64(): result.getDouble,
        pa.bool_(): result.getBoolean,
        pa.binary(): result.getBytes,
    }[type]
    convert, was_null = PYTHON_TYPES[type], result.wasNull

    def read(position: int) -> Any:
        value = get(position)
        return None if value is None or was_null() else convert(value)

    return read


def _dynamic_reader(result: Java, type: pa.DataType) -> Callable[[int], Any]:
    """SQLite's typed getters convert whatever they find, and its text has doubles cut to 15 digits."""
    get, as_text = result.getObject, type == pa.string()

    def read(position: int) -> Any:
        value = get(position)
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, jpype.JArray):
            return rf"\x{bytes(value).hex()}" if as_text else bytes(value)
        number = float(value) if isinstance(value, float) else int(value)
        return repr(number) if as_text else number

    return read
