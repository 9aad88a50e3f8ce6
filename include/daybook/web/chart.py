"""The geometry of a price chart. A template draws it as SVG."""

import math
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from daybook.sinks.prices.reports import Price

WIDTH, HEIGHT = 900, 300
LEFT, RIGHT, TOP, BOTTOM = 56, 884, 12, 272


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    kind: str
    label: str


@dataclass(frozen=True)
class Chart:
    line: str
    marks: list[Mark]
    price_ticks: list[tuple[float, str]]
    date_ticks: list[tuple[float, str]]


def draw(prices: list[Price]) -> Chart:
    """`prices` is oldest first, and not empty."""
    first, last = prices[0].day, prices[-1].day
    levels = _round_levels(min(p.adjusted_close for p in prices), max(p.adjusted_close for p in prices))

    def x(day: date) -> float:
        return round(LEFT + (RIGHT - LEFT) * (day - first).days / max((last - first).days, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - levels[0]) / (levels[-1] - levels[0]), 1)

    marks = [
        Mark(x(price.day), y(price.adjusted_close), kind, f"{price.day}: {label}")
        for price in prices
        if price.dividend or price.split
        for kind, label in _events(price)
    ]
    return Chart(
        line=" ".join(f"{x(price.day)},{y(price.adjusted_close)}" for price in prices),
        marks=marks,
        price_ticks=[(y(level), f"{level:,g}") for level in levels],
        date_ticks=[(x(day), label) for day, label in _date_labels([price.day for price in prices])],
    )


def _events(price: Price) -> list[tuple[str, str]]:
    dividends = [("dividend", f"dividend of {price.dividend:g}")] if price.dividend else []
    return dividends + ([("split", f"split, {price.split:g} for 1")] if price.split else [])


def _round_levels(low: float, high: float) -> list[float]:
    """About five round numbers that span the prices."""
    rough = (high - low or high / 10) / 4
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [index * step for index in range(math.floor(low / step), math.floor(high / step) + 2)]


def _date_labels(days: list[date]) -> list[tuple[date, str]]:
    span = (days[-1] - days[0]).days
    pattern = "%Y" if span > 3 * 365 else "%b %Y" if span > 90 else "%d %b"
    starts = [(day, day.strftime(pattern)) for before, day in pairwise(days) if before.month != day.month or span <= 90]
    if pattern == "%Y":
        starts = [(day, label) for day, label in starts if day.month == 1]
    return starts[:: max(1, math.ceil(len(starts) / 8))]
