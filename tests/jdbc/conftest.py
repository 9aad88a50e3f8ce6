import faulthandler
import json
import os
import sqlite3
import subprocess
import sys
import uuid
import zipfile
from contextlib import closing
from datetime import date
from pathlib import Path

import jpype
import pytest

from daybook.jobs.export import export_tables
from daybook.jobs.run import Run
from daybook.sources.jdbc import fetch, jvm
from tests import servers

RUN = Run("run", date(2026, 3, 1))
SAAS_CLASSES = {"ebay": "EbayDriver", "xeroworkflowmax": "XeroWorkflowMaxDriver"}

# What a task's process does, with a SIGTERM handler and a timeout like Airflow's own.
TASK = """
import json, signal, sys
from datetime import date
from airflow.sdk.exceptions import AirflowTaskTimeout
from airflow.sdk.execution_time.timeout import timeout
from daybook.errors import DaybookError
from daybook.jobs.export import export_tables
from daybook.jobs.run import Run

signal.signal(signal.SIGTERM, lambda *_: print("on_kill"))
exec(sys.argv[1])
try:
    with timeout(600):
        for params in json.loads(sys.argv[2]):
            print(export_tables(run=Run("run", date(2026, 3, 1)), **params)["headline"])
except (DaybookError, AirflowTaskTimeout) as error:
    print(type(error).__name__, error)
    import traceback; traceback.print_exc()
    sys.exit(3)
"""


@pytest.fixture(scope="session")
def jars(tmp_path_factory):
    """A drivers folder with three real drivers, and stand-ins under the names of CData's two."""
    folder, build = tmp_path_factory.mktemp("drivers"), tmp_path_factory.mktemp("build")
    for name in servers.JARS:
        (folder / f"{name}.jar").symlink_to(servers.jar(name))
    template = Path(__file__).with_name("SaasDriver.java").read_text()
    for vendor, name in SAAS_CLASSES.items():
        source = template.replace("SaasDriver", name).replace("VENDOR", vendor)
        (build / f"{name}.java").write_text(f"package cdata.jdbc.{vendor};\n{source}")
    compiler = ["java", "-XX:TieredStopAtLevel=1", "-m", "jdk.compiler/com.sun.tools.javac.Main"]
    subprocess.run([*compiler, "-cp", servers.jar("h2"), "-d", build, *build.glob("*.java")], check=True)
    for vendor in SAAS_CLASSES:
        with zipfile.ZipFile(folder / f"cdata.jdbc.{vendor}.jar", "w") as jar:
            for file in build.glob(f"cdata/jdbc/{vendor}/*.class"):
                jar.write(file, file.relative_to(build))
    (folder / "cdata.jdbc.ebay.lic").touch()
    return folder


@pytest.fixture
def drivers(jars, export_root, monkeypatch):
    monkeypatch.setenv("DAYBOOK_DRIVERS", str(jars))
    if not jpype.isJVMStarted():
        faulthandler.disable()  # Java handles SIGSEGV itself, and pytest would remove that handler at the end
        jvm.start(sorted(jars.glob("*.jar")))
    return jars


@pytest.fixture
def export(drivers):
    """Export from the connection `db`, and return the first `latest` file."""
    return lambda **params: Path(export_tables(**{"conn_id": "db", "run": RUN, **params})["locations"][0])


@pytest.fixture
def start_task(drivers):
    """Run exports in a process of their own. `before` is Python to run first."""
    started = []

    def start(*exports, before="", **environment):
        command = [sys.executable, "-c", TASK, before, json.dumps(exports)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(subprocess.Popen(command, env={**os.environ, **environment}, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def shared_database(postgres):
    return postgres.new_database()


@pytest.fixture
def database(shared_database):
    """Emptied for each test, which is quicker than making a new one."""
    shared_database.execute("DROP SCHEMA IF EXISTS public, x, y CASCADE; CREATE SCHEMA public")
    return shared_database


@pytest.fixture
def pg(database, connect):
    """Makes `db` a PostgreSQL database, and returns a way to run SQL in it. So do `h2` and `sqlite`."""
    connect("db", **database.jdbc)
    return database.execute


@pytest.fixture
def h2(drivers, connect):
    url = f"jdbc:h2:mem:{uuid.uuid4().hex}"
    connect("db", conn_type="jdbc", host=url)
    with closing(jpype.JClass("java.sql.DriverManager").getConnection(url)) as connection:
        yield connection.createStatement().execute


@pytest.fixture
def sqlite(tmp_path, connect):
    connect("db", conn_type="jdbc", host=f"jdbc:sqlite:{tmp_path}/data.db")
    with closing(sqlite3.connect(tmp_path / "data.db")) as connection:
        connection.execute("VACUUM")
        yield connection.executescript


@pytest.fixture
def read_by(monkeypatch):
    """Choose how rows are read: "copy" (as PostgreSQL is by default), "arrow" or "cells"."""

    def choose(way):
        if way != "copy":
            monkeypatch.setattr("daybook.sources.jdbc.postgres.describe", lambda *_: None)
            monkeypatch.setattr(fetch, "MIN_CELLS_FOR_ARROW", 0 if way == "arrow" else float("inf"))

    return choose
