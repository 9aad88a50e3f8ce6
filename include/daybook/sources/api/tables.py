"""How a flat table is declared. The rows, the Arrow schema and docs/tables.md all follow from the declaration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, TypeVar

import pyarrow as pa

from daybook.errors import PermanentError
from daybook.sources.api.kinds import TEXT, Kind

OTHER_FIELDS = "other_fields"
POSITION = "#"  # as a path: a child row's number within its record, from 1, for rows that have no id


@dataclass(frozen=True)
class Column:
    """`path` leads to the value through objects and list positions: `a.0.b`. Each leading `../` goes to a parent."""

    name: str
    path: str
    kind: Kind = TEXT
    note: str = ""


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    key: tuple[str, ...]  # columns that tell rows apart, which no row may lack
    columns: tuple[Column, ...]
    # A child table has a row for each element of these nested lists. Its key includes the record's key.
    lists: tuple[str, ...] = ()
    lists_required: bool = False  # a record without the list is broken, rather than childless
    # For a vendor without a published contract: add OTHER_FIELDS, for all that the columns do not hold exactly.
    keeps_other_fields: bool = False
    exported_elsewhere: tuple[str, ...] = ()  # fields that OTHER_FIELDS leaves to a child table
    dated_by: str | None = None  # the date column that the `start` and `end` params select by, if done locally

    @cached_property
    def parent_key(self) -> tuple[str, ...]:
        """A child table's key columns that name the record."""
        return tuple(c.name for c in self.columns if c.name in self.key and c.path.startswith("../"))

    @cached_property
    def schema(self) -> pa.Schema:
        fields = [(column.name, column.kind.arrow) for column in self.columns]
        return pa.schema([*fields, (OTHER_FIELDS, pa.string())] if self.keeps_other_fields else fields)


def choose(tables: Sequence[Table], typed: Iterable[str], vendor: str) -> list[Table]:
    """The tables that a person named, whatever the case and separators; all of them if none is named."""
    by_name = {_plain(table.name): table for table in tables}
    chosen = {}
    for entry in typed:
        # "order line items" is one name, and "orders payouts" two.
        for name in [entry] if _plain(entry) in by_name else entry.split():
            if _plain(name) not in by_name:
                known = ", ".join(table.name for table in tables)
                raise PermanentError(f"{vendor}'s API has no table {entry[:80]!r}. Choose from: {known}.")
            chosen[_plain(name)] = by_name[_plain(name)]
    return list(chosen.values() or tables)


class _Listing(Protocol):
    @property
    def tables(self) -> tuple[Table, ...]: ...


Listing = TypeVar("Listing", bound=_Listing)
Result = TypeVar("Result")


def steps_for(
    listings: Iterable[Listing], chosen: Sequence[Table], read: Callable[[Listing, list[Table]], Result]
) -> dict[str, Callable[[], Result]]:
    """One call of `read` for each of a vendor's lists that fills a chosen table, named for those tables."""
    wanted = ((listing, [table for table in listing.tables if table in chosen]) for listing in listings)
    return {
        " and ".join(t.name for t in tables): partial(read, listing, tables) for listing, tables in wanted if tables
    }


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
