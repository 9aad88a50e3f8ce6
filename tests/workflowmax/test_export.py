"""What a run leaves in the export folder, whichever way the unknown parts of the API turn out."""

import json
from collections import Counter
from decimal import Decimal

import pytest

from daybook.errors import DaybookError, PermanentError
from daybook.sources.workflowmax.listings import TABLES
from tests.api.support import read_csv
from tests.faults import Fault


def uuids(rows):
    return sorted(row["uuid"] for row in rows)


def assert_complete(wfm, *resources):
    for resource in resources or wfm.records:
        assert wfm.records[resource]
        assert uuids(wfm.latest(resource)) == uuids(wfm.records[resource]), resource


def test_every_table_in_every_status_and_it_adds_up(wfm, caplog):
    assert list(wfm.export()) == [table.name for table in TABLES]
    assert_complete(wfm)
    assert {row["archived"] for row in wfm.latest("clients")} == {"true", "false"}
    assert len({row["status"] for row in wfm.latest("invoices")}) == 3
    assert sorted((row["client_uuid"], row["uuid"]) for row in wfm.latest("contacts")) == sorted(
        (client["uuid"], contact["uuid"]) for client in wfm.records["clients"] for contact in client["contacts"]
    )
    work, paid = Counter(), Counter()
    for row in wfm.latest("timesheets"):
        work[row["job_uuid"]] += Decimal(row["charge_amount"])
    for row in wfm.latest("job_costs"):
        work[row["job_uuid"]] += Decimal(row["quantity"]) * Decimal(row["unit_price"])
    for row in wfm.latest("payments"):
        paid[row["invoice_uuid"]] += Decimal(row["amount"])
    for invoice in wfm.latest("invoices"):
        assert Decimal(invoice["amount_ex_tax"]) == work[json.loads(invoice["jobs"])[0]["uuid"]]
        assert Decimal(invoice["amount_paid"]) == paid[invoice["uuid"]]
    assert not any(row["other_fields"] for table in TABLES for row in wfm.latest(table.name))
    assert "never arrived" not in caplog.text


def test_a_deletion_shows_on_the_next_run(wfm):
    wfm.export("payments")
    del wfm.records["payments"][0]
    wfm.export("payments")
    assert_complete(wfm, "payments")


def test_no_call_is_wasted(wfm):
    wfm.records["timesheets"][:] = [{**wfm.records["timesheets"][0], "uuid": f"t{n}"} for n in range(2000)]
    wfm.export("timesheets", "clients", "contacts")
    assert [len(wfm.calls(f"/v2/{name}")) for name in ("timesheets", "clients", "")] == [2, 1, 3]


@pytest.mark.parametrize("envelope", ["total", "page-total", "meta"])
@pytest.mark.parametrize("rows", [0, 24, 25, 50, 51])
def test_paging_is_complete_with_any_envelope_even_if_the_page_size_is_ignored(wfm, envelope, rows):
    wfm.service.envelope, wfm.service.ignores_page_size = envelope, True
    del wfm.records["timesheets"][rows:]
    wfm.export("timesheets")
    assert uuids(wfm.latest("timesheets")) == uuids(wfm.records["timesheets"])


def test_a_refused_page_size_costs_no_data(wfm):
    wfm.service.largest_page["timesheets"] = 100
    wfm.export("timesheets")
    assert_complete(wfm, "timesheets")
    assert all(row["cost_amount"] for row in wfm.latest("timesheets"))


def test_a_plan_without_work_in_progress_still_gets_its_timesheets(wfm, caplog):
    wfm.service.has_wip = False
    wfm.export("timesheets")
    assert_complete(wfm, "timesheets")
    assert "never arrived: wip.baseRate" in caplog.text


def test_a_long_export_stays_within_sixty_calls_a_minute(wfm):
    wfm.service.ignores_page_size = True
    wfm.records["payments"][:] = [{**wfm.records["payments"][0], "uuid": f"p{n}"} for n in range(25 * 70)]
    started = wfm.clock()
    wfm.export("payments")
    assert len(wfm.calls("/v2/")) == 70
    assert wfm.service.throttled == 0
    assert 60 < wfm.clock() - started < 65


