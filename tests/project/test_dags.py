"""Rules that every shipped DAG keeps."""

import subprocess
import sys
from datetime import date

import pytest
from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import RetryAction
from airflow.sdk.exceptions import AirflowTaskTimeout

from daybook import inputs
from daybook.dagkit.defaults import RetryUnlessPermanent
from daybook.dagkit.inventory import API_TABLES, JOBS
from daybook.errors import DaybookError, PermanentError
from tests.servers import ROOT

EXPORT_PARAMS = {"conn_id", "tables", "sql", "format", "header", "start", "end"}
EXPECTED = {
    "ebay_hook": ("0 10 * * *", {*EXPORT_PARAMS, "include_personal_data"}),
    "xeroworkflowmax_hook": ("0 10 * * *", EXPORT_PARAMS),
    "financial_data_import": ("@daily", {"conn_id", "tickers", "start", "end"}),
    "upload_file_to_S3": ("@daily", {"conn_id", "source", "bucket", "prefix", "overwrite"}),
}


def load():
    bag = DagBag(dag_folder=ROOT / "dags")
    assert not bag.import_errors
    return bag.dags


@pytest.mark.parametrize("dag_id", JOBS)
def test_a_dag_is_documented_bounded_and_announces_its_data(dag_id):
    dag = load()[dag_id]
    assert (dag.schedule, set(dag.params)) == EXPECTED[dag_id]
    assert (dag.max_active_runs, dag.catchup) == (1, False)
    assert "Set up" in dag.doc_md
    assert dag.on_failure_callback
    assert dag.deadline
    dag.params.validate()
    for name in dag.params:
        assert {"title", "description_md"} <= dag.params.get_param(name).schema.keys(), name
    [task] = dag.tasks
    assert task.retries > 0
    assert task.retry_exponential_backoff
    assert task.execution_timeout
    assert len(task.outlets) == 1


def test_the_forms_name_the_tables_that_the_apis_have():
    from daybook.sources.reference import VENDORS

    for vendor, tables in VENDORS.items():
        assert inputs.names(API_TABLES[vendor.lower()]) == [t.name for t in tables if t.name != "order_buyers"]


def test_the_demo_connection_is_the_default_only_in_the_demo(monkeypatch):
    assert load()["ebay_hook"].params["conn_id"] is None
    monkeypatch.setenv("DAYBOOK_DEMO", "1")
    assert load()["ebay_hook"].params["conn_id"] == "ebay_demo"


def test_parsing_loads_nothing_heavy():
    script = (
        "import pathlib, runpy, sys\n"
        f"for path in pathlib.Path({str(ROOT)!r}).glob('dags/*.py'): runpy.run_path(str(path))\n"
        "assert 'daybook.dagkit.forms' in sys.modules\n"
        "print(sorted({'pandas', 'pyarrow', 'yfinance', 'jpype', 'boto3', 'obstore'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.endswith(b"[]\n")


@pytest.mark.parametrize(
    ("error", "action", "reason"),
    [
        (PermanentError("Wrong password. Mend it."), RetryAction.FAIL, "Wrong password. Mend it."),
        (DaybookError("Down. Wait."), RetryAction.RETRY, "Down. Wait."),
        (AirflowTaskTimeout("Timeout, PID: 1"), RetryAction.RETRY, "past its execution_timeout"),
        (ValueError("two\nlines"), RetryAction.RETRY, "Unexpected ValueError: two lines."),
    ],
)
def test_only_what_a_retry_can_mend_is_retried(error, action, reason):
    decision = RetryUnlessPermanent().evaluate(error, 1, 3)
    assert decision.action == action
    assert reason in decision.reason


@pytest.mark.parametrize("typed", [["a", "b c"], " a,b c ", ["a; b c", "", "a"], "a\r\nb c\r\n"])
def test_lists_as_people_type_them(typed):
    assert inputs.names(typed) == ["a", "b c"]


@pytest.mark.parametrize("typed", ["2026-03-01", " 2026/3/1 ", "2026.03.01", "20260301"])
def test_dates_as_people_type_them(typed):
    assert inputs.day(typed, "start") == date(2026, 3, 1)


@pytest.mark.parametrize(
    ("start", "end"), [("01/03/2026", None), ("0026-12-01", None), ("2026-02-30", None), ("2026-03-02", "2026-03-01")]
)
def test_unusable_dates_are_named(start, end):
    with pytest.raises(PermanentError, match=f"{start}|start is in the year 26"):
        inputs.window(start, end)
