"""100,000 eBay orders to CSV: Daybook against dlt's REST source, from one stand-in that waits 50 ms a request.

The stand-in runs in its own process and is read once beforehand, so neither side waits for it to generate records.
Each contender runs in a fresh process, with its imports loaded before the clock starts. Both ask for pages of 200
with the tax breakdown, and write orders and line items. dlt follows `next` with a token handed to it, and also writes
the other nested lists as tables; Daybook keeps those as JSON columns, and also writes `latest` and its merge base.
dlt is given a normalising process for each core, which is its documented way to go faster.

The routine day is the run after the first, with the stand-in's and Daybook's clocks a day on.
Set DAYBOOK_TEST_ORDERS for another size.
"""

import csv
import json
import logging
import multiprocessing
import os
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import requests

from bench.harness import Row, limit, measure, ratio, versioned
from daybook.demo import logins
from daybook.demo.ebay import Ebay, Shop
from daybook.demo.server import serve
from tests.faults import Faulty

ORDERS = int(os.environ.get("DAYBOOK_TEST_ORDERS", 100_000))
DAYS = 500
LATENCY = 0.05
ORDERS_PATH = "/sell/fulfillment/v1/order"


def stand_in(pipe, clock):
    faulty = Faulty(Ebay(Shop(ORDERS // DAYS, DAYS, lambda: clock.value)).app)
    with serve(faulty) as url:
        pipe.send(url)
        while (latency := pipe.recv()) is not None:
            pipe.send(sum(ORDERS_PATH in request for request in faulty.requests))
            faulty.requests.clear()
            faulty.latency = latency


@contextmanager
def served(moment):
    """Yield the URL, the stand-in's clock, and a function giving the calls for orders since it was last called."""
    context = multiprocessing.get_context("spawn")
    (ours, theirs), clock = context.Pipe(), context.Value("d", moment)
    process = context.Process(target=stand_in, args=(theirs, clock), daemon=True)
    process.start()

    def calls():
        ours.send(LATENCY)
        return ours.recv()

    try:
        yield ours.recv(), clock, calls
    finally:
        ours.send(None)
        process.join()


def with_daybook(url, folder, moment):
    from daybook.jobs.export import export_tables
    from daybook.jobs.run import Run
    from daybook.sources.ebay import watermark

    logging.disable(logging.INFO)
    watermark.now = lambda: datetime.fromtimestamp(moment, UTC)
    extra = {"refresh_token": logins.REFRESH_TOKEN, "api_url": url}
    connection = {"conn_type": "ebay", "login": logins.CLIENT_ID, "password": logins.CLIENT_SECRET, "extra": extra}
    os.environ.update(AIRFLOW_CONN_EBAY_API=json.dumps(connection), DAYBOOK_EXPORT_ROOT=str(folder))
    run = Run(f"bench-{moment}", watermark.now().date())
    summary = export_tables(vendor="ebay", tables=["orders", "order_line_items"], run=run)
    return {name: table["rows"] for name, table in summary["details"]["tables"].items()}


def access_token(url):
    form = {"grant_type": "refresh_token", "refresh_token": logins.REFRESH_TOKEN}
    keys = (logins.CLIENT_ID, logins.CLIENT_SECRET)
    return requests.post(f"{url}/identity/v1/oauth2/token", form, auth=keys, timeout=60).json()["access_token"]


def history_params(moment):
    since = datetime.fromtimestamp(moment, UTC) - timedelta(days=DAYS + 2)
    return {"filter": f"creationdate:[{since:%Y-%m-%d}T00:00:00.000Z..]", "fieldGroups": "TAX_BREAKDOWN", "limit": 200}


def with_dlt(url, folder, moment):
    os.environ.update(
        DLT_DATA_DIR=str(folder / "state"),
        NORMALIZE__WORKERS=str(os.cpu_count()),
        EXTRACT__DATA_WRITER__FILE_MAX_ITEMS=str(ORDERS // 10),  # or there is only one file to share out
        DATA_WRITER__DISABLE_COMPRESSION="true",
    )
    import dlt
    from dlt.sources.rest_api import rest_api_source

    endpoint = {"path": ORDERS_PATH, "params": history_params(moment), "data_selector": "orders"}
    client = {
        "base_url": url,
        "auth": {"type": "bearer", "token": access_token(url)},
        "paginator": {"type": "json_link", "next_url_path": "next"},
    }
    source = rest_api_source({"client": client, "resources": [{"name": "orders", "endpoint": endpoint}]})
    pipeline = dlt.pipeline("ebay", destination=dlt.destinations.filesystem(str(folder / "out")))
    pipeline.run(source, loader_file_format="csv")


def rows_in(folder, pattern):
    rows = 0
    for path in folder.glob(pattern):
        with path.open(encoding="utf-8", newline="") as file:
            rows += sum(1 for _ in csv.reader(file)) - 1
    return rows


def warm_up(url, moment):
    headers = {"Authorization": f"Bearer {access_token(url)}"}
    for offset in range(0, ORDERS + 200, 200):
        params = {**history_params(moment), "offset": offset}
        requests.get(url + ORDERS_PATH, params, headers=headers, timeout=60).raise_for_status()


def run(scratch):
    # The stand-in's clock stands at midnight, so it has exactly DAYS days of orders. Daybook stops a minute short.
    midnight = time.time() // 86_400 * 86_400
    ours_imports = ["daybook.jobs.export", "daybook.jobs.export_ebay"]
    with served(midnight) as (url, clock, calls):
        warm_up(url, midnight)
        calls()
        ours = measure(with_daybook, url, scratch / "daybook", midnight + 60, imports=ours_imports)
        first_calls = calls()
        peer = measure(with_dlt, url, scratch / "dlt", midnight, imports=["dlt", "dlt.sources.rest_api"])
        calls()
        clock.value += 86_400
        routine = measure(with_daybook, url, scratch / "daybook", midnight + 86_460, imports=ours_imports)
        routine_calls = calls()
    assert ours.result["orders"] == rows_in(scratch, "dlt/out/*/orders/*.csv") == ORDERS
    assert ours.result["order_line_items"] == rows_in(scratch, "dlt/out/*/orders__line_items/*.csv")
    yield ratio(f"eBay: {ORDERS:,} orders to CSV", ours.seconds, peer.seconds, f"{versioned('dlt')} REST", 2)
    yield limit("eBay: peak memory", max(ours.peak_mib, routine.peak_mib), 500, "MiB")
    yield limit("eBay: calls for the first run", first_calls, 5000, "calls")
    changed = routine.result["orders"]
    measured = f"{changed:,} orders in {routine_calls} calls, {routine.seconds:.2f} s with the merge"
    # A day changes its own orders, yesterday's by shipping them, and a few older ones by refunds.
    yield Row("eBay: a routine day", measured, "at most 3 days' worth", changed <= 3 * ORDERS / DAYS)
