"""Ten days of edits, refunds and an outage, with the process killed at every step of a run in turn."""

import itertools
import os
import random
import signal

import pytest

from daybook.demo.ebay.shop import HOUR
from daybook.errors import DaybookError
from daybook.jobs.export import export_tables
from daybook.sources.api.http import Http
from daybook.sources.ebay import watermark
from daybook.storage.folder import FolderStore
from tests.api.support import processes
from tests.ebay.truth import COLUMNS, assert_true_to_shop
from tests.faults import Fault

OUTAGE = (4, 5)


def run_until_step(last_step, environment, now, run):
    """A step is a call to eBay, or a change to the store."""
    os.environ.update(environment)
    watermark.now = lambda: now
    steps = itertools.count(1)

    def dying(method):
        def step(*args, **kwargs):
            if next(steps) == last_step:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(*args, **kwargs)

        return step

    Http._attempt = dying(Http._attempt)
    FolderStore.write, FolderStore.copy = dying(FolderStore.write), dying(FolderStore.copy)
    export_tables(vendor="ebay", format="csv-exact", run=run)


def killed(ebay, step, run):
    """False if the run has fewer steps."""
    process = processes().Process(target=run_until_step, args=(step, dict(os.environ), ebay.clock.now(), run))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def test_latest_ends_each_day_equal_to_the_truth(open_shop):
    ebay = open_shop(orders_per_day=3, days=45)
    shop, dice = ebay.service.shop, random.Random(10)
    assert killed(ebay, 8, ebay.new_run())  # in the middle of the very first run
    ebay.export()
    refunds_at_first = sum(row["payment_status"] == "FULLY_REFUNDED" for row in ebay.latest("orders"))
    working_days = [day for day in range(1, 11) if day not in OUTAGE]
    outcomes = {}
    for day in range(1, 11):
        ebay.clock.advance(hours=24 if day in OUTAGE else 8)
        for sale in dice.sample(shop.sales[:120], 4):
            sale.edited = shop.now() - dice.randrange(HOUR, 7 * HOUR)
        if day in OUTAGE:
            ebay.faults.append(Fault(503, "/sell/", times=999))
            with pytest.raises(DaybookError, match="HTTP 503"):
                ebay.export()
            ebay.faults.clear()
            continue
        run, rows = ebay.new_run(), {table: len(ebay.latest(table)) for table in COLUMNS}
        # Latest steps first, so that what one kill leaves half done is not mended by the next attempt.
        for step in range(32 - working_days.index(day), 0, -len(working_days)):
            outcomes[step] = killed(ebay, step, run)
            assert all(len(ebay.latest(table)) >= rows[table] for table in COLUMNS)
            ebay.clock.advance(hours=4)
            dice.choice(shop.sales[:120]).edited = shop.now() - 7 * HOUR // 2  # longer ago than the overlap
        ebay.export(run=run if day % 2 else ebay.new_run())  # a retry, or the next run
        assert_true_to_shop(ebay)
    assert sorted(outcomes) == list(range(1, 33))
    assert sum(outcomes.values()) > 20
    assert not outcomes[32], "a run now has more steps than are tried"
    assert sum(row["payment_status"] == "FULLY_REFUNDED" for row in ebay.latest("orders")) > refunds_at_first
