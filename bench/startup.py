"""What users wait for before any data moves.

- Parsing: each DAG file, in a fresh interpreter that has imported `airflow.sdk` and built one empty TaskFlow DAG.
- `daybook --help`: the middle of five runs.
- Start: from the command, with an empty state folder, until the UI answers and the scheduler is healthy.
- `daybook demo`: the whole command, with an empty state folder.
"""

import os
import runpy
import signal
import socket
import subprocess
import time
from statistics import median

import psutil

from bench.harness import limit, measure, ratio, versioned
from daybook.local.client import AirflowClient
from tests.airflows import DAYBOOK
from tests.servers import ROOT, free_port, wait_for

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def run(scratch):
    slowest = max(median(measure(parse, path).result for _ in range(3)) for path in ROOT.glob("dags/*.py"))
    yield limit("Parsing the slowest DAG file", slowest * 1000, 100, "ms")
    yield limit("`daybook --help`", median(timed("--help") for _ in range(5)), 0.3, "s")

    port = free_port()
    ours = until_usable([DAYBOOK, "start", "--port", str(port)], port, DAYBOOK_HOME=str(scratch / "start"))
    # Its log servers would listen on every interface. With their port taken they give up, which only saves it time.
    with socket.create_server(("127.0.0.1", 0)) as taken:
        log_port = str(taken.getsockname()[1])
        peer = until_usable(
            [DAYBOOK.with_name("airflow"), "standalone"],
            port,
            AIRFLOW__API__HOST="127.0.0.1",
            AIRFLOW__API__PORT=str(port),
            AIRFLOW__CORE__DAGS_FOLDER=str(ROOT / "dags"),
            AIRFLOW__LOGGING__WORKER_LOG_SERVER_PORT=log_port,
            AIRFLOW__LOGGING__TRIGGER_LOG_SERVER_PORT=log_port,
            PATH=f"{DAYBOOK.parent}{os.pathsep}{os.environ['PATH']}",
        )
    yield ratio("`daybook start` to a usable UI", ours, peer, f"{versioned('apache-airflow')} standalone", 1)
    yield limit("`daybook demo`", timed("demo", DAYBOOK_HOME=str(scratch / "demo")), 60, "s")


def parse(path):
    from airflow.sdk import dag, task

    dag(dag_id="empty", schedule=None)(lambda: task(task_id="nothing")(lambda: None)())()
    started = time.perf_counter()
    runpy.run_path(str(path))
    return time.perf_counter() - started


def timed(*arguments, **environment):
    started = time.perf_counter()
    subprocess.run([DAYBOOK, *arguments], env=os.environ | environment, check=True, **QUIET)
    return time.perf_counter() - started


def until_usable(command, port, **environment):
    started = time.perf_counter()
    process = psutil.Popen(command, env=os.environ | environment, **QUIET)
    try:
        wait_for(AirflowClient(f"http://127.0.0.1:{port}", "").is_healthy, 200)
        return time.perf_counter() - started
    finally:
        family = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        for survivor in psutil.wait_procs([process, *family], timeout=20)[1]:
            survivor.kill()
