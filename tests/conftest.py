import atexit
import json
import os
import shutil
import tempfile
from importlib.util import find_spec

import pytest

from tests.isolation import isolate

_airflow_home = tempfile.mkdtemp(prefix="daybook-airflow-")
atexit.register(shutil.rmtree, _airflow_home, ignore_errors=True)
isolate(_airflow_home)

from tests import servers  # noqa: E402


def pytest_ignore_collect(collection_path):
    """`astro dev pytest` runs in the image, which has none of the test tools. The DAGs' rules need none."""
    if collection_path.is_file() and not find_spec("hypothesis"):
        return collection_path.name != "test_dags.py"
    return None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing program skips the test, except in CI, where it stays a failure."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(servers.MissingProgramError) and not os.environ.get("CI"):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"Skipped: {call.excinfo.value}")
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share servers, so they go to one worker. The slowest start first."""
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(item.path.stem if folder == "project" else folder))
    items.sort(key=lambda item: item.path.parent.name not in ("scheduler", "project", "drills"))


@pytest.fixture
def connect(monkeypatch):
    """Define an Airflow connection for this test: connect("id", conn_type=..., host=..., extra={...})."""
    return lambda conn_id, **fields: monkeypatch.setenv(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps(fields))


@pytest.fixture
def export_root(tmp_path, monkeypatch):
    monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", str(tmp_path / "exports"))
    return tmp_path / "exports"


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture(scope="session")
def seaweed():
    with servers.Seaweed() as server:
        yield server


@pytest.fixture
def bucket(seaweed, connect):
    """A new, empty bucket, with `s3_storage` pointing at its server."""
    connect("s3_storage", **seaweed.aws)
    return seaweed.new_bucket()


@pytest.fixture(scope="session")
def recordings():
    """Real Wikipedia pages and Yahoo replies. Their licences keep them out of this repository."""
    folder = servers.ROOT.parent / "shared/recordings"
    if not folder.is_dir():
        pytest.skip("the recorded replies are not beside this checkout, in ../shared/recordings")
    return folder
