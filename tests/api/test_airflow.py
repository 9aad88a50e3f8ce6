"""`daybook connect`, the connection forms and the Test button, with Airflow's real database and API server."""

import json
import os
import re
import subprocess
import sys

import pytest
import requests
from airflow.sdk._shared.secrets_masker import redact
from starlette.applications import Starlette
from starlette.routing import Mount

from daybook.demo import logins
from daybook.demo.ebay import Ebay, Shop
from daybook.demo.ebay.identity import RU_NAME
from daybook.demo.server import serve
from daybook.demo.workflowmax import Practice, WorkflowMax
from daybook.local.client import AirflowClient
from daybook.sources.ebay.hook import EbayHook
from tests.airflows import DAYBOOK
from tests.servers import free_port, wait_for

API_SERVER = """
import os, sys
from daybook.local.cli import open_airflow
from daybook.local.home import Home
open_airflow()
print(Home.activate().password, flush=True)
os.execvp("airflow", ["airflow", "api-server", "--host", "127.0.0.1", "--port", sys.argv[1]])
"""


@pytest.fixture(scope="module")
def vendors():
    ebay, workflowmax = Ebay(Shop(1, 20), signatures=True), WorkflowMax(Practice(20, 1, 1))
    workflowmax.identity.organisations = ["first", "second"]
    with serve(Starlette(routes=[Mount("/ebay", ebay.app), Mount("/workflowmax", workflowmax.app)])) as url:
        yield {"url": url, "ebay": ebay, "workflowmax": workflowmax}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return {**os.environ, "DAYBOOK_HOME": str(tmp_path_factory.mktemp("home"))}


@pytest.fixture(scope="module")
def api(environment):
    port = free_port()
    command = [sys.executable, "-c", API_SERVER, str(port)]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            client = AirflowClient(f"http://127.0.0.1:{port}", server.stdout.readline().strip())
            wait_for(lambda: requests.get(f"{client.url}/api/v2/version").ok, 180, requests.ConnectionError)
            client.log_in()
            yield client
        finally:
            server.terminate()


@pytest.fixture
def run_connect(api, environment, vendors):
    def run(vendor, *options, before, after=()):
        """Answer the questions, play the browser, and paste a wrong address and then the right one."""
        command = [DAYBOOK, "connect", vendor, "--api-url", f"{vendors['url']}/{vendor}", *options]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        # Without a session of its own it would ask the terminal that runs the tests for the hidden secret.
        with subprocess.Popen(command, env=environment, text=True, start_new_session=True, **pipes) as process:
            print(*before, sep="\n", file=process.stdin, flush=True)
            output = ""
            while not (line := process.stdout.readline()).startswith("http"):
                output += line
                assert line, output
            address = requests.get(line.strip(), allow_redirects=False).headers["location"]
            print(f"{address}x", address, *after, sep="\n", file=process.stdin, flush=True)
            output += process.stdout.read()
        assert process.returncode == 0, output
        assert "state differs" in output
        return output

    return run


def press_test(api, **body):
    reply = api.call("POST", "connections/test", body)
    return reply["status"], reply["message"]


def test_connect_ebay_stores_a_signed_connection_whose_secrets_are_masked(api, run_connect):
    output = run_connect("ebay", "--marketplace", "gb", before=[logins.CLIENT_ID, logins.CLIENT_SECRET, RU_NAME])
    assert "Orders and Finances can be read" in output
    assert "v^1.1" not in output
    shown = api.call("GET", "connections/ebay_api")
    extra = json.loads(shown["extra"])
    assert (shown["password"], extra["refresh_token"], extra["signing_private_key"]) == ("***",) * 3
    assert extra["marketplace"] == "EBAY_GB"
    assert press_test(api, connection_id="ebay_api") == (True, "Signed in to eBay. Orders and Finances can be read.")


def test_connect_workflowmax_prints_an_unspent_token_that_the_test_button_does_not_lose(api, run_connect, vendors):
    answers = [logins.CLIENT_ID, logins.CLIENT_SECRET, "https://localhost/back"]
    output = run_connect("workflowmax", "--print", before=answers, after=["second"])
    assert api.call("GET", "connections/workflowmax_api")["login"] is None
    printed = json.loads(re.search(r"^\{.*\}$", output, re.MULTILINE)[0])
    assert printed["extra"]["account_id"] == "second"
    blank = dict.fromkeys(("host", "port", "schema", "description"))
    body = {"connection_id": "pasted", **blank, **printed, "extra": json.dumps(printed["extra"])}
    signed_in = (True, "Signed in to WorkflowMax as Generated Demo Practice.")
    assert press_test(api, **body) == signed_in  # before saving
    assert json.loads(api.call("POST", "connections", body)["extra"])["refresh_token"] == "***"
    identity = vendors["workflowmax"].identity
    identity.spent.add(identity.issued[-1][0])  # the access token, so that the next test has to refresh
    assert press_test(api, connection_id="pasted") == signed_in


def test_the_forms_have_their_fields(api):
    forms = {form["connection_type"]: form for form in api.session.get(f"{api.url}/ui/connections/hook_meta").json()}
    assert forms["ebay"]["standard_fields"]["login"]["title"] == "App ID"
    assert set(forms["workflowmax"]["extra_fields"]) == {"refresh_token", "account_id", "api_url"}
    for name in ("refresh_token", "signing_private_key"):
        assert forms["ebay"]["extra_fields"][name]["schema"]["format"] == "password"


def test_the_log_masks_every_secret(vendors, connect):
    fields = {"conn_type": "ebay", "login": logins.CLIENT_ID, "password": logins.CLIENT_SECRET}
    extra = {"refresh_token": logins.REFRESH_TOKEN, "api_url": f"{vendors['url']}/ebay"}
    connect("masked", **fields, extra=extra)
    key = EbayHook("masked").create_signing_key()
    connect("masked", **fields, extra=extra | key)
    access = EbayHook("masked").client.tokens().access
    for secret in (logins.CLIENT_SECRET, logins.REFRESH_TOKEN, key["signing_private_key"], access):
        assert redact(f"a line with {secret} in it") == "a line with *** in it"
