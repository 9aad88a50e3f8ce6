"""What Yahoo's failures do to a run."""

from datetime import date, timedelta

import pytest

from daybook.demo.wikipedia import symbols
from daybook.errors import DaybookError, PermanentError
from daybook.jobs.run import Run
from daybook.sources.yahoo import client
from tests.faults import Fault
from tests.prices.conftest import on_every_database

pytestmark = pytest.mark.usefixtures("short_history")

RUN = Run("scheduled__2026-03-11", date(2026, 3, 11))
WEEK = {"start": "2026-03-04"}


@pytest.mark.parametrize("kind", [401, 404, 429, 500, "html", "truncate", "stall"])
def test_a_passing_fault_is_retried(world, short_history, monkeypatch, kind):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.5 if kind == "stall" else 20)
    world.yahoo.faults.append(Fault(kind, "/chart/BBB", seconds=2))
    world.run()
    world.assert_fresh("BBB", short_history, "2026-03-10")


@pytest.mark.parametrize("kind", [429, 500])
def test_a_refused_crumb_does_not_stop_the_run(world, kind):
    world.yahoo.faults.append(Fault(kind, "getcrumb", times=100))
    assert world.run(**WEEK)["count"] == 15


@pytest.mark.parametrize(
    ("kind", "cause"), [(429, "Lower DAYBOOK_YAHOO_RATE"), (500, "HTTP 500"), ("html", "not a price chart")]
)
def test_a_lasting_fault_is_red_and_named_after_the_others_are_stored(world, kind, cause):
    world.yahoo.faults.append(Fault(kind, "/chart/BBB", times=100))
    with pytest.raises(DaybookError, match=f"for BBB: .*{cause}") as failure:
        world.run(**WEEK)
    assert not isinstance(failure.value, PermanentError)
    assert [len(world.stored(ticker)) for ticker in ("AAA", "BBB", "CCC")] == [5, 0, 5]
    assert [ticker for ticker, _ in world.asked()].count("BBB") == client.ATTEMPTS


@on_every_database
def test_a_retry_asks_only_for_what_is_missing_and_a_rerun_for_all(world):
    world.yahoo.faults.append(Fault(500, "/chart/BBB", times=client.ATTEMPTS))
    with pytest.raises(DaybookError):
        world.run(run=RUN)
    world.run(run=RUN)
    assert [ticker for ticker, _ in world.asked()] == ["BBB"]
    world.run(run=RUN)
    assert len(world.asked()) == 3


@pytest.mark.parametrize(("run", "hours"), [(Run("manual", RUN.day), 0), (RUN, 4)])
def test_another_run_or_a_late_retry_trusts_nothing(world, run, hours):
    world.yahoo.faults.append(Fault(500, "/chart/BBB", times=client.ATTEMPTS))
    with pytest.raises(DaybookError):
        world.run(run=RUN)
    world.run(world.market.now + timedelta(hours=hours), run=run)
    assert len(world.asked()) == 3


def test_an_outage_ends_the_run_without_trying_every_member(world):
    world.set_members(symbols(200))
    world.yahoo.faults.append(Fault(429, "/chart/", times=10_000))
    with pytest.raises(DaybookError, match=r"GENAA, .* and 190 more: HTTP 429") as failure:
        world.run()
    assert len(str(failure.value)) < 500
    assert len(world.asked()) < 200


def test_an_unreachable_yahoo_is_red(world, monkeypatch):
    monkeypatch.setenv("DAYBOOK_YAHOO_URL", "http://127.0.0.1:9")
    with pytest.raises(DaybookError, match=r"AAA, BBB, CCC: .*connect.*can reach Yahoo"):
        world.run()


def test_an_oversized_reply_is_refused(world, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_MIB", 1)
    with pytest.raises(DaybookError, match="larger than 1 MiB"):
        world.run(tickers="AAA", start="1962-01-01")


def test_up_to_two_per_cent_without_a_bar_are_listed_and_asked_for_again(world, caplog):
    world.set_members(symbols(100))
    listings = world.market.listings
    listings["GENAA"].delisted = True
    listings["GENAB"].null_days.add(date(2026, 3, 10))
    summary = world.run(**WEEK)
    assert (summary["details"]["unknown"], summary["details"]["no_last_bar"]) == (["GENAA"], ["GENAB"])
    assert "GENAA, GENAB" in summary["headline"]
    assert "delisted: GENAA" in caplog.text
    assert "No bar for 2026-03-10: GENAB" in caplog.text
    assert len(world.yahoo.requests) == 100 + 2

    listings["GENAC"].delisted = True
    with pytest.raises(DaybookError, match=r"3 of 100 members, which is over 2%: GENAA, GENAB, GENAC"):
        world.run(run=RUN, **WEEK)
    listings.clear()
    world.run(run=RUN, **WEEK)
    assert [ticker for ticker, _ in world.asked()] == ["GENAA", "GENAB", "GENAC"]


def test_a_retry_does_not_turn_green_by_skipping_what_lacked_a_bar(world):
    world.run(**WEEK)
    world.market.listings["AAA"].null_days.add(date(2026, 2, 3))
    for _attempt in range(2):
        with pytest.raises(DaybookError, match="no bar of 2026-02-03 for 1 of 3"):
            world.run(run=RUN, start="2026-02-02", end="2026-02-03")


def test_a_named_ticker_fails_the_run_only_if_it_has_no_prices_at_all(world):
    world.market.listings["AAA"].absent_days.add(date(2026, 3, 10))
    assert world.run(tickers="AAA", **WEEK)["details"]["no_last_bar"] == ["AAA"]
    world.market.listings["APPL"].delisted = True
    with pytest.raises(PermanentError, match="no prices for APPL"):
        world.run(tickers="appl, bbb", **WEEK)
    assert len(world.stored("BBB")) == 5
