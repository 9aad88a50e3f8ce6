"""Real servers on free loopback ports, for the tests, drills and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import boto3
import psycopg
from botocore.config import Config

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"


class MissingProgramError(Exception):
    """A program that a test needs is not installed. The message says what to install."""


def program(name, install):
    folders = [TOOLS / "conda/bin", os.environ["PATH"], *sorted(Path("/usr/lib/postgresql").glob("*/bin"))]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        raise MissingProgramError(f"{name} is missing: install {install}")
    return found


JARS = {"postgresql": "libpostgresql-jdbc-java", "h2": "libh2-java", "sqlite-jdbc": "libxerial-sqlite-jdbc-java"}


def jar(name):
    program("java", "Debian's default-jre-headless")
    for folder in (Path("/usr/share/java"), TOOLS / "debs/usr/share/java"):
        if (folder / f"{name}.jar").exists():
            return folder / f"{name}.jar"
    raise MissingProgramError(f"{name}.jar is missing: install Debian's {JARS[name]}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=90, ignore=()):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := condition():
                return result
        except ignore:
            if time.monotonic() > deadline:
                raise
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was not met within {seconds} s")
        time.sleep(0.1)


class Server:
    """A context manager. `stop` and `start` in between keep the data and the port."""

    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="daybook-server-"))
        self.port = free_port()
        self.prepare()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def spawn(self, command, **options):
        with (self.folder / "server.log").open("ab") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **options)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Postgres(Server):
    user, password = "daybook", "pg-secret-7f3a"
    stop_signal = signal.SIGQUIT  # immediate shutdown, which also ends the backends

    def prepare(self):
        self.bin = Path(program("initdb", "Debian's or conda-forge's postgresql")).resolve().parent
        self.account = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        (self.folder / "password").write_text(self.password)
        if self.account:
            shutil.chown(self.folder, self.account)
        options = f"-D data -U {self.user} --pwfile=password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [self.bin / "initdb", *options.split()], cwd=self.folder, user=self.account, check=True, capture_output=True
        )

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off -c max_connections=200"
        self.spawn([self.bin / "postgres", *options.split()], user=self.account)
        wait_for(lambda: psycopg.connect(self.url("postgres")), ignore=psycopg.OperationalError).close()

    def url(self, database):
        return f"postgresql://{self.user}:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return Database(self, name)


class Database:
    def __init__(self, server, name):
        self.server, self.name, self.url = server, name, server.url(name)
        login = {"login": server.user, "password": server.password}
        # Fields of an Airflow connection to this database, for each route.
        self.postgres = {"conn_type": "postgres", "host": "127.0.0.1", "port": server.port, "schema": name, **login}
        self.jdbc = {"conn_type": "jdbc", "host": f"jdbc:postgresql://127.0.0.1:{server.port}/{name}", **login}

    def execute(self, sql, params=None):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql, params)
            return cursor.fetchall() if cursor.description else None


class Seaweed(Server):
    key, secret = "daybook-test", "s3-secret-91c4"

    def prepare(self):
        self.weed = program("weed", "conda-forge's seaweedfs")
        self.endpoint = f"http://127.0.0.1:{self.port}"
        parts = ("master", "volume", "filer")
        self.ports = [f"-{part}.port{grpc}={free_port()}" for part in parts for grpc in ("", ".grpc")]
        self.ports += [f"-s3.port={self.port}", f"-s3.port.grpc={free_port()}"]
        self.aws = {
            "conn_type": "aws",
            "login": self.key,
            "password": self.secret,
            "extra": {"endpoint_url": self.endpoint, "region_name": "us-east-1"},
        }
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            aws_access_key_id=self.key,
            aws_secret_access_key=self.secret,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}),
        )

    def start(self):
        # Not `weed mini`: its admin server listens on every interface, whatever -ip.bind says.
        options = (
            "server -s3 -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.peers=none "
            "-master.electionTimeout=1s -master.volumeSizeLimitMB=1024 -volume.max=2000 -s3.port.iceberg=0"
        )
        keys = {"AWS_ACCESS_KEY_ID": self.key, "AWS_SECRET_ACCESS_KEY": self.secret}
        self.spawn([self.weed, *options.split(), *self.ports], env={**os.environ, **keys})
        bucket = wait_for(self.new_bucket, ignore=Exception)
        wait_for(lambda: self.client.put_object(Bucket=bucket, Key="ready", Body=b"1"), ignore=Exception)

    def new_bucket(self):
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def objects(self, bucket, prefix=""):
        """Each object's content, by key."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
        return {key: self.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


class Redis(Server):
    def start(self):
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.spawn([program("redis-server", "Debian's redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)])
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)), ignore=OSError).close()
