from datetime import date, timedelta

import pytest

from daybook.sinks.prices.reports import Price
from daybook.web import chart


def series(*values):
    return [Price(date(2026, 3, 2) + timedelta(day), value, value, None, None) for day, value in enumerate(values)]


def test_events_are_marked_on_the_line():
    first, middle, last = series(10, 15, 19)
    drawn = chart.draw([first, middle._replace(dividend=0.25), last._replace(split=4)])
    assert [mark.label for mark in drawn.marks] == ["2026-03-03: dividend of 0.25", "2026-03-04: split, 4 for 1"]
    assert [f"{mark.x},{mark.y}" for mark in drawn.marks] == drawn.line.split()[1:]
    assert dict(map(reversed, drawn.price_ticks))["15"] == drawn.marks[0].y


@pytest.mark.parametrize("values", [[5], [7, 7], [0.0004, 0.0009], [1, 700_000]])
def test_any_prices_stay_inside_the_frame(values):
    for point in chart.draw(series(*values)).line.split():
        x, y = map(float, point.split(","))
        assert chart.LEFT <= x <= chart.RIGHT
        assert chart.TOP <= y <= chart.BOTTOM
