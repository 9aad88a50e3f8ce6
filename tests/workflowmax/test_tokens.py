"""A refresh token works once, so it must never be sent twice or lost."""

import os
from concurrent.futures import ProcessPoolExecutor

import pytest
import requests

from daybook.demo import logins
from daybook.demo.workflowmax import WorkflowMax
from daybook.demo.workflowmax.identity import ORGANISATION
from daybook.errors import DaybookError, PermanentError
from daybook.sources.api import oauth
from daybook.sources.workflowmax.hook import WorkflowMaxHook
from daybook.storage.folder import FolderStore
from tests.api.support import processes
from tests.faults import Fault

SIGNED_IN = (True, "Signed in to WorkflowMax as Generated Demo Practice.")


def press_test(conn_id="workflowmax_api", environment=None):
    os.environ.update(environment or {})
    return WorkflowMaxHook(conn_id).test_connection()


def refreshes(wfm):
    return len(wfm.calls("/oauth/token"))


def test_runs_share_the_access_token_and_carry_the_rotation_on(wfm):
    wfm.export("staff")
    wfm.export("staff")
    assert refreshes(wfm) == 1
    for _ in range(3):
        wfm.clock.advance(days=50)
        wfm.export("staff")
    assert refreshes(wfm) == 4


def test_a_token_near_its_end_is_renewed_before_it_is_refused(wfm, monkeypatch):
    monkeypatch.setattr(oauth, "RENEW_EARLY_SECONDS", 1800)
    assert press_test() == press_test() == SIGNED_IN
    assert (refreshes(wfm), len(wfm.calls("/v2/me"))) == (2, 2)


def test_expiry_in_the_middle_of_an_export(wfm):
    wfm.service.ignores_page_size = True
    wfm.service.before_page = lambda request: wfm.clock.advance(minutes=4)
    assert wfm.export("timesheets")["timesheets"]["rows"] == len(wfm.records["timesheets"])
    assert refreshes(wfm) > 1


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_five_processes_at_once_refresh_once(wfm, store, request, monkeypatch):
    """c-lars-pipeline 414d5c2: five parallel calls refreshed with one token, and the connection died."""
    if store == "s3":
        monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", f"s3://{request.getfixturevalue('bucket')}/exports")
    wfm.faulty.latency = 0.3
    names = [f"copy_{number}" for number in range(5)]  # as the Test button makes
    for name in names:
        wfm.configure(name, refresh_token=wfm.first_token)
    with ProcessPoolExecutor(5, processes()) as pool:
        assert list(pool.map(press_test, names, [dict(os.environ)] * 5)) == [SIGNED_IN] * 5
    assert refreshes(wfm) == 1
    wfm.clock.advance(hours=1)
    assert press_test() == SIGNED_IN


def test_the_exports_reveal_no_token(wfm, export_root):
    wfm.export("staff")
    assert len(list((export_root / ".tokens").iterdir())) == 1
    stored = wfm.everything_stored()
    for secret in (wfm.first_token, logins.CLIENT_SECRET, *wfm.service.identity.issued[0]):
        assert secret[-20:].encode() not in stored


def test_a_new_token_in_the_connection_replaces_the_stored_one(wfm):
    press_test()
    wfm.service.identity.spent.update(wfm.service.identity.issued[0])
    with pytest.raises(PermanentError, match=r"no longer accepts the refresh token.*daybook connect workflowmax"):
        wfm.export("staff")
    wfm.configure(refresh_token=wfm.service.identity.new_refresh_token())
    assert press_test() == SIGNED_IN


def test_a_wrong_secret_does_not_cost_the_stored_token(wfm):
    press_test()
    wfm.clock.advance(hours=1)
    wfm.configure(refresh_token=wfm.first_token, password="a-wrong-secret")
    assert "client id and secret (invalid_client)" in press_test()[1]
    wfm.configure(refresh_token=wfm.first_token)
    assert press_test() == SIGNED_IN


def failing_writes(monkeypatch, *which):
    real, attempts = FolderStore.write_bytes, []

    def write_bytes(store, key, data):
        attempts.append(key)
        if len(attempts) in which:
            raise DaybookError("The disk is full.")
        real(store, key, data)

    monkeypatch.setattr(FolderStore, "write_bytes", write_bytes)


