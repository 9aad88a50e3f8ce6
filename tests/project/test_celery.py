"""The four DAGs on CeleryExecutor: two workers that share no disk, with exports in S3."""

import base64
import csv
import io
import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from daybook.demo import stand_ins
from daybook.demo.server import serve
from daybook.demo.uploads import write_sample_files
from daybook.local import seed
from daybook.local.home import TUNING
from tests.airflows import Airflow, copy_dags
from tests.faults import Fault, Faulty
from tests.servers import ROOT, Redis, free_port, wait_for


class Cluster(Airflow):
    def __init__(self, folder, environment):
        self.folder, self.environment, self.processes = folder, environment, {}

    def start(self, name, *command):
        """Each component gets a home, a scratch folder and a copy of the files to upload, as in its own container."""
        home = self.folder / name
        write_sample_files(home / "uploads")
        own = {"AIRFLOW_HOME": home, "HOME": home, "TMPDIR": home, "DAYBOOK_UPLOAD_ROOT": home / "uploads"}
        environment = self.environment | {variable: str(path) for variable, path in own.items()}
        with (home / "output.txt").open("wb") as log:
            command = [sys.executable, "-m", "daybook.local.component", *command]
            self.processes[name] = psutil.Popen(
                command, env=environment, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        return self.processes[name]

    def kill(self, name):
        process = self.processes.pop(name)
        if process.poll() is None:
            process.suspend()
            for member in [process, *process.children(recursive=True)]:
                member.kill()
            process.wait()


@pytest.fixture
def services():
    faulty = Faulty(stand_ins.create_app(stand_ins.VENDORS + stand_ins.MARKET))
    with serve(faulty) as faulty.url:
        yield faulty


@pytest.fixture
def cluster(tmp_path, postgres, seaweed, bucket, services):
    metadata, port = postgres.new_database().url.replace("postgresql:", "postgresql+psycopg:"), free_port()
    (tmp_path / "passwords.json").write_text('{"admin": "cluster-password"}')
    with Redis() as redis, ExitStack() as cleanup:
        cluster = Cluster(
            tmp_path,
            os.environ
            | TUNING
            | {
                "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
                "AIRFLOW__CORE__DAGS_FOLDER": str(copy_dags(tmp_path / "dags")),
                "AIRFLOW__CORE__PLUGINS_FOLDER": str(ROOT / "plugins"),
                "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
                "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(tmp_path / "passwords.json"),
                "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
                "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_urlsafe(64),
                "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata,
                "AIRFLOW__CELERY__BROKER_URL": redis.url,
                "AIRFLOW__CELERY__RESULT_BACKEND": f"db+{metadata}",
                "AIRFLOW__CELERY__OPERATION_TIMEOUT": "30",
                "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
                "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False",
                "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "20",
                "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
                "DAYBOOK_EXPORT_ROOT": f"s3://{bucket}/exports",
                "DAYBOOK_S3_BUCKET": f"{bucket}/uploads",
                "DAYBOOK_YAHOO_URL": f"{services.url}/yahoo",
                "DAYBOOK_YAHOO_RATE": "0",
                "DAYBOOK_CONSTITUENTS_URL": f"{services.url}/wikipedia/",
            },
        )
        cleanup.callback(lambda: [cluster.kill(name) for name in list(cluster.processes)])
        assert cluster.start("migration", "db", "migrate").wait() == 0
        cluster.start("api-server", "api-server", "--host", "127.0.0.1", "--port", str(port))
        cluster.start("scheduler", "scheduler", "--skip-serve-logs")
        cluster.start("dag-processor", "dag-processor")
        cluster.environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = "sqlite:////nowhere/for/a/worker.db"
        for name in ("worker-a", "worker-b"):
            options = f"--skip-serve-logs --without-mingle --without-gossip --concurrency 1 --celery-hostname {name}"
            cluster.start(name, "celery", "worker", *options.split())
        cluster.connect(f"http://127.0.0.1:{port}", "cluster-password")
        yield cluster


def test_the_dags_pass_and_a_killed_worker_costs_nothing(cluster, services, database, seaweed, bucket):
    demo = seed.connections(seed.read_settings(), {seed.STAND_INS_URL: services.url})
    for conn_id, vendor in {"clean": "ebay", "killed": "ebay", "workflowmax_api": "workflowmax"}.items():
        fields = demo[f"{vendor}_demo"]
        cluster.set_connection(conn_id, **fields | {"extra": json.loads(fields["extra"])})
    cluster.set_connection("cratedb_connection", **database.postgres)
    others = [cluster.client.trigger(name) for name in ("xeroworkflowmax_hook", "financial_data_import")]
    others += [cluster.client.trigger("upload_file_to_S3"), cluster.client.trigger("ebay_hook", {"conn_id": "clean"})]
    summaries = [cluster.finish(run).summary() for run in others]
    assert database.execute("SELECT count(*) FROM doc.sp500") == [(summaries[1]["count"],)]
    assert len(seaweed.objects(bucket, "uploads/")) == 13
    assert all(list((cluster.folder / name).glob("logs/dag_id=*")) for name in ("worker-a", "worker-b"))

    stall = Fault("stall", match="/transaction")
    services.faults.append(stall)
    run = cluster.client.trigger("ebay_hook", {"conn_id": "killed"})
    wait_for(lambda: not stall.times)
    ancestors = wait_for(lambda: cluster.task_process(run)).parents()
    cluster.kill(next(name for name, process in cluster.processes.items() if process in ancestors))
    assert cluster.finish(run).task()["try_number"] == 2

    def files(conn_id):
        found = seaweed.objects(bucket, f"exports/{conn_id}/")
        return sorted(
            (key.split("/")[2], key.endswith("latest.csv"), sorted(csv.reader(io.StringIO(content.decode()))))
            for key, content in found.items()
            if key.endswith(".csv")
        )

    assert len(files("clean")) == 10
    assert files("killed") == files("clean")
    download = cluster.client.session.get(f"{cluster.url}/daybook/exports/download?conn_id=killed&table=orders")
    assert [download.content] == list(seaweed.objects(bucket, "exports/killed/orders/latest.csv").values())
