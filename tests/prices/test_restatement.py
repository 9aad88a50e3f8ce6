"""Dividends and splits change history, and the table follows."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from daybook.errors import DaybookError
from tests.prices.conftest import NEW_YORK, assert_same, on_every_database, rows_of

TUTORIAL_TABLE = (
    "CREATE TABLE doc.sp500 "
    "(closing_date TIMESTAMP, ticker TEXT, adjusted_close REAL, PRIMARY KEY (closing_date, ticker))"
)


@on_every_database
@pytest.mark.parametrize("start", ["2025-02-28", None], ids=["from the last recording's first day", "all days"])
def test_the_microsoft_recordings_played_in_order(world, recordings, start):
    def play(name, at):
        world.recorded["MSFT"] = (recordings / f"yahoo-chart/MSFT-2025-08-{name}.json").read_bytes()
        now = datetime.fromisoformat(at).replace(tzinfo=NEW_YORK)
        return world.run(now, tickers="msft", start=start)

    assert not play("15-intraday", "2025-08-15 13:35")["generated"]
    assert max(world.stored("MSFT")) == "2025-08-14"
    assert play("15-after-close", "2025-08-15 17:00")["details"]["restated"] == []
    assert world.stored("MSFT")["2025-08-15"][0] == pytest.approx(520.17)
    before = world.stored("MSFT")
    assert play("30-after-dividend", "2025-08-30 12:00")["details"]["restated"] == ["MSFT"]
    last = rows_of(json.loads(world.recorded["MSFT"])["chart"])
    # The earlier recordings begin some days before the last one. Those days follow the dividend too.
    older = {day: row for day, row in before.items() if day not in last}
    assert bool(older) == (start is None)
    followed = {day: (pytest.approx(row[0] * (1 - 0.83 / 505.72), rel=1e-6), *row[1:]) for day, row in older.items()}
    assert world.stored("MSFT") == followed | last


@on_every_database
def test_the_washtec_hole_heals(world, recordings):
    world.recorded["WSU.DE"] = (recordings / "yahoo-chart/WSU.DE-null-row.json").read_bytes()
    world.run("2023-09-04", tickers="wsu.de", start="2023-08-04", end="2023-08-08")
    assert list(world.stored("WSU.DE")) == ["2023-08-04", "2023-08-08"]
    world.recorded["WSU.DE"] = (recordings / "yahoo-chart/WSU.DE-null-row-healed.json").read_bytes()
    world.run("2025-02-20", tickers="WSU.DE")
    assert world.stored("WSU.DE") == rows_of(json.loads(world.recorded["WSU.DE"])["chart"])
    assert len(world.stored("WSU.DE")) == 3


@pytest.mark.parametrize(("kind", "size"), [("dividends", 0.01), ("dividends", 4e-6), ("splits", 10)])
def test_an_event_reloads_that_ticker_and_no_other(world, short_history, kind, size):
    world.run()
    getattr(world.market.listings["BBB"], kind)[date(2026, 3, 11)] = size
    summary = world.run("2026-03-11")
    assert summary["details"]["restated"] == ["BBB"]
    assert summary["count"] == len(world.stored("BBB")) + 2
    world.assert_fresh("BBB", short_history, "2026-03-11")
    assert world.run()["count"] == 0


@pytest.mark.parametrize(
    ("start", "end"), [("2026-06-10", "2026-06-10"), ("2025-12-01", "2025-12-02"), ("2020-01-06", "2020-01-07")]
)
def test_a_narrow_range_still_reloads_all_stored_history(world, short_history, start, end):
    world.run(tickers="AAA")
    world.market.listings["AAA"].splits[date(2026, 4, 1)] = 4
    world.run("2026-06-10", tickers="AAA", start=start, end=end)
    expected = world.download("AAA", short_history, "2026-03-10") | world.download("AAA", start, end)
    assert_same(world.stored("AAA"), dict(sorted(expected.items())))


def test_a_row_that_yahoo_leaves_out_of_a_split_is_kept_and_red_until_mended(world, short_history):
    world.run(tickers="AAA")
    before = world.stored("AAA")["2025-12-03"]
    listing = world.market.listings["AAA"]
    listing.splits[date(2026, 3, 11)] = 2
    listing.null_days.add(date(2025, 12, 3))
    for _ in range(2):
        with pytest.raises(DaybookError, match="Yahoo restated AAA but no longer sends some stored days"):
            world.run("2026-03-11", tickers="AAA")
        assert world.stored("AAA")["2025-12-03"] == before
    listing.null_days.clear()
    world.run(tickers="AAA")
    world.assert_fresh("AAA", short_history, "2026-03-11")


@on_every_database
def test_rows_that_yahoo_leaves_out_follow_a_dividend(world, short_history):
    listing = world.market.listings["AAA"]
    listing.dividends[date(2025, 12, 4)] = 0.02
    world.run(tickers="AAA")
    listing.dividends[date(2026, 3, 11)] = 0.01
    listing.absent_days.update([date(2025, 11, 10), date(2025, 12, 3), date(2025, 12, 4), date(2026, 3, 10)])
    world.run("2026-03-11", tickers="AAA")
    listing.absent_days.clear()
    world.assert_fresh("AAA", short_history, "2026-03-11", rel=1e-5)


def test_the_rows_of_a_delisted_ticker_stay(world, short_history):
    world.run()
    before = world.stored("AAA")
    world.market.listings["AAA"].delisted = True
    assert world.run("2026-03-11", tickers="AAA")["details"]["unknown"] == ["AAA"]
    assert world.stored("AAA") == before


@on_every_database
def test_the_tutorials_table_is_adopted(world, short_history, product):
    world.sql("CREATE SCHEMA doc" if product == "postgres" else "SELECT 1")
    world.sql(TUTORIAL_TABLE)
    fresh = world.download("AAA", "2025-10-01", "2026-03-09")
    rows = [(date.fromisoformat(day), "AAA", float(str(np.float32(row[0])))) for day, row in fresh.items()]
    for row in [*rows[::20], rows[-1], (date(2022, 5, 2), "GONE", 12.5)]:
        world.sql("INSERT INTO doc.sp500 (closing_date, ticker, adjusted_close) VALUES (%s, %s, %s)", *row)

    assert world.run()["details"]["restated"] == []
    world.assert_fresh("AAA", "2025-10-01", "2026-03-10")
    assert world.stored("GONE") == {"2022-05-02": (12.5, *[None] * 7)}
    assert world.run()["count"] == 0


@pytest.mark.parametrize("product", ["cratedb-double"])
class TestWhatPostgresHides:
    def test_dropped_rows_turn_the_run_red(self, world, short_history):
        world.crate.drops_rows = True
        with pytest.raises(DaybookError, match=r"CrateDB stored \d+ of \d+ rows"):
            world.run()
        world.crate.drops_rows = False
        world.run()
        world.assert_fresh("AAA", short_history, "2026-03-10")

    def test_a_run_sees_what_a_failed_one_wrote_and_leaves_nothing_unseen(self, world, short_history):
        world.crate.dies_writing = True
        with pytest.raises(DaybookError, match="left the cluster"):
            world.run(tickers="AAA")
        assert world.stored("AAA") == {}
        written = world.run(tickers="AAA")["count"]
        assert 0 < written < len(world.stored("AAA"))
        assert world.crate.unseen == []

    def test_a_reload_cut_short_is_finished_even_after_the_ticker_has_left(self, world, short_history):
        world.run()
        world.market.listings["AAA"].splits[date(2026, 3, 11)] = 2
        world.crate.dies_writing = True
        with pytest.raises(DaybookError):
            world.run("2026-03-11")
        world.set_members(["BBB"])
        world.run(world.market.now + timedelta(days=1))
        world.assert_fresh("AAA", short_history, "2026-03-12")
