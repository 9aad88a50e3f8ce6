"""Runs as users start them: under `daybook start`, from the REST call to success, and by `daybook run`. And the page.

Times under the scheduler are Airflow's own, from the run's trigger to its end. The first is shown apart, and comes
ten seconds after the start, as it takes a person that long to log in and find the form.

- A small run: `upload_file_to_S3` with one file, the middle of five, under Daybook's settings and under Airflow's.
  Both sides run under `daybook start`, so the peer has its other speed-ups too.
- A routine day: 503 tickers with ten years stored and one new session, at 50 ms a request, unpaced, into PostgreSQL.
  The peer is the tutorial's design under Airflow's settings: one mapped task that upserts one row. 40 rows are timed
  and scaled to 503, and its download is not counted at all.
- The page: the slowest panel, the middle of five requests each, with those prices and 14 tables: a year of exports in a
  folder, or a month on S3.
- A small `daybook run`: that same DAG, the whole command, the middle of three, taking turns with `airflow dags test`.
- Each job, at a small size and at ten times that, through the scheduler and through `daybook run`.
"""

import json
import logging
import multiprocessing
import os
import random
import subprocess
import time
from datetime import UTC, date, datetime, timedelta
from statistics import median
from unittest.mock import patch

import pyarrow as pa

from bench import prices
from bench.harness import Row, limit, measure, ratio, versioned
from daybook.demo import ebay, logins, wikipedia, workflowmax
from daybook.demo.server import serve
from tests.airflows import DAYBOOK, LocalAirflow, connection_variables
from tests.jdbc.sales import create_sales
from tests.servers import Postgres, Seaweed, jar

TUTORIAL_ROWS = 40
TUTORIAL = f"""
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG

with DAG("task_for_each_row"):
    SQLExecuteQueryOperator.partial(
        task_id="upsert",
        conn_id="cratedb_connection",
        sql="INSERT INTO one_by_one VALUES (now(), %(ticker)s, 1) ON CONFLICT (ticker) DO UPDATE SET price = 1",
    ).expand(parameters=[{{"ticker": str(number)}} for number in range({TUTORIAL_ROWS})])
"""


def run(scratch):
    from airflow.configuration import conf

    from daybook.local.home import TUNING

    logging.disable(logging.INFO)
    untuned = {name: conf.get_default_value(*name.lower().split("__")[1:]) for name in TUNING if "EXAMPLES" not in name}
    untuned["AIRFLOW__SCHEDULER__MP_START_METHOD"] = multiprocessing.get_all_start_methods()[0]  # the platform's
    with Postgres() as postgres, Seaweed() as seaweed, prices.stand_ins() as set_time:
        database = postgres.new_database()
        os.environ.update(connection_variables(cratedb_connection=database.postgres, s3_storage=seaweed.aws))
        os.environ.update(DAYBOOK_S3_BUCKET=seaweed.new_bucket(), DAYBOOK_YAHOO_RATE="0")
        load_all_but_the_last_session(set_time)
        database.execute("CREATE TABLE one_by_one (day timestamp, ticker text PRIMARY KEY, price float)")
        for name in ("untuned", "tuned"):
            (scratch / name).mkdir()

        airflow = LocalAirflow(scratch / "untuned", **{name: value for name, value in untuned.items() if value})
        (airflow.dags / "tutorial.py").write_text(TUTORIAL)
        with airflow:
            first_untuned, small_untuned = small_run(airflow)
            airflow.await_dags("task_for_each_row")
            tutorial = scheduled(airflow, "task_for_each_row") / TUTORIAL_ROWS * prices.MEMBERS
            assert database.execute("SELECT count(*) FROM one_by_one") == [(TUTORIAL_ROWS,)]

        with LocalAirflow(scratch / "tuned") as airflow:
            peer = f"{versioned('apache-airflow')} with its default settings"
            first, small = small_run(airflow)
            yield ratio("A small run, trigger to success", small, small_untuned, peer, 2)
            yield ratio("The first small run after a start", first, first_untuned, peer, 1)
            day = scheduled(airflow, "financial_data_import")
            yield ratio(
                "Prices: a routine day, trigger to success", day, tutorial, "the tutorial, scaled from 40 rows", 30
            )
            yield limit("The page's slowest panel", slowest_panel(airflow, days=365) * 1000, 300, "ms")
            yield from each_job(airflow, postgres)
        yield ratio("A small `daybook run`", *small_foreground_run(airflow), "`airflow dags test`", 2)

        (scratch / "s3").mkdir()
        with LocalAirflow(scratch / "s3", DAYBOOK_EXPORT_ROOT=f"s3://{seaweed.new_bucket()}/exports") as airflow:
            yield limit("The page's slowest panel, exports on S3", slowest_panel(airflow, days=30) * 1000, 300, "ms")


def load_all_but_the_last_session(set_time):
    import exchange_calendars

    closes = exchange_calendars.get_calendar("XNYS").closes
    before = closes[closes < datetime.now(UTC) - timedelta(hours=4)].iloc[-2].to_pydatetime() + timedelta(hours=5)
    set_time(before)
    measure(prices.daybook, before, before.date() - timedelta(days=3653))
    set_time(None)


