"""Prices, from the Yahoo stand-in into PostgreSQL.

The stand-in runs in a process of its own, answers after 50 ms, and lists 503 members. Nothing is paced unless the case
says so. Each contender starts in a new interpreter with no cache, and its imports are not timed.

- Ten years: `import_prices` against `yf.download` followed by a dlt merge of the same ten columns from Arrow, each into
  an empty database. The peer is measured with yfinance's default threads and with as many as Daybook uses, and dlt
  loads through CSV and COPY, its fastest route. The two tables are then compared. yfinance's threads sometimes lose a
  ticker to a lock on its cache, so the peer gets three tries, and only the complete one is timed.
- A routine day: the market moves on by one session. Requests are counted at the stand-in, the cookie and crumb
  included. A ticker that went ex-dividend or split that day costs a second request.
- Nothing changed: the same run again. Written rows are counted by PostgreSQL's row versions, not by the job.
- The default pace: the day after, with DAYBOOK_YAHOO_RATE unset, for 80 tickers. The time is scaled to the requests of
  the whole routine day.
"""

import json
import logging
import multiprocessing
import os
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from tenacity import retry, retry_if_exception_type, stop_after_attempt

from bench.harness import Row, limit, measure, ratio, versioned

MEMBERS = 503
LATENCY = 0.05
TEN_YEARS = (date(2016, 3, 10), date(2026, 3, 9))
COLUMNS = ("adjusted_close", "open", "high", "low", "close", "volume", "dividend", "split")
OUR_IMPORTS = ("daybook.jobs.prices", "airflow.providers.postgres.hooks.postgres")
PEER_IMPORTS = ("yfinance", "dlt", "pyarrow", "psycopg2")


def run(scratch: Path):
    from daybook.demo.wikipedia import symbols
    from daybook.jobs.prices_load import THREADS
    from daybook.sources.yahoo.client import DEFAULT_RATE
    from tests.servers import Postgres

    with Postgres() as postgres, stand_ins() as set_time:
        database = postgres.new_database()
        os.environ.update(AIRFLOW_CONN_CRATEDB_CONNECTION=json.dumps(database.postgres), DAYBOOK_YAHOO_RATE="0")
        now = datetime.combine(TEN_YEARS[1], datetime.max.time(), UTC)
        set_time(now)
        ours = measure(daybook, now, *TEN_YEARS, imports=OUR_IMPORTS)
        case = f"Prices: ten years of {MEMBERS} tickers, {ours.result:,} rows"
        for threads, setting in ((True, "default threads"), (THREADS, f"{THREADS} threads")):
            peer = complete_peer_run(postgres, scratch, symbols(MEMBERS), threads, totals(database))
            name = f"{versioned('yfinance')} with {setting}, then {versioned('dlt')}"
            yield ratio(case, ours.seconds, peer.seconds, name, at_least=2)
        yield limit("Prices: ten years, peak memory", ours.peak_mib, 500, "MiB")

        now += timedelta(days=1)
        set_time(now)
        day = measure(daybook, now, imports=OUR_IMPORTS)
        case = f"Prices: requests on a routine day with no cache ({day.seconds:.1f} s, {day.result:,} rows)"
        requests = set_time(now)
        yield limit(case, requests, 520, "requests")

        versions = "SELECT max(xmin::text::bigint) FROM doc.sp500"
        ((before,),) = database.execute(versions)
        measure(daybook, now, imports=OUR_IMPORTS)
        ((written,),) = database.execute("SELECT count(*) FROM doc.sp500 WHERE xmin::text::bigint > %s", [before])
        yield limit("Prices: rows written when nothing changed", written, 0, "rows")

        now += timedelta(days=1)
        set_time(now)
        del os.environ["DAYBOOK_YAHOO_RATE"]
        paced = measure(daybook, now, None, None, symbols(80), imports=OUR_IMPORTS)
        rate = set_time(now) / paced.seconds
        case = "Prices: a routine day at the default pace, scaled from 80 tickers"
        target = f"at most {DEFAULT_RATE:g} requests a second"
        yield Row(case, f"{requests / rate:.0f} s, {rate:.2f} requests a second", target, rate <= DEFAULT_RATE)


