"""A running Airflow to test against, started as a user starts it."""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil

from daybook.dagkit.inventory import JOBS
from daybook.local.client import AirflowClient
from tests.servers import ROOT, free_port, wait_for

DAYBOOK = Path(sys.executable).with_name("daybook")


def connection_variables(**connections):
    return {f"AIRFLOW_CONN_{conn_id.upper()}": json.dumps(fields) for conn_id, fields in connections.items()}


def copy_dags(folder):
    """The shipped DAG files, edited as a user would edit them, so that retries wait a second and not minutes."""
    shutil.copytree(ROOT / "dags", folder, ignore=shutil.ignore_patterns("__pycache__"))
    for path in folder.glob("*.py"):
        path.write_text(path.read_text().replace("dag_defaults()", "dag_defaults(retry_delay=1, max_retry_delay=2)"))
    return folder


class Airflow:
    """What tests do with any running Airflow."""

    def connect(self, url, password):
        self.url, self.password = url, password
        self.client = AirflowClient(url, password)
        wait_for(self.client.is_healthy, 240)
        self.client.log_in()
        self.await_dags(*JOBS)

    def await_dags(self, *dag_ids):
        wait_for(lambda: self.client.dag_ids() >= set(dag_ids), 120)
        for dag_id in dag_ids:
            self.client.call("PATCH", f"dags/{dag_id}", {"is_paused": False})

    def add_dag(self, dag_id, source):
        (self.dags / f"{dag_id}.py").write_text(source)
        self.await_dags(dag_id)

    def set_connection(self, conn_id, **fields):
        if "extra" in fields:
            fields["extra"] = json.dumps(fields["extra"])
        self.client.session.delete(f"{self.url}/api/v2/connections/{conn_id}")
        self.client.call("POST", "connections", {"connection_id": conn_id, **fields})

    def run(self, dag_id, expect="success", **conf):
        return self.finish(self.client.trigger(dag_id, conf), expect)

    def finish(self, run, expect="success"):
        outcome = wait_for(run.outcome, 300)
        assert outcome == expect, run.task()["state_reason"] or self.log(run)
        return run

    def log(self, run):
        task = run.task()
        reply = self.client.call("GET", f"{run.path}/taskInstances/{task['task_id']}/logs/{task['try_number']}")
        return json.dumps(reply["content"], ensure_ascii=False)

    def task_process(self, run):
        """The process that runs the task's code, or None while there is none."""
        tasks = self.client.call("GET", f"{run.path}/taskInstances")["task_instances"]
        if tasks and tasks[0]["state"] == "running" and tasks[0]["pid"]:
            try:
                return psutil.Process(tasks[0]["pid"])
            except psutil.NoSuchProcess:
                pass
        return None


class LocalAirflow(Airflow):
    """`daybook start` on a free port, with a copy of the DAG files. A context manager."""

    def __init__(self, folder, **environment):
        self.folder = folder
        self.home, self.exports = folder / "home", folder / "home/exports"
        self.uploads, self.drivers = folder / "uploads", folder / "drivers"
        self.dags = copy_dags(folder / "dags")
        self.uploads.mkdir()
        self.drivers.mkdir()
        self.environment = {
            **os.environ,
            "DAYBOOK_HOME": str(self.home),
            "DAYBOOK_UPLOAD_ROOT": str(self.uploads),
            "DAYBOOK_DRIVERS": str(self.drivers),
            "DAYBOOK_YAHOO_RATE": "0",
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags),
            "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False",
            **environment,
        }

    def __enter__(self):
        output = self.folder / "output.txt"
        with output.open("wb") as file:
            command = [DAYBOOK, "start", "--port", str(free_port())]
            self.process = psutil.Popen(command, env=self.environment, stdout=file, stderr=file)
        try:
            wait_for(lambda: "Ctrl-C" in output.read_text() or self.process.poll() is not None, 300)
            banner = re.search(r"Airflow is at (\S+).*Password: (\S+)", output.read_text(), re.DOTALL)
            assert banner, output.read_text()
            self.connect(*banner.groups())
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self, signum=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(signum)
        return self.process.wait(60)

    def texts(self):
        """Everything that Airflow keeps where a secret must not be: logs and XComs."""
        yield from (path.read_text(errors="replace") for path in (self.home / "airflow/logs").rglob("*.log"))
        with closing(sqlite3.connect(self.home / "airflow/airflow.db", timeout=60)) as database:
            for query in ("SELECT * FROM xcom_v2", "SELECT retry_reason FROM task_instance"):
                yield from map(str, database.execute(query))

    def command(self, *arguments, **environment):
        environment = {**self.environment, **environment}
        return subprocess.run([DAYBOOK, *arguments], env=environment, text=True, capture_output=True, check=False)