def scheduled(airflow, dag_id, **conf):
    run = airflow.client.trigger(dag_id, conf)
    while not run.outcome():
        time.sleep(1)  # seldom, so that asking does not slow the run
    times = airflow.client.call("GET", airflow.finish(run).path)
    return (datetime.fromisoformat(times["end_date"]) - datetime.fromisoformat(times["run_after"])).total_seconds()


def small_run(airflow):
    seconds = []
    time.sleep(10)
    for number in range(6):
        (airflow.uploads / "note.txt").write_text(f"{airflow.url} {number}")
        time.sleep(random.Random(number).random())  # not in step with the scheduler's loop
        seconds.append(scheduled(airflow, "upload_file_to_S3"))
    return seconds[0], median(seconds[1:])


def small_foreground_run(airflow):
    """Our seconds and Airflow's, with no scheduler running."""
    environment = airflow.environment | {"AIRFLOW_HOME": str(airflow.home / "airflow")}
    arguments = ["upload_file_to_S3", "--conf", '{"source": "note.txt"}']

    def seconds(*command):
        (airflow.uploads / "note.txt").write_text(str(started := time.perf_counter()))
        subprocess.run([*command, *arguments], env=environment, check=True, capture_output=True)
        return time.perf_counter() - started

    turns = [(seconds(DAYBOOK, "run"), seconds(DAYBOOK.with_name("airflow"), "dags", "test")) for _ in range(3)]
    return map(median, zip(*turns, strict=True))


def slowest_panel(airflow, days):
    from daybook.sinks.exports.table import ExportTable
    from daybook.storage.store import export_store

    with patch.dict(os.environ, {"DAYBOOK_EXPORT_ROOT": str(airflow.exports)} | airflow.environment):
        store = export_store()
    rows = pa.table({"id": range(100)})
    for number in range(14):
        table = ExportTable(store, "shop", f"table_{number}")
        for day in range(days):
            table.replace(rows.to_reader(), run_id=f"run-{day}", day=date(2026, 1, 1) + timedelta(day))

    def seconds(path):
        reply = airflow.client.session.get(f"{airflow.url}/daybook/{path}")
        reply.raise_for_status()
        return reply.elapsed.total_seconds()

    paths = ("", "jobs", "exports", "exports/preview?conn_id=shop&table=table_0", "prices?years=10", "sectors")
    return max(median(seconds(path) for _ in range(5)) for path in paths)


def each_job(airflow, postgres):
    (airflow.drivers / "postgresql.jar").symlink_to(jar("postgresql"))
    for prepare in (jdbc_rows, ebay_orders, workflowmax_days, tickers, files):
        times, sizes = [], {}
        for scale in (1, 10):
            for start in (scheduled, foreground):
                for size, dag_id, conf in prepare(airflow, postgres, scale, f"{prepare.__name__}_{len(times)}"):
                    times.append(start(airflow, dag_id, **conf))
                    sizes[size] = None
        measured = "scheduled {:.1f} s and {:.1f} s; `daybook run` {:.1f} s and {:.1f} s".format(
            *times[::2], *times[1::2]
        )
        yield Row(" and ".join(sizes), measured, "no worse than linear", times[2] <= 10 * times[0])


def foreground(airflow, dag_id, **conf):
    started = time.perf_counter()
    airflow.command("run", dag_id, "--conf", json.dumps(conf)).check_returncode()
    return time.perf_counter() - started


# Each of these sets up a first run of one job, and yields its size, its DAG and its params.


def jdbc_rows(airflow, postgres, scale, name):
    database = postgres.new_database()
    create_sales(database, 50_000 * scale)
    airflow.set_connection(name, **database.jdbc)
    yield f"{50_000 * scale:,} JDBC rows", "ebay_hook", {"conn_id": name, "tables": ["sales"]}


def from_stand_in(airflow, app, conn_type, name):
    with serve(app) as url:
        extra = {"refresh_token": logins.REFRESH_TOKEN, "api_url": url}
        airflow.set_connection(
            name, conn_type=conn_type, login=logins.CLIENT_ID, password=logins.CLIENT_SECRET, extra=extra
        )
        yield {"conn_id": name}


def ebay_orders(airflow, _postgres, scale, name):
    for conf in from_stand_in(airflow, ebay.create_app(2 * scale, 500), "ebay", name):
        yield f"{1000 * scale:,} eBay orders", "ebay_hook", conf


def workflowmax_days(airflow, _postgres, scale, name):
    for conf in from_stand_in(airflow, workflowmax.create_app(days=100 * scale), "workflowmax", name):
        yield f"{100 * scale:,} WorkflowMax days", "xeroworkflowmax_hook", conf


def tickers(airflow, postgres, scale, name):
    airflow.set_connection(name, **postgres.new_database().postgres)
    conf = {"conn_id": name, "tickers": wikipedia.symbols(50 * scale)}
    yield f"{50 * scale} new tickers", "financial_data_import", conf


def files(airflow, _postgres, scale, name):
    (airflow.uploads / name).mkdir()
    for number in range(200 * scale):
        (airflow.uploads / name / f"{number}.bin").write_bytes(random.Random(number).randbytes(number * 37 % 40_000))
    yield f"{200 * scale:,} files", "upload_file_to_S3", {"source": name}
