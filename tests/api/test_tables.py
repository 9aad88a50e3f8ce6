"""Declared tables: values arrive exactly, or are kept, or turn the run red."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daybook.errors import DaybookError
from daybook.sources import reference
from daybook.sources.api.kinds import BOOLEAN, DATE, DECIMAL, INTEGER, JSON, TEXT, TIMESTAMP
from daybook.sources.api.rows import Flattener
from daybook.sources.api.tables import Column, Table
from tests.servers import ROOT

TEN = datetime(2026, 3, 1, 10, tzinfo=UTC)


def flatten(kind, values, keeps):
    table = Table("t", "", ("id",), (Column("id", "id"), Column("value", "a.b", kind)), keeps_other_fields=keeps)
    return Flattener(table, "Vendor").flatten([{"id": "1", "a": {"b": value}} for value in values]).batch.to_pylist()


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        (DECIMAL, ["0.1", "0.100000", Decimal("0.1"), "1e-1"], Decimal("0.1")),
        (DECIMAL, ["99999999999999.9999"], Decimal("99999999999999.9999")),
        (DECIMAL, [None, ""], None),
        (INTEGER, [90, "90", Decimal("90.0")], 90),
        (BOOLEAN, [False, "false", 0], False),
        (TEXT, ["007"], "007"),
        (TEXT, [""], ""),
        (TEXT, [7], "7"),
        (JSON, [[Decimal("1.10"), "é"]], '[1.10,"é"]'),
        (
            DATE,
            ["2026-03-01", "2026-03-01T00:00:00Z", "2026-03-01 00:00:00", "2026-03-01T00:00:00+13:00"],
            date(2026, 3, 1),
        ),
        (TIMESTAMP, ["2026-03-01T10:00:00.000Z", "2026-03-01 10:00:00", "2026-03-01T23:00:00+13:00"], TEN),
    ],
)
def test_spellings_of_one_value(kind, values, expected):
    for batch in [values, *([value] for value in values)]:  # together and alone take different paths
        assert [row["value"] for row in flatten(kind, batch, keeps=False)] == [expected] * len(batch)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(
            (DECIMAL, v)
            for v in ("0.00001", "1e14", "100000000000000", "9" * 45, "1e-60", "1e999999999", "NaN", "1,5", True)
        ),
        *((INTEGER, v) for v in (Decimal("1.5"), 2**70, "1e999999999", True)),
        (DATE, "2026-03-01T10:00:00Z"),
        (DATE, "01/03/2026"),
        (TIMESTAMP, 1772359200),
        (TEXT, {"x": 1}),
        (BOOLEAN, "maybe"),
    ],
)
def test_a_value_that_does_not_fit_is_red_or_kept(kind, value):
    with pytest.raises(DaybookError, match=r"a\.b that is no"):
        flatten(kind, [value], keeps=False)
    assert json.loads(flatten(kind, [value], keeps=True)[0]["other_fields"], parse_float=Decimal) == {"a.b": value}


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.from_regex(r"-?[0-9]{1,22}(\.[0-9]{1,24})?(e-?[0-9]{1,2})?", fullmatch=True), max_size=3))
def test_no_number_is_ever_changed_silently(numbers):
    for number, row in zip(numbers, flatten(DECIMAL, numbers, keeps=True), strict=True):
        assert row["value"] == Decimal(number) or json.loads(row["other_fields"]) == {"a.b": number}


def test_the_column_reference_is_current():
    assert (ROOT / "docs/tables.md").read_text() == reference.markdown(), reference.__doc__
