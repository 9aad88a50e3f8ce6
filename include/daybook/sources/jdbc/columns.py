"""How each column is read, and which type it has in a typed file.

Only integers, doubles, booleans and bytes are read as such. Everything else is read as the driver's text, because
JDBC's own classes shift, round or cut values. Text is then cast strictly, or stays text.
"""

from collections.abc import Collection
from dataclasses import dataclass

import jpype
import pyarrow as pa

from daybook.errors import PermanentError
from daybook.sources.jdbc.jvm import Java
from daybook.sources.jdbc.optional import optional


@dataclass(frozen=True)
class Column:
    name: str
    source_type: str
    read_as: pa.DataType
    type: pa.DataType


class DoesNotFitError(Exception):
    """Some columns hold a value that their Arrow type cannot, such as a NaN among decimals."""

    def __init__(self, columns: dict[int, Column]) -> None:
        self.columns = columns


def plan(metadata: Java, *, typed: bool, dynamic: bool, as_text: Collection[int]) -> list[Column]:
    """`dynamic` is for SQLite, where any column can hold a value of any type."""
    columns = []
    for index in range(metadata.getColumnCount()):
        source_type = optional(metadata.getColumnTypeName, index + 1) or ""
        if index in as_text or (dynamic and not typed):
            read_as = type = pa.string()
        elif dynamic:
            read_as = type = _sqlite_type(source_type.upper())
        else:
            read_as, type = _types(metadata, index + 1, source_type.lower())
        columns.append(
            Column(metadata.getColumnLabel(index + 1) or "", source_type, read_as, type if typed else read_as)
        )
    if not columns:
        raise PermanentError("The result has no columns. Select at least one.")
    return columns


def schema_of(columns: list[Column]) -> pa.Schema:
    return pa.schema([pa.field(c.name, c.type, metadata={"source_type": c.source_type}) for c in columns])


def to_batch(arrays: list[pa.Array], columns: list[Column], schema: pa.Schema) -> pa.RecordBatch:
    cast = [_cast(array, column.type) for array, column in zip(arrays, columns, strict=True)]
    if misfits := {index: columns[index] for index, array in enumerate(cast) if array is None}:
        raise DoesNotFitError(misfits)
    return pa.RecordBatch.from_arrays(cast, schema=schema)


def _cast(array: pa.Array, type: pa.DataType) -> pa.Array | None:
    try:
        return array.cast(type)
    except pa.ArrowInvalid:
        return None


def _types(metadata: Java, position: int, name: str) -> tuple[pa.DataType, pa.DataType]:
    sql, text = jpype.JClass("java.sql.Types"), pa.string()
    kind = metadata.getColumnType(position)
    if kind == sql.BIGINT and ("unsigned" in name or name.startswith(("uint", "ubig"))):
        return text, pa.decimal128(20, 0)
    if kind in (sql.TINYINT, sql.SMALLINT, sql.INTEGER, sql.BIGINT):
        return pa.int64(), pa.int64()
    if kind in (sql.DOUBLE, sql.FLOAT) and name not in ("money", "real"):
        return pa.float64(), pa.float64()
    if kind == sql.BOOLEAN or (kind == sql.BIT and name.startswith("bool")):
        return pa.bool_(), pa.bool_()
    if kind in (sql.BINARY, sql.VARBINARY, sql.LONGVARBINARY, sql.BLOB) and name != "uuid":
        return pa.binary(), pa.binary()
    if kind == sql.DATE:
        return text, pa.date32()
    if kind in (sql.TIMESTAMP, sql.TIMESTAMP_WITH_TIMEZONE):
        zone = "UTC" if kind == sql.TIMESTAMP_WITH_TIMEZONE or name == "timestamptz" else None
        return text, pa.timestamp("ns" if (optional(metadata.getScale, position) or 0) > 6 else "us", zone)
    if kind in (sql.DECIMAL, sql.NUMERIC) and name != "decfloat":
        precision, scale = (optional(method, position) or 0 for method in (metadata.getPrecision, metadata.getScale))
        if 0 <= scale <= precision and 0 < precision <= 76:
            return text, (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)
    return text, text


def _sqlite_type(declared: str) -> pa.DataType:
    """By the words that SQLite itself takes a column's affinity from."""
    if "INT" in declared:
        return pa.int64()
    if "BLOB" in declared:
        return pa.binary()
    if any(word in declared for word in ("REAL", "FLOA", "DOUB")):
        return pa.float64()
    return pa.string()
