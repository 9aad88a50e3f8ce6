"""`daybook start` reads airflow_settings.yaml as Astro does."""

import os
import subprocess
import sys

import pytest

from daybook.errors import PermanentError
from daybook.local import seed

SETTINGS = """
airflow:
  connections:
    - {conn_id: by_fields, conn_type: http, conn_host: example.com, conn_password: 1234, conn_extra: {Key: 1}}
    - {conn_id: by_uri, conn_uri: "postgres://me:secret@db:5433/shop"}
    - {conn_id: no_type, conn_host: skipped}
  variables:
    - {variable_name: region, variable_value: north}
  pools:
    - {pool_name: narrow, pool_slot: 2}
"""
CHECK = """
import pathlib, sys
from daybook.local import seed
from daybook.local.home import Home
home = Home.activate()
seed.migrate(home)
seed.apply(home, seed.read_settings(pathlib.Path(sys.argv[1])), {})
from airflow.models import Connection, Pool, Variable
from airflow.utils.session import create_session
with create_session() as session:
    found = {c.conn_id: (c.conn_type, c.host, c.port, c.password, c.extra) for c in session.query(Connection)}
assert found == {
    "by_fields": ("http", "example.com", None, "1234", '{"Key": 1}'),
    "by_uri": ("postgres", "db", 5433, "secret", None),
}, found
assert (Variable.get("region"), Pool.get_pool("narrow").slots) == ("north", 2)
"""


def test_connections_variables_and_pools_are_applied(tmp_path):
    (tmp_path / "settings.yaml").write_text(SETTINGS)
    command = [sys.executable, "-c", CHECK, tmp_path / "settings.yaml"]
    subprocess.run(command, env=os.environ | {"DAYBOOK_HOME": str(tmp_path)}, check=True)


@pytest.mark.parametrize(("text", "cause"), [("airflow:\n  a: hunter2: x", "near line 2"), ("", "needs the key")])
def test_a_broken_file_is_named_without_its_content(tmp_path, text, cause):
    (tmp_path / "settings.yaml").write_text(text)
    with pytest.raises(PermanentError, match=cause) as failure:
        seed.read_settings(tmp_path / "settings.yaml")
    assert "hunter2" not in str(failure.value)
