"""Turns pages of JSON records into a declared table's rows, a column at a time for speed."""

import logging
from collections import Counter
from contextlib import suppress
from itertools import groupby
from types import NoneType
from typing import Any, NamedTuple

import pyarrow as pa

from daybook.errors import DaybookError, PermanentError
from daybook.sources.api.kinds import TEXT, InexactError, to_json
from daybook.sources.api.tables import OTHER_FIELDS, POSITION, Column, Table

log = logging.getLogger(__name__)

Record = dict[str, Any]
_Tree = dict[str, "_Tree"]  # declared paths; an empty tree is a column's value


class Rows(NamedTuple):
    batch: pa.RecordBatch
    parents: pa.RecordBatch | None  # for a child table: the key of every record, also of those with no rows


def combined(parts: list[Rows]) -> Rows:
    parents = [part.parents for part in parts if part.parents is not None]
    return Rows(pa.concat_batches([part.batch for part in parts]), pa.concat_batches(parents) if parents else None)


class Flattener:
    """Threads may share one, unless its table keeps other fields."""

    def __init__(self, table: Table, vendor: str) -> None:
        self.table = table
        self._vendor = vendor
        self._own_paths = [column.path for column in table.columns if not column.path.startswith(("../", POSITION))]
        self._declared: _Tree = {}
        for path in (*self._own_paths, *table.exported_elsewhere):
            node = self._declared
            for step in path.split("."):
                node = node.setdefault(step, {})
        self._rows = self._parents = self._parents_with_list = 0
        self._arrived: set[str] = set()
        self._misfits: Counter[str] = Counter()

    def flatten(self, records: list[Record]) -> Rows:
        table, lineage = self.table, self._lineage(records)
        # The values at each path, so that columns which share a beginning walk it once.
        walked: dict[str, list[Any]] = {"../" * up: level for up, level in enumerate(reversed(lineage))}
        if table.lists:
            walked[POSITION] = [n for _, rows in groupby(lineage[0], id) for n, _ in enumerate(rows, 1)]
        others = [self._undeclared(row, self._declared) for row in lineage[-1]] if table.keeps_other_fields else []
        arrays = [self._array(column, self._values(column.path, walked), others) for column in table.columns]
        if table.keeps_other_fields:
            arrays.append(pa.array([to_json(other) if other else None for other in others], pa.string()))
        self._rows += len(lineage[-1])
        parents = {
            column.name: self._array(column, self._values(column.path, {"../" * len(table.lists): records}), [])
            for column in table.columns
            if column.name in table.parent_key
        }
        return Rows(pa.record_batch(arrays, schema=table.schema), pa.record_batch(parents) if parents else None)

    def finish(self) -> None:
        """After the last page: report what the declaration got wrong, for a table that keeps other fields."""
        table = self.table
        if self._parents and not self._parents_with_list:
            raise PermanentError(
                f"None of {self._vendor}'s {self._parents:,} records has the list '{table.lists[0]}', so {table.name} "
                "cannot be told from an empty table. Leave it out of the tables param, and report this message."
            )
        if self._rows and (missing := [path for path in self._own_paths if not self._has_arrived(path)]):
            log.warning(
                "%s: these expected fields never arrived: %s. Look for them in the column %s.",
                table.name,
                ", ".join(missing),
                OTHER_FIELDS,
            )
        for path, count in self._misfits.items():
            log.warning("%s: %d values of %s did not fit exactly; %s has them.", table.name, count, path, OTHER_FIELDS)

    def _has_arrived(self, path: str) -> bool:
        return any(f"{path}.".startswith(f"{arrived}.") for arrived in self._arrived)

    def _lineage(self, records: list[Record]) -> list[list[Record]]:
        """For each level of nesting, outermost first, the object that each row comes from."""
        lineage = [records]
        for name in self.table.lists:
            lists = self._values(name, {"": lineage[-1]})
            self._parents += len(lists)
            self._parents_with_list += sum(name.partition(".")[0] in parent for parent in lineage[-1])
            if not set(map(type, lists)) <= ({list} if self.table.lists_required else {list, NoneType}):
                raise self._broken(f"a record without a list of {name}")
            owners = [position for position, children in enumerate(lists) for _ in children or ()]
            lineage = [[level[owner] for owner in owners] for level in lineage]
            lineage.append([child for children in lists for child in children or ()])
            if not set(map(type, lineage[-1])) <= {dict}:
                raise self._broken(f"{name} that are not records")
        return lineage

    def _values(self, path: str, walked: dict[str, list[Any]]) -> list[Any]:
        if path not in walked:
            head, _, step = path.rpartition(".")
            if step.startswith("/"):  # that dot was part of a leading "../"
                head, step = f"{head}./", step[1:]
            holders, expected = self._values(head, walked), list if step.isdecimal() else dict
            if not set(map(type, holders)) <= {expected, NoneType}:
                if not self.table.keeps_other_fields:
                    raise self._broken(f"{head} in an unexpected shape")
                holders = [holder if type(holder) is expected else None for holder in holders]
            if expected is dict:
                walked[path] = [holder.get(step) if holder else None for holder in holders]
            else:
                at = int(step)
                walked[path] = [holder[at] if holder and len(holder) > at else None for holder in holders]
        return walked[path]

    def _array(self, column: Column, values: list[Any], others: list[Record]) -> pa.Array:
        kind = column.kind
        if column.name in self.table.key and (None in values or "" in values):
            raise self._broken(f"a record without its {column.path.lstrip('./')}")
        if kind.usual and set(map(type, values)) <= {kind.usual, NoneType}:
            with suppress(ValueError, OverflowError):
                if kind.usual is str:
                    return pa.array(values, pa.string()).cast(kind.arrow)
                return pa.array(values, kind.arrow)
        converted = []
        for row, value in enumerate(values):
            try:
                blank = value is None or (value == "" and kind is not TEXT)
                converted.append(None if blank else kind.convert(value))
            except (ValueError, TypeError, ArithmeticError) as error:
                if not self.table.keeps_other_fields or column.name in self.table.key:
                    raise self._broken(f"a {column.path} that is no {kind.label}") from None
                others[row][column.path] = value
                self._misfits[column.path] += 1
                converted.append(error.nearest if isinstance(error, InexactError) else None)
        return pa.array(converted, kind.arrow)

    def _undeclared(self, record: Record, declared: _Tree, prefix: str = "") -> Record:
        """The part of a record that no column takes. On the way, note which declared fields arrived."""
        other = {}
        for name, value in record.items():
            if name not in declared:
                other[name] = value
            elif not declared[name] or value is None:
                self._arrived.add(prefix + name)
            elif not isinstance(value, dict):
                other[name] = value
            elif inner := self._undeclared(value, declared[name], f"{prefix}{name}."):
                other[name] = inner
        return other

    def _broken(self, what: str) -> DaybookError:
        return DaybookError(f"{self._vendor} sent {what}. Run again; if it recurs, the API has changed: report this.")


def records_in(body: Any, array: str, vendor: str) -> list[Record]:
    """The records of one page. A page without its array is broken, never empty."""
    records = body.get(array) if isinstance(body, dict) else None
    if not isinstance(records, list) or not set(map(type, records)) <= {dict}:
        raise DaybookError(
            f"{vendor} sent a page without its list of '{array}'. Run again; if it recurs, the API has changed."
        )
    return records
