"""The list of members."""

from datetime import date

import pytest

from daybook.demo.wikipedia import generated_page, symbols
from daybook.errors import DaybookError
from daybook.sources import constituents
from daybook.sources.constituents import parse_members
from tests.faults import Fault
from tests.prices.conftest import on_every_database

pytestmark = pytest.mark.usefixtures("short_history")


def real_looking(tickers):
    return generated_page(tickers).replace(b" data-generated", b"")


@pytest.mark.parametrize(("name", "size"), [("2018-01", 505), ("2026-05", 503), ("2026-10-excerpt", 2)])
def test_recorded_pages_old_and_new(recordings, monkeypatch, name, size):
    if size == 2:
        monkeypatch.setattr(constituents, "PLAUSIBLE_SIZES", [2])
    members = parse_members((recordings / f"wikipedia/list-{name}.html").read_bytes()).to_pylist()
    assert len(members) == size
    assert members[0].pop("name") in ("3M", "3M Company")
    industry = {"sector": "Industrials", "sub_industry": "Industrial Conglomerates"}
    assert members[0] == {"ticker": "MMM", "cik": "0000066740", **industry}
    assert size == 2 or {"BRK-B", "BF-B"} < {member["ticker"] for member in members}


def test_columns_are_found_by_header_and_footnotes_are_no_part_of_a_cell():
    page = (
        "<table><tr><th>Other</th></tr></table><table data-generated>"
        "<tr><th><a>GICS</a> Sector</th><th>Security</th><th>Symbol<sup>[1]</sup>\n</th></tr>"
        "<tr><td>Staples</td><td>Estée\u00a0Lauder</td><td>BF.B<sup>[a]</sup>\n</td></tr></table>"
    )
    (member,) = parse_members(page.encode()).to_pylist()
    assert (member["ticker"], member["name"], member["sector"]) == ("BF-B", "Estée Lauder", "Staples")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (b"", "no table"),
        (real_looking(symbols(300)), "300 members"),
        (real_looking(symbols(600)), "600 members"),
        (real_looking([*symbols(502), "GENAA"]), "GENAA 2 times"),
        (real_looking([*symbols(502), "BUY NOW"]), "does not describe a member"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_implausible_page_is_refused(page, cause):
    with pytest.raises(DaybookError, match=cause):
        parse_members(page)


@on_every_database
def test_the_table_records_who_joined_and_left(world):
    awkward = "{Say \"NULL\", \\ '%s' doc.é}"
    world.run()
    world.wikipedia.app.state.page = generated_page(["AAA", "DDD"]).replace(
        b"Generated Communication Services 1", awkward.encode()
    )
    world.run("2026-03-12")
    rows = world.sql("SELECT ticker, is_member, first_seen, last_seen FROM doc.sp500_companies ORDER BY ticker")
    assert rows == [
        ("AAA", True, "2026-03-11", "2026-03-13"),  # in UTC
        ("BBB", False, "2026-03-11", "2026-03-11"),
        ("CCC", False, "2026-03-11", "2026-03-11"),
        ("DDD", True, "2026-03-13", "2026-03-13"),
    ]
    assert world.sql("SELECT name FROM doc.sp500_companies WHERE ticker = 'AAA'") == [(awkward,)]


@pytest.mark.parametrize("kind", [403, "html", "truncate"])
def test_the_last_good_list_serves_for_a_week(world, kind):
    world.run()
    world.set_members(["AAA", "BBB"])
    world.run()
    world.wikipedia.faults.append(Fault(kind, times=100))
    summary = world.run("2026-03-17")
    assert summary["details"]["tickers"] == 2
    assert "the members are those of 2026-03-11" in summary["headline"]
    with pytest.raises(DaybookError, match="of 2026-03-11, is over a week old"):
        world.run("2026-03-18")


def test_a_list_that_was_saved_in_part_is_no_fallback(world):
    world.run()
    world.sql("DELETE FROM doc.sp500_companies WHERE ticker = 'BBB'")
    world.wikipedia.faults.append(Fault(503, times=100))
    with pytest.raises(DaybookError, match=r"\(HTTP 503\), and no earlier one"):
        world.run()


def test_an_oversized_page_is_refused(world):
    world.wikipedia.app.state.page = b" " * (constituents.MAX_PAGE_MIB * 2**20 + 1)
    with pytest.raises(DaybookError, match="larger than 8 MiB"):
        world.run()


def test_named_tickers_need_no_wikipedia(world):
    world.run(tickers=["brk.b", " aapl ", "AAPL, MSFT"], start=date(2026, 3, 10))
    assert world.sql("SELECT ticker FROM doc.sp500 ORDER BY ticker") == [("AAPL",), ("BRK-B",), ("MSFT",)]
    assert world.wikipedia.requests == []