def test_the_token_is_not_spent_while_it_could_not_be_saved(wfm, monkeypatch):
    failing_writes(monkeypatch, 1)
    assert press_test() == (False, "The disk is full.")
    assert refreshes(wfm) == 0


def test_saving_sits_out_an_outage_of_the_store(wfm, monkeypatch):
    failing_writes(monkeypatch, 2, 3)
    assert press_test() == SIGNED_IN
    wfm.clock.advance(hours=1)
    assert press_test() == SIGNED_IN


def test_the_new_token_is_saved_before_it_is_used(wfm):
    wfm.faults.append(Fault(500, "/v2/me"))
    assert not press_test()[0]
    wfm.clock.advance(hours=1)
    assert press_test() == SIGNED_IN


def test_a_refresh_whose_reply_is_lost_is_not_sent_again_in_that_run(wfm):
    press_test()
    wfm.clock.advance(hours=1)
    wfm.faults.append(Fault("truncate", "/oauth/token"))
    with pytest.raises(DaybookError, match="No complete reply"):
        wfm.export()
    assert refreshes(wfm) == 2
    assert "a run that was cut off" in press_test()[1]


def test_a_refresh_that_never_arrived_is_made_up_by_the_next_run(wfm):
    wfm.faults.append(Fault(503, "/oauth/token"))
    assert not press_test()[0]
    assert press_test() == SIGNED_IN


def test_a_damaged_token_file_is_named(wfm, export_root):
    press_test()
    next((export_root / ".tokens").iterdir()).write_text("damaged")
    assert "is damaged" in press_test()[1]


def test_the_organisation_comes_from_the_tokens_list(wfm):
    """c-lars-pipeline 4bf2062: org_ids is an array, so no tenant header was sent and every call got 401."""
    seen = []
    wfm.service.before_page = lambda request: seen.append(request.headers["account-id"])
    wfm.export("clients")
    assert seen == [ORGANISATION]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [(None, "names no single organisation"), ("third", "one of first, second"), (" SECOND ", "Signed in")],
)
def test_among_several_organisations_the_user_chooses(wfm, typed, expected):
    wfm.service.identity.organisations = ["first", "second"]
    wfm.configure(refresh_token=wfm.first_token, account_id=typed)
    assert expected in press_test()[1]


def test_the_stand_in_refuses_basic_authentication_and_a_spent_token(wfm):
    """c-lars-pipeline 1ef1c0d. Every other test shows that Daybook sends its keys in the body instead."""
    form = {"grant_type": "refresh_token", "refresh_token": wfm.first_token}
    keys = {"client_id": logins.CLIENT_ID, "client_secret": logins.CLIENT_SECRET}
    url = f"{wfm.url}/oauth/token"
    assert requests.post(url, form | keys, auth=tuple(keys.values())).json() == {"error": "access_denied"}
    assert [requests.post(url, form | keys).status_code for _ in range(2)] == [200, 400]


def test_the_stand_in_refuses_wrong_calls_and_the_sixty_first(wfm):
    headers = {"Authorization": f"Bearer {WorkflowMaxHook('workflowmax_api').client.tokens().access}"}
    assert requests.get(f"{wfm.url}/v2/me", headers=headers).status_code == 401
    headers["account-id"] = ORGANISATION
    wrong = ["invoices?pageSize=5", "jobs?pagesize=5", "jobs?pageSize=201", "jobs?status=open", "jobs?includes=wip"]
    statuses = [requests.get(f"{wfm.url}/v2/{call}", headers=headers).status_code for call in [*wrong, *["me"] * 56]]
    assert statuses == [422] * 5 + [200] * 55 + [429]


def test_the_demo_login_survives_a_restart_a_long_pause_and_a_new_export_root(wfm, monkeypatch, tmp_path):
    wfm.configure()
    assert press_test() == SIGNED_IN
    wfm.faulty.app = WorkflowMax(wfm.service.practice).app
    wfm.clock.advance(days=100)
    assert press_test() == SIGNED_IN
    monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", str(tmp_path / "elsewhere"))
    assert press_test() == SIGNED_IN