@pytest.mark.parametrize("change", [lambda rows: rows.pop(0), lambda rows: rows.append({**rows[-1], "uuid": "new"})])
def test_a_list_that_changes_between_pages_is_still_complete(wfm, change):
    wfm.service.ignores_page_size = True

    def change_once(request):
        if request.query_params["page"] == "2":
            change(wfm.records["jobs"])
            wfm.service.before_page = lambda request: None

    wfm.service.before_page = change_once
    wfm.export("jobs")
    assert_complete(wfm, "jobs")


FIVE = [{"uuid": str(number)} for number in range(5)]


@pytest.mark.parametrize(
    ("pages", "message"),
    [
        # c-lars-pipeline 14e9771: an endpoint ignored `page`, and the same quote was imported five times.
        ([{"data": FIVE, "total": 5}] * 2, "repeated itself on page 2"),
        ([{"data": FIVE, "total": 9}, {"data": [], "total": 9}], "ended after 5 records, fewer than it promised"),
        ([{"data": [], "total": 9}], "fewer than it promised"),
        ([{"data": d, "meta": {"pagination": {"total_pages": 3}}} for d in (FIVE, [])], "fewer than it promised"),
        ([{"total": 0}], "without its list of 'data'"),
        ([{"data": [{"id": 1}], "total": 1}], "without its uuid"),
        ([{"data": FIVE[:1] * 2, "total": 2}] * 3, "changed while it was being read"),
    ],
)
def test_a_broken_list_is_red_and_leaves_latest_as_it_was(wfm, pages, message):
    wfm.export("quotes")
    wfm.faults.extend(Fault(200, "/quotes", body=json.dumps(page)) for page in pages)
    with pytest.raises(DaybookError, match=message):
        wfm.export("quotes")
    assert_complete(wfm, "quotes")


def test_a_wrong_guess_at_a_field_loses_nothing(wfm, caplog):
    for entry in wfm.records["timesheets"]:
        entry["minutes"] = entry.pop("time")
    first = wfm.records["timesheets"][0]
    first["job"]["colour"], first["staff"], first["billable"] = "red", ["a", "list"], "sometimes"
    first["wip"]["costAmount"] = Decimal("33.333333333333336")
    wfm.export("timesheets")
    row = wfm.latest("timesheets")[0]
    assert (row["minutes"], row["staff_uuid"], row["billable"], row["cost_amount"]) == ("", "", "", "33.3333")
    assert json.loads(row["other_fields"], parse_float=Decimal) == {
        "minutes": first["minutes"],
        "job": {"colour": "red"},
        "staff": ["a", "list"],
        "billable": "sometimes",
        "wip.costAmount": Decimal("33.333333333333336"),
    }
    assert "timesheets: these expected fields never arrived: time." in caplog.text
    assert "1 values of wip.costAmount did not fit" in caplog.text


def test_a_child_list_that_never_arrives_is_red_but_its_parent_keeps_the_data(wfm):
    for client in wfm.records["clients"]:
        client["people"] = client.pop("contacts")
    with pytest.raises(PermanentError, match="has the list 'contacts'"):
        wfm.export("clients", "contacts")
    assert all("people" in json.loads(row["other_fields"]) for row in wfm.latest("clients"))
    assert not (wfm.root / "contacts/latest.csv").exists()


def test_chosen_days_go_to_a_dated_file_and_leave_latest_alone(wfm):
    wfm.export()
    written = wfm.export(start="2026-04-01", end="2026-04-30")
    for name in ("timesheets", "invoices", "payments"):
        april = [record for record in wfm.records[name] if record["date"].startswith("2026-04")]
        assert april
        assert uuids(read_csv(written[name]["file"])) == uuids(april)
    assert written["staff"]["rows"] == len(wfm.records["staff"])
    assert "dateFrom=2026-04-01&dateTo=2026-04-30" in wfm.calls("/timesheets")[-1]
    assert_complete(wfm)


def test_timesheets_are_read_even_if_a_date_range_is_mandatory(wfm):
    """c-lars-pipeline e92b283: v1 answered 400 to a list of time entries without one."""
    wfm.service.needs_dates = True
    wfm.export("timesheets")
    assert_complete(wfm, "timesheets")


def test_a_forbidden_table_costs_no_other(wfm):
    wfm.faults.append(Fault(403, "/staff", times=9))
    with pytest.raises(PermanentError, match=r"staff failed \(8 written\).*Leave that table out"):
        wfm.export()
