"""PostgreSQL's COPY, through its JDBC driver.

The values are the text that a ResultSet gives, but Java need not touch them one by one, and the server sends on
while we write instead of waiting for each fetch.
"""

from collections.abc import Iterator

import jpype
import pyarrow as pa
import pyarrow.csv

from daybook.arrays import array_of
from daybook.errors import DaybookError, PermanentError
from daybook.sources.jdbc import jvm
from daybook.sources.jdbc.columns import Column
from daybook.sources.jdbc.failures import ROW_TOO_LARGE
from daybook.sources.jdbc.jvm import Java

_BLOCK_BYTES = 1 << 20
# Every block begins with this, or the parser would drop a byte order mark from its first value.
_SKIPPED_LINE = b"-\n"


def is_its_driver(connection: Java) -> bool:
    return hasattr(connection, "getCopyAPI")


def describe(connection: Java, statement: Java, query: str) -> Java:
    """The query's ResultSetMetaData, or None if it must be read as from any other database.

    That is so for SHOW, for servers that only speak PostgreSQL's protocol, such as CrateDB, and for a query with a
    mistake, which is then reported as the user wrote it.
    """
    if not is_its_driver(connection):
        return None
    no_rows = f"SELECT * FROM ({query}\n) AS described LIMIT 0"
    try:
        # A statement comes first, because the driver begins a read-only transaction for one, and not for COPY.
        statement.execute("SET LOCAL bytea_output = hex")
        metadata = statement.executeQuery(no_rows).getMetaData()
        connection.getCopyAPI().copyOut(_copy(no_rows), jpype.JClass("java.io.ByteArrayOutputStream")())
    except jpype.JClass("java.sql.SQLException"):
        connection.rollback()
        return None
    return metadata


def copy_out(connection: Java, query: str, columns: list[Column]) -> Iterator[list[pa.Array]]:
    copy = connection.getCopyAPI().copyOut(_copy(query))
    rows = 0
    for block in _whole_rows(jpype.JClass("org.postgresql.copy.PGCopyInputStream")(copy)):
        for batch in _parse(block, columns).to_batches():
            rows += batch.num_rows
            yield [_decoded(array, column) for array, column in zip(batch.columns, columns, strict=True)]
    if rows != copy.getHandledRowCount():
        raise DaybookError(f"PostgreSQL sent {copy.getHandledRowCount():,} rows, but {rows:,} arrived. Run again.")


def _copy(query: str) -> str:
    return f"COPY ({query}\n) TO STDOUT (FORMAT csv)"  # the line break ends a trailing comment


def _whole_rows(stream: Java) -> Iterator[bytearray]:
    chunk = jpype.JArray(jpype.JByte)(_BLOCK_BYTES)
    block = bytearray(_SKIPPED_LINE)
    in_quotes = False
    while (count := stream.read(chunk)) > 0:
        start = len(block)
        with memoryview(chunk) as view:
            block += view[:count]
        in_quotes ^= block.count(b'"', start) % 2 == 1
        if end := _end_of_last_row(block, start, in_quotes):
            rest = block[end:]
            del block[end:]
            yield block
            block = bytearray(_SKIPPED_LINE) + rest
        elif len(block) > jvm.max_batch_bytes():
            raise PermanentError(ROW_TOO_LARGE)


def _end_of_last_row(block: bytearray, start: int, in_quotes: bool) -> int:
    """Walk back from the end, quote by quote, to a line break outside quotes. 0 if there is none after `start`."""
    end = len(block)
    while end >= start:
        quote = block.rfind(b'"', start, end)
        if not in_quotes and (line_break := block.rfind(b"\n", max(quote, start), end)) >= 0:
            return line_break + 1
        end, in_quotes = quote, not in_quotes
    return 0


def _parse(block: bytearray, columns: list[Column]) -> pa.Table:
    types = {str(i): pa.string() if c.read_as == pa.binary() else c.read_as for i, c in enumerate(columns)}
    return pyarrow.csv.read_csv(
        pa.py_buffer(block),
        pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=1, block_size=len(block) + 1, use_threads=False),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t"],
            false_values=["f"],
        ),
    )


def _decoded(array: pa.Array, column: Column) -> pa.Array:
    if column.read_as != pa.binary():
        return array
    return array_of([text and bytes.fromhex(text[2:]) for text in array.to_pylist()], pa.binary())
