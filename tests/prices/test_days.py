"""Which days a run loads."""

from datetime import UTC, date, datetime

import pytest

from daybook.errors import PermanentError
from daybook.jobs import prices_plan
from tests.prices.conftest import NEW_YORK, on_every_database


@on_every_database
def test_a_first_run_loads_five_years_and_a_second_writes_nothing(world):
    summary = world.run()
    for ticker in ("AAA", "BBB", "CCC"):
        world.assert_fresh(ticker, "2021-03-09", "2026-03-10")
    assert summary["count"] == 3 * len(world.stored("AAA")) > 3 * 1250
    assert summary["generated"]
    assert world.run()["count"] == 0


def test_a_routine_day_costs_one_short_request_a_ticker(world, short_history):
    world.run()
    assert world.run("2026-03-11")["count"] == 3
    assert world.asked() == [(ticker, date(2026, 1, 27)) for ticker in ("AAA", "BBB", "CCC")]
    assert len(world.yahoo.requests) == 3 + 2  # with the cookie and the crumb


def test_the_gap_after_an_outage_is_filled_and_a_new_member_gets_its_history(world, short_history):
    world.run()
    world.set_members(["AAA", "DDD"])
    world.run("2026-09-10")
    world.assert_fresh("AAA", short_history, "2026-09-10")
    world.assert_fresh("DDD", "2026-05-13", "2026-09-10")
    assert max(world.stored("BBB")) == "2026-03-10"


@pytest.mark.parametrize(
    ("now", "last_day"),
    [
        ("2026-03-10 09:00", "2026-03-09"),
        ("2026-03-10 13:35", "2026-03-09"),
        ("2026-03-10 16:05", "2026-03-09"),
        ("2026-03-10 16:31", "2026-03-10"),
        ("2026-03-15 12:00", "2026-03-13"),  # a Sunday
        ("2026-04-03 20:00", "2026-04-02"),  # Good Friday
        ("2025-01-09 20:00", "2025-01-08"),  # a day of mourning
        ("2025-11-28 13:31", "2025-11-28"),  # an early close
    ],
)
@pytest.mark.parametrize("end", [None, "2030-01-01"])
def test_loading_stops_at_the_last_finished_session(world, short_history, now, last_day, end):
    summary = world.run(datetime.fromisoformat(now).replace(tzinfo=NEW_YORK), tickers="AAA", end=end)
    assert max(world.stored("AAA")) == summary["details"]["last_session"] == last_day
    assert summary["details"]["no_last_bar"] == []


def test_the_daily_schedule_at_midnight_utc_gets_the_day_that_just_ended(world, short_history):
    world.run(datetime(2026, 1, 7, tzinfo=UTC))
    assert max(world.stored("AAA")) == "2026-01-06"


@pytest.mark.parametrize("kind", ["null_days", "absent_days"])
@pytest.mark.parametrize("hole", [date(2025, 11, 10), date(2025, 12, 3), date(2026, 3, 9)])
def test_a_hole_that_yahoo_fills_late_heals(world, short_history, kind, hole):
    holes = getattr(world.market.listings["AAA"], kind)
    holes.add(hole)
    world.run()
    assert str(hole) not in world.stored("AAA")
    holes.clear()
    assert world.run()["count"] == 1
    world.assert_fresh("AAA", short_history, "2026-03-10")


def test_deleted_rows_come_back(world, short_history):
    world.run()
    world.sql("DELETE FROM doc.sp500 WHERE closing_date = %s", date(2025, 12, 3))
    assert world.run()["count"] == 3


def test_a_correction_to_an_old_bar_is_found_within_a_round_of_audits(world, short_history, monkeypatch):
    monkeypatch.setattr(prices_plan, "SESSIONS_BETWEEN_AUDITS", 3)
    world.run(tickers="AAA")
    world.sql("UPDATE doc.sp500 SET volume = 1 WHERE closing_date = %s", date(2025, 12, 3))
    for day in ("2026-03-11", "2026-03-12", "2026-03-13"):
        world.run(day, tickers="AAA")
    world.assert_fresh("AAA", short_history, "2026-03-13")


@on_every_database
def test_a_range_back_to_1962_loads_in_one_request(world):
    world.run(tickers="IBM", start="1962-01-01", end="1971-06-30")
    world.assert_fresh("IBM", "1962-01-02", "1971-06-30")
    assert len(world.asked()) == 1


def test_a_range_loads_only_its_days_and_a_default_run_closes_the_gap(world, short_history):
    world.run(tickers="AAA")
    assert world.run(tickers="AAA", start="2025-06-02", end="2025-06-06")["count"] == 5
    world.run(tickers="AAA")
    world.assert_fresh("AAA", "2025-06-02", "2026-03-10")


def test_a_range_without_a_session_asks_for_nothing(world):
    summary = world.run(tickers="AAA", start="2026-03-07", end="2026-03-08")
    assert (summary["count"], world.yahoo.requests) == (0, [])
    assert "No session" in summary["headline"]


def test_members_that_were_listed_after_a_past_range_do_not_fail_it(world):
    world.market.listings["BBB"].listed_on = date(2015, 1, 2)
    summary = world.run(start="2008-09-01", end="2008-09-30")
    assert summary["details"]["not_listed_yet"] == ["BBB"]
    assert summary["count"] == 2 * 21


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"start": "1961-12-31"}, "begin in 1962"),
        ({"end": "1900-01-01"}, "begin in 1962"),
        ({"start": "2026-04-01"}, "in the future"),
        ({"start": "2026-03-02", "end": "2026-03-01"}, "after end"),
        ({"start": "03/02/2026"}, "YYYY-MM-DD"),
        ({"tickers": "MSFT; Apple Inc."}, "'INC.', which is not a ticker"),
    ],
)
def test_impossible_params_fail_at_once(world, params, message):
    with pytest.raises(PermanentError, match=message):
        world.run(**params)
    assert world.yahoo.requests == world.wikipedia.requests == []
