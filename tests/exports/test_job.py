"""The choice of route, with each route replaced by one that writes a row."""

import json
import sys
from functools import partial
from types import SimpleNamespace

import pyarrow as pa
import pytest

from daybook.errors import DaybookError, PermanentError
from daybook.jobs.export import ROUTE_PARAMS, export_tables
from daybook.jobs.export_request import ExportRequest, TableShape
from daybook.jobs.run import Run
from tests.exports.conftest import DAY, write

RUN = Run("r1", DAY)


@pytest.fixture(autouse=True)
def requests(connect, export_root, monkeypatch):
    """The seeded connections, with id and type only. Returns what the routes were asked."""
    for conn_id in ("ebay_api", "ebay_demo", "workflowmax_api"):
        connect(conn_id, conn_type=conn_id.partition("_")[0])
    for conn_id in ("ebay_jdbc", "xeroworkflowmax_jdbc"):
        connect(conn_id, conn_type="jdbc", host=" ")
    connect("prices", conn_type="postgres")
    seen = []

    def route(request):
        seen.append(request)
        rows = pa.table({"id": [1]})
        with request.drafts([TableShape("t", rows.schema, ["id"])], "merge") as drafts:
            drafts["t"].add(rows.to_batches()[0])
            return [drafts["t"].commit()]

    for name in ROUTE_PARAMS:
        monkeypatch.setitem(sys.modules, f"daybook.jobs.export_{name}", SimpleNamespace(export=route))
    return seen


def test_the_api_if_it_is_filled_in_else_jdbc_else_a_failure(connect):
    def chosen():
        details = export_tables(vendor="workflowmax", run=RUN)["details"]
        return details["conn_id"], details["route"]

    with pytest.raises(PermanentError, match=r"client id, client secret and refresh token.*URL.*workflowmax_demo\.$"):
        chosen()
    connect("xeroworkflowmax_jdbc", conn_type="jdbc", host="jdbc:xeroworkflowmax:")
    assert chosen() == ("xeroworkflowmax_jdbc", "jdbc")
    connect("workflowmax_api", conn_type="workflowmax", login="id")
    assert chosen() == ("workflowmax_api", "workflowmax")


def test_params_as_people_type_them(requests, export_root):
    typed = {"tables": "a, b\na", "sql": " ", "format": " CSV_exact", "header": "False", "start": "2026/2/1"}
    summary = export_tables(vendor="ebay", conn_id=" Ebay_Demo ", include_personal_data="false", run=RUN, **typed)

    [request] = requests
    assert (request.tables, request.sql, request.format, str(request.start)) == (
        ["a", "b"],
        None,
        "csv-exact",
        "2026-02-01",
    )
    assert request.header is request.include_personal_data is False
    assert json.loads(json.dumps(summary)) == summary
    assert (summary["count"], summary["generated"]) == (1, True)
    assert summary["locations"] == [str(export_root / "ebay_demo/t/latest.csv")]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"conn_id": "ebay_api", "sql": "SELECT 1"}, "sql cannot be used with ebay_api"),
        ({"conn_id": "ebay_jdbc", "start": "2026-01-01", "end": "2026-01-02"}, "end and start cannot be used"),
        ({"conn_id": "ebay_jdbc", "include_personal_data": True}, "include_personal_data cannot be used"),
        ({"conn_id": "ebay_jdbc", "sql": "SELECT 1", "tables": ["a"]}, "Both tables and sql"),
        ({"conn_id": "ebay_api", "format": "xlsx"}, "Use one of: csv, csv-exact, parquet"),
        ({"conn_id": "ebay_api", "header": "maybe"}, "Use true or false"),
        ({"vendor": "workflowmax", "conn_id": "workflowmax_api", "start": "2999-01-01"}, "in the future"),
        ({"conn_id": "workflowmax_api"}, "Use one of type ebay or jdbc"),
        ({"conn_id": "absent"}, "There is no connection 'absent'"),
        ({"vendor": None}, "Pass conn_id"),
        ({"vendor": None, "conn_id": "prices"}, "has the type postgres"),
        ({"vendor": "etsy"}, "Use ebay or workflowmax"),
    ],
)
def test_what_cannot_apply_is_refused(params, message, requests):
    with pytest.raises(PermanentError, match=message):
        export_tables(**{"vendor": "ebay", **params}, run=RUN)
    assert not requests


@pytest.mark.parametrize(
    ("errors", "kind", "ending"),
    [
        ([PermanentError("No. Mend it."), PermanentError("Other.")], PermanentError, "2 written): No. Mend it."),
        ([PermanentError("No."), DaybookError(f"{'Down. ' * 80}Wait.")], DaybookError, "Down. Wait."),
        ([KeyError("id")], DaybookError, "Unexpected KeyError('id'). See the traceback in the log."),
    ],
)
def test_failed_tables_end_in_one_line_after_the_others_ran(errors, kind, ending, store):
    def fail(error):
        raise error

    steps = {f"bad{index}": partial(fail, error) for index, error in enumerate(errors)} | {"good": lambda: ["a", "b"]}
    with pytest.raises(DaybookError) as raised:
        ExportRequest(vendor=None, conn_id="c", run=RUN, store=store).export_each(steps)
    assert raised.type is kind
    assert str(raised.value).endswith(ending)
    assert len(str(raised.value)) < 500


def test_a_cause_that_every_table_shares_is_given_alone(store):
    def fail():
        raise PermanentError("No. Mend it.")

    with pytest.raises(PermanentError, match=r"^No\. Mend it\.$"):
        ExportRequest(vendor=None, conn_id="c", run=RUN, store=store).export_each({"a": fail, "b": fail})


def test_the_headline_tells_what_was_read_from_what_is_kept(store):
    write(store, {"id": [7, 8]}, "earlier", mode="merge", conn_id="ebay_demo")
    headline = export_tables(conn_id="ebay_demo", run=RUN)["headline"]
    assert headline == "Exported 1 row of t from ebay_demo; with those of earlier runs, latest has 3."
