"""The `daybook` command in a checkout with no settings, whose state is in its own `.daybook/`."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from daybook.demo import yahoo
from daybook.demo.server import serve
from tests.airflows import connection_variables
from tests.manual import python_examples
from tests.scheduler.test_red_runs import DAG
from tests.servers import ROOT, jar


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    for name in ("dags", "plugins", "setup", "include/daybook"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "airflow_settings.yaml", folder)
    return folder


def daybook(checkout, *arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "DAYBOOK_HOME"))}
    return subprocess.run(
        [sys.executable, "-c", "from daybook.local.cli import main; main()", *arguments],
        env=inherited | {"PYTHONPATH": str(checkout / "include")} | environment,
        cwd=checkout.parent,
        input="",
        text=True,
        capture_output=True,
    )


def test_a_run_finds_its_stand_in_and_its_state_survives_a_move(checkout):
    (checkout / ".env").write_text("DAYBOOK_EXPORT_ROOT=my exports\n")
    run = daybook(checkout, "run", "ebay_hook", "--conf", '{"conn_id": "EBAY_DEMO", "header": "False"}')
    assert run.returncode == 0, run.stdout + run.stderr
    assert "orders: wrote" in run.stderr
    assert b"order_id" not in (checkout / "my exports/ebay_demo/orders/latest.csv").read_bytes()

    with closing(sqlite3.connect(checkout / ".daybook/airflow/airflow.db")) as database, database:
        as_first_released = str(checkout / ".daybook/prices.db")
        database.execute("UPDATE connection SET host = ? WHERE conn_id = 'cratedb_connection'", [as_first_released])
    with serve(yahoo.create_app()) as url:
        prices = ("run", "financial_data_import", "--conf", '{"tickers": "AAA"}')
        assert "Wrote 1,2" in daybook(checkout, *prices, DAYBOOK_YAHOO_URL=url).stdout
        moved = checkout.rename(checkout.with_name("moved"))
        assert "Wrote 0 price rows" in daybook(moved, *prices, DAYBOOK_YAHOO_URL=url).stdout
    assert not checkout.exists()


def test_a_mistake_ends_in_one_line(checkout):
    run = daybook(checkout, "run", "ebay_hook", "--conf", '{"conn_id": "absent"}')
    [line] = (run.stdout + run.stderr).splitlines()
    assert line.startswith("ebay_hook failed: There is no connection 'absent'.")
    assert "does not allow the id" in daybook(checkout, "connect", "ebay", "--conn-id", "Shop Two").stderr
    doctor = daybook(checkout, "doctor", "--send-alert")
    assert (doctor.returncode, "FAIL  Alerts" in doctor.stdout) == (1, True)


def test_a_run_shows_no_secret(checkout):
    body = (
        "import airflow.sdk, logging; secret = airflow.sdk.BaseHook.get_connection('shop').password; "
        "logging.getLogger('daybook.own').info('with %s', secret); raise OSError(f'refused {secret}')"
    )
    (checkout / "dags/own.py").write_text(DAG.format(dag_id="own", defaults="", body=body))
    run = daybook(checkout, "run", "own", **connection_variables(shop={"conn_type": "http", "password": "sesame-77"}))
    shown = run.stdout + run.stderr
    assert {"with ***", "Traceback (most recent call last):", "OSError: refused ***"} <= set(shown.splitlines())
    assert "sesame" not in shown


def test_the_manuals_scheduled_query_gives_way_to_a_filled_in_form(checkout, database):
    (checkout / "include/drivers").mkdir()
    shutil.copy(jar("postgresql"), checkout / "include/drivers")
    database.execute("CREATE TABLE orders AS SELECT n AS id FROM generate_series(1, 3) AS n")
    recipe = python_examples("configuration.md")[1]
    dag_file, call = checkout / "dags/ebay_hook.py", "        return export_tables("
    dag_file.write_text(dag_file.read_text().replace(call, recipe + call))
    connection = connection_variables(ebay_jdbc=database.jdbc)

    assert "Exported 3 rows of query from ebay_jdbc" in daybook(checkout, "run", "ebay_hook", **connection).stdout
    assert (checkout / ".daybook/exports/ebay_jdbc/query/latest.csv").exists()
    typed = daybook(checkout, "run", "ebay_hook", "--conf", '{"conn_id": "ebay_demo", "tables": "payouts"}')
    assert "rows of payouts from ebay_demo" in typed.stdout
