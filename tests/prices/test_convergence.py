"""Whatever happens, a green run leaves the table equal to a full download."""

import random
from dataclasses import replace
from datetime import date, timedelta

import pytest

from daybook.errors import DaybookError
from daybook.jobs.prices_compare import TOLERANCE
from daybook.jobs.run import Run
from daybook.sinks.prices import dialects
from daybook.sources.yahoo.sessions import sessions_at
from tests.faults import Fault
from tests.prices.conftest import assert_same, on_every_database

TICKERS = ("AAA", "BBB", "CCC")


class Killed(BaseException):
    pass


@pytest.fixture
def crashes(monkeypatch):
    """Put a random source in the list, and some write of the next run stores a part of its rows and dies."""
    armed = []

    def dying(insert):
        def maybe_die(database, into, rows, *on_conflict):
            if armed and armed[0].random() < 0.3:
                chance = armed.pop()
                # None, any, or only the latest rows: those would hide a reload from the next overlap.
                count = len(rows)
                part = chance.choice([[], chance.sample(range(count), count // 2), range(count // 4, count)])
                if part:
                    insert(database, into, rows.take(list(part)), *on_conflict)
                raise Killed
            return insert(database, into, rows, *on_conflict)

        return maybe_die

    for dialect in (dialects.PostgreSQL, dialects.SQLite):
        monkeypatch.setattr(dialect, "rows_per_statement", 60)
        for write in ("_insert", "_copy"):
            monkeypatch.setattr(dialect, write, dying(getattr(dialect, write)))
    return armed


def is_green(world, **params):
    try:
        world.run(**params)
    except Killed:
        return False
    except DaybookError as error:
        if not str(error).startswith("Yahoo"):
            raise
        return False
    return True


def disturb(world, chance):
    """Time passes, and the market and Yahoo do what they do."""
    before = world.market.now.date()
    world.market.now += timedelta(days=chance.choice([0, 1, 1, 1, 3, 50]))
    today, between = world.market.now.date(), sessions_at(world.market.now).between
    # Yahoo may apply a dividend some days late.
    recent = between(before - timedelta(days=7), today).tolist()
    for ticker in TICKERS:
        listing = world.market.listings[ticker]
        if chance.random() < 0.3:
            listing.dividends[chance.choice(recent)] = chance.uniform(0.0005, 0.03)
        if chance.random() < 0.15:
            listing.splits[chance.choice(recent)] = chance.choice([2, 3])
        holes = chance.choice([listing.null_days, listing.absent_days])
        if chance.random() < 0.2:
            holes.add(chance.choice(between(date(2025, 11, 11), today).tolist()))
        elif chance.random() < 0.5:
            holes.clear()
    if chance.random() < 0.4:
        kind, match = chance.choice([429, 429, 503, "html", "truncate"]), chance.choice([*TICKERS, "/chart/"])
        world.yahoo.faults.append(Fault(kind, match, times=chance.choice([1, 3, 100]), skip=chance.randrange(2)))


@on_every_database
@pytest.mark.parametrize("seed", range(5))
def test_random_events_outages_and_crashes_converge(world, short_history, crashes, seed):
    chance = random.Random(seed)
    world.run()
    for step in range(8):
        disturb(world, chance)
        run, today = Run(f"run-{step}", world.market.now.date()), world.market.now.date()
        params = chance.choice([{}, {}, {}, {"start": today - timedelta(days=5)}])
        if chance.random() < 0.5:
            crashes.append(random.Random(chance.random()))
        for _attempt in range(chance.choice([1, 2])):
            if is_green(world, run=run, **params):
                for ticker in TICKERS:
                    stored, fresh = world.stored(ticker), world.download(ticker, short_history, str(today))
                    days = [day for day in fresh if day in stored or not params]
                    assert_same({day: stored[day] for day in days}, {day: fresh[day] for day in days}, TOLERANCE)
                    # Rows that Yahoo leaves out today are on the same basis as the rest.
                    listing = world.market.listings[ticker]
                    world.market.listings[ticker] = replace(listing, null_days=set(), absent_days=set())
                    whole = world.download(ticker, short_history, str(today))
                    world.market.listings[ticker] = listing
                    assert all(row[0] == pytest.approx(whole[day][0], rel=1e-4) for day, row in stored.items())
            world.yahoo.faults.clear()
            crashes.clear()

    for listing in world.market.listings.values():
        listing.null_days.clear()
        listing.absent_days.clear()
    world.run()
    for ticker in TICKERS:
        world.assert_fresh(ticker, short_history, str(world.market.now.date()), TOLERANCE)
    assert world.run()["count"] == 0


@on_every_database
def test_a_reload_that_stored_only_the_overlap_is_noticed(world, short_history, monkeypatch):
    world.run(tickers="AAA")
    world.market.listings["AAA"].splits[date(2026, 3, 11)] = 2
    upsert = dialects.Database.upsert

    def latest_rows_only(database, table, key, rows, **hint):
        upsert(database, table, key, rows[-50:], **hint)
        if table == "doc.sp500":
            raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(dialects.Database, "upsert", latest_rows_only)
        with pytest.raises(Killed):
            world.run("2026-03-11", tickers="AAA")
    world.run(tickers="AAA")
    world.assert_fresh("AAA", short_history, "2026-03-11")
    world.run(tickers="AAA")
    assert world.asked() == [("AAA", date(2026, 1, 28))]  # back to the overlap
