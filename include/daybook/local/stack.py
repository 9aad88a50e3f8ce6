"""Runs Airflow and the stand-ins on loopback, for `daybook start` and `daybook demo`."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TextIO

import requests

from daybook.demo import stand_ins
from daybook.demo.server import serve
from daybook.demo.uploads import write_sample_files
from daybook.errors import PermanentError
from daybook.local import seed
from daybook.local.abandoned import fail_abandoned_runs
from daybook.local.client import AirflowClient
from daybook.local.home import Home
from daybook.local.processes import Processes, claim_port

DEMO_BUCKET = "daybook-demo"


@dataclass(frozen=True)
class Stack:
    client: AirflowClient
    processes: Processes

    def start_component(self, name: str, *options: str) -> None:
        self.processes.start(name, "-m", "daybook.local.component", name, *options)


@contextmanager
def running(home: Home, port: int) -> Iterator[Stack]:
    """Yield once the UI answers and the scheduler is up. Port 0 takes a free one."""
    logging.disable(logging.INFO)  # in this process only; the components keep their logs
    with ExitStack() as cleanup:
        lock = cleanup.enter_context(_only_instance(home))
        port = claim_port(port)
        url = f"http://127.0.0.1:{port}"
        print(f" at {url}", end="", file=lock, flush=True)
        os.environ["AIRFLOW__API__PORT"] = str(port)
        os.environ.setdefault("AIRFLOW__API__BASE_URL", url)
        os.environ["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = f"{url}/execution/"
        sections = seed.read_settings()  # a typo in the file is reported before anything starts

        app = stand_ins.create_app(stand_ins.VENDORS + (stand_ins.MARKET if home.demo else ()))
        addresses = {seed.STAND_INS_URL: cleanup.enter_context(serve(app))}
        stack = Stack(AirflowClient(url, home.password), cleanup.enter_context(Processes(home.logs)))
        if home.demo:
            addresses[seed.S3_URL] = _start_demo_services(home, stack.processes, addresses[seed.STAND_INS_URL])

        seed.migrate(home)
        stack.start_component("api-server")
        stack.start_component("dag-processor")
        # Before the scheduler, so that a run that is due finds its connection.
        seed.apply(home, sections, addresses)
        fail_abandoned_runs()
        # The log server would listen on every interface, and the UI can read these logs from disk.
        stack.start_component("scheduler", "--skip-serve-logs")
        stack.processes.wait_until(stack.client.is_healthy, "Airflow to start")
        if home.demo:
            stack.processes.wait_until(lambda: _create_bucket(addresses[seed.S3_URL]), "the S3 stand-in")
        yield stack


def _start_demo_services(home: Home, processes: Processes, stand_ins_url: str) -> str:
    """Returns the address of the S3 stand-in."""
    os.environ.update(
        DAYBOOK_YAHOO_URL=f"{stand_ins_url}/yahoo",
        DAYBOOK_CONSTITUENTS_URL=f"{stand_ins_url}/wikipedia/",
        DAYBOOK_S3_BUCKET=DEMO_BUCKET,
    )
    write_sample_files(home.folder / "uploads")
    s3_port = claim_port()
    processes.start("s3-stand-in", "-m", "moto.server", "-H", "127.0.0.1", "-p", str(s3_port))
    return f"http://127.0.0.1:{s3_port}"


def _create_bucket(s3_url: str) -> bool:
    try:
        return requests.put(f"{s3_url}/{DEMO_BUCKET}", timeout=60).ok
    except requests.ConnectionError:
        return False


@contextmanager
def _only_instance(home: Home) -> Iterator[TextIO]:
    """Yields the lock file, for a note on where to find this instance."""
    path = home.airflow / "running.lock"
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PermanentError(
                f"Daybook is already running from {home.folder}{path.read_text()}. "
                "Use it, stop it, or set DAYBOOK_HOME to another folder."
            ) from None
        lock.truncate(0)
        yield lock
