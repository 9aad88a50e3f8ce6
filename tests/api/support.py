"""What the tests of both vendors share."""

import csv
import itertools
import json
import multiprocessing
from datetime import UTC, datetime

from daybook.demo import logins
from daybook.jobs.export import export_tables
from daybook.jobs.run import Run
from daybook.sources.api import http

_run_numbers = itertools.count()


class Clock:
    def __init__(self, moment="2026-06-10T10:00:00Z"):
        self.seconds = datetime.fromisoformat(moment).timestamp()

    def __call__(self):
        return self.seconds

    def advance(self, days=0, hours=0, minutes=0):
        self.seconds += days * 86_400 + hours * 3600 + minutes * 60

    def now(self):
        return datetime.fromtimestamp(self.seconds, UTC)


class Account:
    """A running stand-in, a connection to it, and the exports made from it."""

    def __init__(self, vendor, service, faulty, url, clock, connect, root):
        self.vendor, self.conn_id = vendor, f"{vendor}_api"
        self.service, self.url, self.clock, self.root = service, url, clock, root / self.conn_id
        self.faulty, self.faults, self.requests = faulty, faulty.faults, faulty.requests
        self._connect = connect
        self.configure()

    def configure(self, conn_id=None, login=logins.CLIENT_ID, password=logins.CLIENT_SECRET, **extra):
        extra = {"refresh_token": logins.REFRESH_TOKEN, "api_url": self.url, **extra}
        self._connect(conn_id or self.conn_id, conn_type=self.vendor, login=login, password=password, extra=extra)

    def new_run(self):
        return Run(f"run-{next(_run_numbers)}", self.clock.now().date())

    def export(self, *tables, **params):
        """Returns the summary's entry for each table."""
        params = {"conn_id": self.conn_id, "format": "csv-exact", "run": self.new_run(), **params}
        return export_tables(vendor=self.vendor, tables=list(tables), **params)["details"]["tables"]

    def latest(self, table):
        return read_csv(self.root / table / "latest.csv")

    def state(self, table):
        return json.loads((self.root / table / "latest.manifest.json").read_text())["state"]

    def calls(self, part):
        return [request for request in self.requests if part in request]

    def everything_stored(self):
        return b"".join(path.read_bytes() for path in self.root.parent.rglob("*") if path.is_file())


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def processes():
    """A multiprocessing context whose processes start with the slow imports done."""
    context = multiprocessing.get_context("forkserver")
    jobs = [f"daybook.jobs.export{route}" for route in ("", "_ebay", "_workflowmax")]
    lazy = ["airflow.sdk.execution_time.supervisor", "airflow.sdk.execution_time.task_runner", "pandas"]
    context.set_forkserver_preload([*jobs, *lazy, "daybook.demo.ebay", "daybook.demo.workflowmax", "pytest"])
    return context


def retry_at_once(monkeypatch):
    monkeypatch.setattr(http, "FIRST_BACKOFF_SECONDS", 0.001)