@retry(retry=retry_if_exception_type(AssertionError), stop=stop_after_attempt(3), reraise=True)
def complete_peer_run(postgres, scratch, tickers, threads, our_totals):
    theirs = postgres.new_database()
    peer = measure(download_and_merge, tickers, threads, theirs.url, scratch / theirs.name, imports=PEER_IMPORTS)
    if totals(theirs) != our_totals:
        raise AssertionError(f"The tables differ: {totals(theirs)} against our {our_totals}")
    return peer


def totals(database):
    sums = ", ".join(f"round(sum({column}::numeric))" for column in COLUMNS)
    return database.execute(f"SELECT count(*), min(closing_date)::date, max(closing_date)::date, {sums} FROM doc.sp500")


def daybook(now, start=None, end=None, tickers=None):
    from daybook.jobs.prices import import_prices

    logging.disable(logging.INFO)
    return import_prices(tickers=tickers, start=start, end=end, now=now)["count"]


def download_and_merge(tickers, threads, url, folder):
    import dlt
    import pyarrow as pa
    import yfinance

    yfinance.set_tz_cache_location(str(folder / "yfinance"))
    wide = yfinance.download(
        tickers,
        start=TEN_YEARS[0],
        end=TEN_YEARS[1] + timedelta(days=1),
        auto_adjust=False,
        actions=True,
        threads=threads,
        progress=False,
        session=stand_in_session(),
    )
    names = ("Adj Close", "Open", "High", "Low", "Close", "Volume", "Dividends", "Stock Splits")
    rows = wide.stack(level="Ticker")[list(names)].set_axis(COLUMNS, axis="columns").dropna(subset="adjusted_close")
    table = pa.Table.from_pandas(rows.rename_axis(["closing_date", "ticker"]).reset_index(), preserve_index=False)
    pipeline = dlt.pipeline("prices", str(folder), destination=dlt.destinations.postgres(url), dataset_name="doc")
    key = ("closing_date", "ticker")
    pipeline.run(table, table_name="sp500", write_disposition="merge", primary_key=key, loader_file_format="csv")


def stand_in_session():
    """A session that takes plain yfinance to DAYBOOK_YAHOO_URL, whichever host it asks for."""
    from http.cookiejar import Cookie

    from curl_cffi.requests import Session

    stand_in = urlsplit(os.environ["DAYBOOK_YAHOO_URL"])

    class Redirected(Session):
        def request(self, method, url, *args, **options):
            address = urlsplit(url)._replace(scheme=stand_in.scheme, netloc=stand_in.netloc)
            return super().request(method, address.geturl(), *args, **options)

    session = Redirected(impersonate="chrome", http_version="v2tls")
    # Without Yahoo's cookie, which a stand-in cannot set, yfinance would ask for one before each request.
    where = (None, False, ".yahoo.com", True, True, "/", True)
    session.cookies.jar.set_cookie(Cookie(0, "A3", "stand-in", *where, False, 2**32, False, None, None, {}))
    return session


@contextmanager
def stand_ins():
    """Yields a function that sets the market's time, and returns the requests made since it was last called."""
    context = multiprocessing.get_context("spawn")
    pipe, other_end = context.Pipe()
    process = context.Process(target=serve_stand_ins, args=(other_end,))
    process.start()
    other_end.close()

    def set_time(now):
        pipe.send(now)
        return pipe.recv()

    try:
        os.environ.update(pipe.recv())
        yield set_time
    finally:
        process.kill()
        process.join()


def serve_stand_ins(pipe):
    from daybook.demo import wikipedia, yahoo
    from daybook.demo.server import serve
    from daybook.demo.yahoo_market import Market
    from tests.faults import Faulty

    market = Market()
    prices = Faulty(yahoo.create_app(market=market), LATENCY)
    with serve(prices) as yahoo_url, serve(Faulty(wikipedia.create_app(MEMBERS), LATENCY)) as wikipedia_url:
        pipe.send({"DAYBOOK_YAHOO_URL": yahoo_url, "DAYBOOK_CONSTITUENTS_URL": f"{wikipedia_url}/"})
        while True:
            market.now = pipe.recv()
            market.chart("WARM-UP", 0, 0)  # builds the calendar before any clock starts
            pipe.send(len(prices.requests))
            prices.requests.clear()
