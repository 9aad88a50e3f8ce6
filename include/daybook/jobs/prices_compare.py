"""Compares one ticker's fresh bars with its stored rows."""

import math
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

# Yahoo's prices are 4-byte floats whose last digits change from one reply to the next.
TOLERANCE = 1e-5

_BASIS = ("adjusted_close", "close")
_EVENTS = ("dividend", "split")


@dataclass(frozen=True)
class Difference:
    rows: pa.Table  # to be written
    all_new: bool
    restated: bool  # rows older than those compared cannot be trusted
    unconfirmed: int  # stored rows that Yahoo did not send


def compare(fresh: pa.Table, stored: pa.Table, wanted: tuple[date, date]) -> Difference:
    """Both tables are in order of day. A day that is not stored yet is written only if it is `wanted`."""
    days, stored_days = _column(fresh, "closing_date"), _column(stored, "closing_date")
    write = (days >= np.datetime64(wanted[0])) & (days <= np.datetime64(wanted[1]))
    if not len(stored):
        return Difference(fresh.filter(write), all_new=True, restated=False, unconfirmed=0)

    _, in_fresh, in_stored = np.intersect1d(days, stored_days, return_indices=True)
    is_full = ~np.isnan(_column(stored, "close")[in_stored])  # the tutorial's rows have no events to compare
    changed = np.zeros(len(in_fresh), dtype=bool)
    restated = bool(len(fresh)) and not len(in_fresh)  # with no day in common, nothing shows that the basis holds
    for name in fresh.column_names[1:]:
        values = _column(fresh, name)
        now, before = values[in_fresh], _column(stored, name)[in_stored]
        differs = ~np.isclose(now, before, rtol=0 if name == "volume" else TOLERANCE, atol=0, equal_nan=True)
        changed |= differs
        if name in _BASIS:
            restated |= bool(np.any(differs & ~np.isnan(now) & ~np.isnan(before)))
        elif name in _EVENTS:
            # A dividend of a cent on a dear share moves the older prices by less than the tolerance.
            restated |= bool(np.any(differs & is_full) or np.any(~np.isnan(values[write & (days > stored_days[-1])])))
    write[in_fresh] = changed | restated
    return Difference(
        fresh.filter(write), not write[in_fresh].any(), restated, unconfirmed=len(stored) - len(in_stored)
    )


def carry_over(fresh: pa.Table, stored: pa.Table) -> pa.Table | None:
    """The stored rows that Yahoo did not send, on the basis of those it did. None if that cannot be worked out.

    A dividend leaves closes as they are, and Yahoo's own rule gives each adjusted close from the next day's.
    After a split no stored number can be relied on.
    """
    sent = {bar["closing_date"]: bar for bar in fresh.to_pylist()}
    kept = {bar["closing_date"]: bar for bar in stored.to_pylist()}
    if not all(_agree(sent[day]["close"], kept[day]["close"]) for day in sent.keys() & kept.keys()):
        return None
    bars = [bar for _, bar in sorted((kept | sent).items(), reverse=True)]
    if bars[0]["closing_date"] not in sent or sent.keys().isdisjoint(kept):
        return None
    for later, bar in pairwise(bars):
        if bar["closing_date"] in sent and later["closing_date"] in sent:
            continue
        if not (bar["close"] and later["close"]):
            return None
        by_rule = (bar["close"] - (later["dividend"] or 0)) * later["adjusted_close"] / later["close"]
        if bar["closing_date"] not in sent:
            bar["adjusted_close"] = by_rule
        elif not _agree(by_rule, bar["adjusted_close"]):  # the gap hides an event
            return None
    return pa.Table.from_pylist([bar for day, bar in kept.items() if day not in sent], fresh.schema)


def _agree(price: float | None, other: float | None) -> bool:
    return price == other or bool(price and other and math.isclose(price, other, rel_tol=TOLERANCE))


def _column(table: pa.Table, name: str) -> Any:
    return table[name].to_numpy()
