"""The rows one run read, kept on local disk with an index of their keys, so that memory stays flat."""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
import pyarrow as pa

from daybook.arrays import mask_of
from daybook.errors import DaybookError, PermanentError

_LOOKUP_SIZE = 900  # SQLite before 3.32 takes 999 parameters


class Changes:
    """The last reading of a key wins. So does the last reading of a parent, with all its child rows."""

    def __init__(self, schema: pa.Schema, key: Sequence[str], parent_key: Sequence[str]) -> None:
        self._schema, self._key, self._parent_key = schema, key, parent_key
        self._count = self._claims = 0
        with _scratch_errors():
            # Neither file has a name, so a killed run leaves nothing behind.
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._spool = pa.ipc.new_stream(self._file, schema)
            self._index = sqlite3.connect("", check_same_thread=False)
            self._index.execute("PRAGMA cache_size = -16384")  # KiB
            for table in ("keys", "parents"):
                self._index.execute(f"CREATE TABLE {table} (id BLOB PRIMARY KEY, position INTEGER) WITHOUT ROWID")

    def close(self) -> None:
        self._index.close()
        with suppress(OSError):  # a full disk was reported when it was met
            self._file.close()

    def add(self, batch: pa.RecordBatch, parents: pa.RecordBatch | None) -> None:
        if bool(self._parent_key) != (parents is not None):
            raise ValueError("a child table's rows, and only those, come with their parents")
        if blank := [name for name in self._key if batch[name].null_count]:
            raise DaybookError(f"A record arrived without its {blank[0]}, so it cannot be merged. Run again later.")
        with _scratch_errors():
            if parents is not None:
                claimed = set(_ids(parents, self._parent_key))
                if not set(_ids(batch, self._parent_key)) <= claimed:
                    raise ValueError("a child row's parent is not among `parents`")
                self._remember("parents", ((id, self._count) for id in claimed))
                self._claims += len(claimed)
            self._remember("keys", ((id, row) for row, id in enumerate(_ids(batch, self._key), self._count)))
            self._spool.write_batch(batch)
        self._count += batch.num_rows

    def rows(self) -> Iterator[pa.RecordBatch]:
        """What was added, without the rows that a later reading replaced."""
        with _scratch_errors():
            if not self._count:
                return
            self._file.seek(0)
            distinct = self._index.execute("SELECT (SELECT count(*) FROM keys), (SELECT count(*) FROM parents)")
            if distinct.fetchone() == (self._count, self._claims):  # nothing was read twice
                yield from pa.ipc.open_stream(self._file)
                return
            first = 0
            for batch in pa.ipc.open_stream(self._file):
                last_seen = self._positions("keys", batch, self._key)
                claimed_at = self._positions("parents", batch, self._parent_key)
                positions = enumerate(zip(last_seen, claimed_at, strict=True), first)
                yield _kept(batch, [last == row and claim <= row for row, (last, claim) in positions])
                first += batch.num_rows

    def untouched(self, earlier: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """The rows of an earlier run that these changes do not replace, with today's columns."""
        for stored in earlier:
            batch = pa.RecordBatch.from_arrays([self._column(stored, f) for f in self._schema], schema=self._schema)
            with _scratch_errors():
                seen = self._positions("keys", batch, self._key)
                claimed = self._positions("parents", batch, self._parent_key)
            yield _kept(batch, [max(positions) < 0 for positions in zip(seen, claimed, strict=True)])

    def _column(self, stored: pa.RecordBatch, field: pa.Field) -> pa.Array:
        if field.name in stored.schema.names:
            column = stored[field.name]
            if column.type == field.type:
                return column
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                converted = column.cast(field.type)
                if converted.cast(column.type).equals(column):
                    return converted
        elif field.name not in (*self._key, *self._parent_key):
            return pa.nulls(stored.num_rows, field.type)
        raise PermanentError(
            f"The stored rows do not fit the column {field.name} ({field.type}). "
            "Move the table's folder out of the export root, and the next run starts it afresh."
        )

    def _remember(self, table: str, entries: Iterable[tuple[bytes, int]]) -> None:
        self._index.executemany(f"REPLACE INTO {table} VALUES (?, ?)", entries)

    def _positions(self, table: str, batch: pa.RecordBatch, key: Sequence[str]) -> list[int]:
        """For each row, the position remembered for its key, or -1."""
        if not key:
            return [-1] * len(batch)
        ids = _ids(batch, key)
        found: dict[bytes, int] = {}
        for start in range(0, len(ids), _LOOKUP_SIZE):
            some = ids[start : start + _LOOKUP_SIZE]
            found.update(self._index.execute(f"SELECT * FROM {table} WHERE id IN ({','.join('?' * len(some))})", some))
        return [found.get(id, -1) for id in ids]


def _ids(batch: pa.RecordBatch, key: Sequence[str]) -> list[bytes]:
    return list(map(msgspec.msgpack.encode, zip(*(batch[name].to_pylist() for name in key), strict=True)))


def _kept(batch: pa.RecordBatch, keep: list[bool]) -> pa.RecordBatch:
    return batch if all(keep) else batch.filter(mask_of(bytes(keep)))


@contextmanager
def _scratch_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        raise DaybookError(
            f"Cannot use the worker's temporary folder: {error}. Free some space, or set TMPDIR to a larger disk."
        ) from error
