"""An Airflow whose every outside service is behind a relay, and the jobs to drill on it."""

import csv
import hashlib
import io
import json
import random
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from daybook.demo import logins, stand_ins
from daybook.demo.server import serve
from daybook.local import seed
from tests import servers
from tests.airflows import LocalAirflow, connection_variables
from tests.drills.relay import Relay
from tests.jdbc.sales import create_sales

SECRETS = (servers.Postgres.password, servers.Seaweed.secret, logins.CLIENT_SECRET, logins.REFRESH_TOKEN)
# A task reads its DAG file afresh, so this gives each trial settings and connections of its own.
TRIAL_SETTINGS = "\nimport json, os, pathlib\nos.environ.update(json.loads(pathlib.Path({path!r}).read_text()))\n"
# Enough retries to outlast a server's restart, and a timeout to end a stalled database, which nothing else bounds.
TASK_ARGS = (
    "retries=8, retry_delay=1, max_retry_delay=4, execution_timeout=__import__('datetime').timedelta(seconds=75)"
)


@dataclass(frozen=True)
class Job:
    name: str
    dag_id: str
    services: tuple  # those it talks to


JOBS = (
    Job("ebay", "ebay_hook", ("http", "s3")),
    Job("workflowmax", "xeroworkflowmax_hook", ("http", "s3")),
    Job("jdbc", "ebay_hook", ("database", "s3")),
    Job("prices", "financial_data_import", ("http", "database")),
    Job("upload", "upload_file_to_S3", ("s3",)),
)


class World(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def __enter__(self):
        with ExitStack() as stack:
            self.servers = {
                "database": stack.enter_context(servers.Postgres()),
                "s3": stack.enter_context(servers.Seaweed()),
            }
            url = stack.enter_context(serve(stand_ins.create_app(stand_ins.VENDORS + stand_ins.MARKET)))
            ports = {name: server.port for name, server in self.servers.items()} | {"http": int(url.split(":")[2])}
            self.relays = {name: stack.enter_context(closing(Relay(port))) for name, port in ports.items()}
            self.bucket = self.servers["s3"].new_bucket()
            self.source = self.servers["database"].new_database()
            create_sales(self.source, 40_000)
            self.airflow = LocalAirflow(self.folder)
            self._prepare_files()
            stack.enter_context(self.airflow)
            self.airflow.await_dags(*{f"{job.dag_id}_twin" for job in JOBS})
            self.push(stack.pop_all())
        return self

    def _prepare_files(self):
        (self.folder / "trial.json").write_text("{}")
        for path in list(self.airflow.dags.glob("*.py")):
            source = path.read_text().replace("retry_delay=1, max_retry_delay=2", TASK_ARGS)
            source += TRIAL_SETTINGS.format(path=str(self.folder / "trial.json"))
            path.write_text(source)
            # A DAG allows one active run, so it takes a second DAG to have two at once.
            [dag_id] = {job.dag_id for job in JOBS if f"def {job.dag_id}(" in source}
            path.with_stem(f"{path.stem}_twin").write_text(source.replace("@dag(", f'@dag(dag_id="{dag_id}_twin",'))
        (self.airflow.drivers / "postgresql.jar").symlink_to(servers.jar("postgresql"))
        content = random.Random(0)
        for number in range(120):
            (self.airflow.uploads / f"file {number}.bin").write_bytes(content.randbytes(content.randrange(20_000)))
        (self.airflow.uploads / "large.bin").write_bytes(content.randbytes(70 << 20))

    def target(self, job, name, disk=None):
        """Point the next run at a new, empty place: on the servers, or else in the folder `disk`."""
        relayed = {service: f"http://127.0.0.1:{relay.port}" for service, relay in self.relays.items()}
        port = self.relays["database"].port
        database = self.servers["database"].new_database() if job.name == "prices" and not disk else None
        demo = seed.connections(seed.read_settings(), {seed.STAND_INS_URL: relayed["http"]})
        s3 = self.servers["s3"].aws
        connections = {
            "s3_storage": s3 | {"extra": s3["extra"] | {"endpoint_url": relayed["s3"]}},
            "workflowmax_api": demo["workflowmax_demo"],
            "ebay_api": {"conn_type": "ebay"} if job.name == "jdbc" else demo["ebay_demo"],
            "ebay_jdbc": self.source.jdbc | {"host": f"jdbc:postgresql://127.0.0.1:{port}/{self.source.name}"},
            "cratedb_connection": (
                database.postgres | {"port": port} if database else {"conn_type": "sqlite", "host": f"{disk}/prices.db"}
            ),
        }
        settings = {
            "DAYBOOK_EXPORT_ROOT": str(disk or f"s3://{self.bucket}/{name}"),
            "DAYBOOK_S3_BUCKET": f"{self.bucket}/{name}",
            "DAYBOOK_YAHOO_URL": f"{relayed['http']}/yahoo",
            "DAYBOOK_CONSTITUENTS_URL": f"{relayed['http']}/wikipedia/",
        }
        (self.folder / "next.json").write_text(json.dumps(settings | connection_variables(**connections)))
        (self.folder / "next.json").replace(self.folder / "trial.json")
        return Target(self, job, name, disk, database)


@dataclass(frozen=True)
class Target:
    world: World
    job: Job
    name: str
    disk: Path | None
    database: object

    def trigger(self, twin=False):
        conf = {"jdbc": {"tables": ["sales"]}, "prices": {"start": "2024-01-01", "end": "2025-12-31"}}
        return self.world.airflow.client.trigger(self.job.dag_id + "_twin" * twin, conf.get(self.job.name))

    def files(self):
        if self.disk:
            paths = [path for path in self.disk.rglob("*") if path.is_file()]
            return {path.relative_to(self.disk).as_posix(): path.read_bytes() for path in paths}
        found = self.world.servers["s3"].objects(self.world.bucket, f"{self.name}/")
        return {key.partition("/")[2]: content for key, content in found.items()}

    def data(self, runs=1):
        """What the job has stored, in a form that compares equal between runs."""
        if self.job.name == "prices":
            columns = (
                "ticker, substr(CAST(closing_date AS TEXT), 1, 10), adjusted_close, close, volume, dividend, split"
            )
            if self.database:
                return sorted(self.database.execute(f"SELECT {columns} FROM doc.sp500"))
            with closing(sqlite3.connect(self.disk / "prices.db")) as database:
                return sorted(database.execute(f"SELECT {columns} FROM sp500"))
        files = self.files()
        if self.job.name == "upload":
            return {key: hashlib.sha256(content).hexdigest() for key, content in files.items()}
        manifests = {key: content for key, content in files.items() if key.endswith(".manifest.json")}
        for content in manifests.values():
            manifest = json.loads(content)
            assert hashlib.sha256(files[manifest["file"]]).hexdigest() == manifest["sha256"], manifest["file"]
            assert not any(secret.encode() in content for secret in SECRETS)
        tables = {key: sorted(csv.reader(io.StringIO(files[key].decode()))) for key in files if key.endswith(".csv")}
        latest = {key: rows for key, rows in tables.items() if key.endswith("/latest.csv")}
        assert len(tables) == len(manifests) == len(latest) * (1 + runs), "a dated file is missing or doubled"
        if runs == 1:
            assert all(rows == latest["/".join([*key.split("/")[:2], "latest.csv"])] for key, rows in tables.items())
        return latest
