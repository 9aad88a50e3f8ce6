"""`daybook run` and `daybook doctor`, beside a running Airflow."""

import json
import re
import subprocess

from tests.airflows import DAYBOOK, connection_variables
from tests.scheduler.test_red_runs import DAG
from tests.servers import free_port, wait_for


def test_run_exports_and_says_where(airflow):
    conf = {"conn_id": "workflowmax_demo", "tables": "Staff, clients", "format": "Parquet", "start": " "}
    result = airflow.command("run", "xeroworkflowmax_hook", "--conf", json.dumps(conf))
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in result.stdout + result.stderr
    for table in ("staff", "clients"):
        latest = airflow.exports / f"workflowmax_demo/{table}/latest.parquet"
        assert str(latest) in result.stdout
        assert latest.exists()


def test_a_run_that_is_stopped_fails_and_ends_with_what_to_do(airflow, tmp_path):
    body = f"open({str(tmp_path / 'started')!r}, 'w'); time.sleep(900)"
    (tmp_path / "sleeper.py").write_text(DAG.format(dag_id="sleeper", defaults="", body=body))
    environment = airflow.environment | {"AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path), "DAYBOOK_HOME": str(tmp_path)}
    with subprocess.Popen([DAYBOOK, "run", "sleeper"], env=environment, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_for((tmp_path / "started").exists, 180)
            run.terminate()
            errors = run.communicate(timeout=60)[1]
        finally:
            run.kill()
    assert run.returncode == 1
    assert errors.splitlines()[-1] == "sleeper failed: The run was stopped. Run it again to finish."


def test_a_scheduler_leaves_the_tasks_of_a_run_alone_and_a_killed_run_holds_up_no_other(airflow, tmp_path):
    started = tmp_path / "started"
    source = DAG.format(
        dag_id="chain",
        defaults="",
        body=f"import os; print(os.getpid(), file=open({str(started)!r}, 'a'), flush=True); time.sleep(seconds)",
    )
    chain = "airflow.sdk.chain(*map(work, [0] * 19 + [900]))"
    airflow.add_dag(
        "chain", "import airflow.sdk" + source.replace("def work()", "def work(seconds)").replace("work()", chain)
    )
    with subprocess.Popen([DAYBOOK, "run", "chain"], env=airflow.environment) as run:
        try:
            wait_for(lambda: run.poll() is not None or len(started.read_text().split()) == 20, 180, ignore=OSError)
            assert started.read_text().split() == [str(run.pid)] * 20
            assert (
                "enqueue tasks: [<TaskInstance: chain." not in (airflow.home / "airflow/logs/scheduler.log").read_text()
            )
            airflow.command("doctor")
            assert airflow.client.call("GET", "dags/chain/dagRuns")["dag_runs"][0]["state"] == "running"
        finally:
            run.kill()
    airflow.command("doctor")
    assert airflow.client.call("GET", "dags/chain/dagRuns")["dag_runs"][0]["state"] == "failed"


def test_run_names_mistakes_in_its_arguments(airflow):
    assert "ebay_hook, financial_data_import" in airflow.command("run", "ebay").stderr
    assert "Write a JSON object" in airflow.command("run", "ebay_hook", "--conf", "{conn_id: 1}").stderr
    assert "YYYY-MM-DD" in airflow.command("run", "ebay_hook", "--conf", '{"start": "01/02/2026"}').stderr


def test_a_dag_file_that_does_not_load_is_named_with_its_line(airflow, tmp_path):
    (tmp_path / "typo.py").write_text("from airflow.sdk import dag\n\ndef typo()\n")
    errors = airflow.command("run", "typo", AIRFLOW__CORE__DAGS_FOLDER=str(tmp_path)).stderr
    assert "typo.py does not load at line 3: SyntaxError" in errors


def findings(result):
    return {name: (mark, text) for mark, name, text in re.findall(r"(?m)^(ok|off|FAIL) +(.{21}) (.*)", result.stdout)}


def examine(airflow, **environment):
    result = airflow.command("doctor", **environment)
    return result.returncode, {name.strip(): finding for name, finding in findings(result).items()}


def test_doctor_passes_what_works_and_what_is_not_set_up(airflow, database, driver, seaweed):
    driver("postgresql")
    variables = connection_variables(warehouse_jdbc=database.jdbc, s3_storage=seaweed.aws)
    code, found = examine(airflow, DAYBOOK_S3_BUCKET=seaweed.new_bucket(), **variables)
    assert code == 0, found
    assert {found[name][0] for name in ("cratedb_connection", "s3_storage", "Java", "JDBC jars", "warehouse_jdbc")} == {
        "ok"
    }
    assert found["ebay_api"] == ("off", "To export from the API, run `daybook connect ebay`.")


def test_doctor_in_a_deployment_uses_its_airflow_and_says_how_to_mend_each_fault(airflow, database, driver, seaweed):
    driver("postgresql")
    variables = connection_variables(
        ebay_jdbc=database.jdbc | {"password": "wrong-secret"},
        cratedb_connection=database.postgres | {"port": free_port()},
        ebay_api={"conn_type": "ebay", "login": "only-this"},
    )
    airflow.set_connection("s3_storage", **seaweed.aws)
    deployment = json.loads((airflow.home / "airflow/keys.json").read_text()) | {
        "DAYBOOK_HOME": "",
        "ASTRONOMER_ENVIRONMENT": "local",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{airflow.home}/airflow/airflow.db",
    }
    code, found = examine(airflow, DAYBOOK_S3_BUCKET="no-such-bucket", **variables, **deployment)
    failed = {name: text for name, (mark, text) in found.items() if mark == "FAIL"}
    assert code == 1
    assert failed.keys() == {"Export root", "cratedb_connection", "s3_storage", "ebay_api", "ebay_jdbc"}
    assert "DAYBOOK_EXPORT_ROOT" in failed["Export root"]
    assert "no-such-bucket" in failed["s3_storage"]
    assert not re.search("Unexpected|wrong-secret", str(failed))
