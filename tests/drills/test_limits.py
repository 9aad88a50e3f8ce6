"""Input far past a stated limit is refused by a process that could not hold it."""

import itertools
import subprocess
import sys

import pytest
from starlette.responses import StreamingResponse

from daybook.demo import logins
from daybook.demo.server import serve
from tests import servers

CAPPED = """
import resource, datetime
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))  # counts reserved memory too, hence the size
from daybook.errors import DaybookError
from daybook.jobs.export import export_tables
from daybook.jobs.prices import import_prices
from daybook.jobs.run import Run
from daybook.sources.yahoo import client
client.RETRY_PAUSE_SECONDS = 0
run = Run("capped", datetime.date(2026, 1, 1))
try:
    {call}
except DaybookError as error:
    print("refused:", error)
"""


def refusal(call):
    result = subprocess.run([sys.executable, "-c", CAPPED.format(call=call)], text=True, capture_output=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.partition("refused:")[2]


@pytest.fixture(autouse=True)
def endless(connect, monkeypatch, tmp_path, export_root):
    async def reply(scope, receive, send):
        await StreamingResponse(itertools.repeat(b" " * (1 << 20)), media_type="application/json")(scope, receive, send)

    with serve(reply) as url:
        extra = {"refresh_token": logins.REFRESH_TOKEN, "api_url": url}
        connect("ebay_api", conn_type="ebay", login=logins.CLIENT_ID, password=logins.CLIENT_SECRET, extra=extra)
        connect("cratedb_connection", conn_type="sqlite", host=str(tmp_path / "prices.db"))
        monkeypatch.setenv("DAYBOOK_YAHOO_URL", url)
        monkeypatch.setenv("DAYBOOK_CONSTITUENTS_URL", url)
        yield


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        ("export_tables(vendor='ebay', run=run)", "32 MiB"),
        ("import_prices(tickers='AAPL')", "16 MiB"),
        ("import_prices()", "8 MiB"),
        ("import_prices(tickers='AAPL,' * 50_000_000)", "1,000,000 characters"),
    ],
    ids=["a vendor's reply", "Yahoo's reply", "Wikipedia's page", "a list of tickers"],
)
def test_an_endless_input_is_refused(call, limit):
    assert limit in refusal(call)


def test_a_huge_cell_is_refused(database, connect, monkeypatch, tmp_path):
    (tmp_path / "postgresql.jar").symlink_to(servers.jar("postgresql"))
    monkeypatch.setenv("DAYBOOK_DRIVERS", str(tmp_path))
    connect("huge", **database.jdbc)
    call = "export_tables(conn_id='huge', sql=\"select repeat(repeat('x', 1000), 400000)\", run=run)"
    assert "too large" in refusal(call)
