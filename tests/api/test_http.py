"""The HTTP layer against a faulty server."""

import asyncio
import gzip
import time
from decimal import Decimal
from email.utils import formatdate

import pytest
from starlette.responses import Response, StreamingResponse

from daybook.demo.server import serve
from daybook.errors import DaybookError, PermanentError
from daybook.sources.api import http
from daybook.sources.api.http import Http
from daybook.sources.api.oauth import Client, Consent, Tokens
from tests.faults import Fault, Faulty


@pytest.fixture(scope="module")
def running():
    faulty = Faulty(Response('{"amount": 0.10000000000000000001}'))
    with serve(faulty) as faulty.url:
        yield faulty


@pytest.fixture
def server(running):
    running.faults.clear()
    running.requests.clear()
    return running


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("tenacity.nap.time", type("Time", (), {"sleep": staticmethod(slept.append)}))
    return slept


@pytest.fixture
def renewals():
    return []


@pytest.fixture
def get(server, waits, renewals):
    def renew(rejected):
        renewals.append(rejected)
        return Tokens(f"access-token-{len(renewals)}", time.time() + 3600)

    client = Client(Http("Vendor", "Wait a day."), renew)
    return lambda: client.get(f"{server.url}/things")


@pytest.mark.parametrize("kind", [500, 503, 429, 408, "html", "truncate", "stall"])
def test_a_passing_fault_is_retried_with_growing_waits(server, get, waits, monkeypatch, kind):
    if kind == "stall":
        monkeypatch.setattr(http, "SILENCE_SECONDS", 0.5)
    server.faults.append(Fault(kind, times=2, seconds=1))
    assert get().body == {"amount": Decimal("0.10000000000000000001")}
    assert [int(seconds) for seconds in waits[:2]] == [1, 2]


@pytest.mark.parametrize(
    ("kind", "message"),
    [(502, "HTTP 502 on /things"), (429, "Wait a day"), ("html", "not JSON"), ("truncate", "No complete")],
)
def test_a_lasting_fault_is_left_to_a_retry_of_the_task(server, get, kind, message):
    server.faults.append(Fault(kind, times=99))
    with pytest.raises(DaybookError, match=message) as caught:
        get()
    assert not isinstance(caught.value, PermanentError)
    assert len(server.requests) == http.ATTEMPTS


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [(lambda: "30", 30, 30), (lambda: formatdate(time.time() + 90, usegmt=True), 60, 90), (lambda: "soon", 1, 2)],
)
def test_retry_after_is_obeyed(server, get, waits, header, least, most):
    server.faults.append(Fault(429, headers={"Retry-After": header()}))
    get()
    assert least <= waits[0] <= most


def test_a_long_retry_after_holds_no_worker(server, get, waits):
    server.faults.append(Fault(429, headers={"Retry-After": "7200"}))
    with pytest.raises(DaybookError, match="quota"):
        get()
    assert not waits


def test_401_gets_one_refresh(server, get, renewals):
    server.faults.append(Fault(401, times=1))
    get()
    server.faults.append(Fault(401, times=9, body="bad token access-token-3"))
    with pytest.raises(PermanentError, match=r"HTTP 401: bad token \*\*\*"):
        get()
    assert renewals == [None, "access-token-1", "access-token-2"]


def test_a_redirect_is_not_followed(server, get):
    server.faults.append(Fault(307, headers={"Location": f"{server.url}/elsewhere"}))
    with pytest.raises(DaybookError, match="redirected"):
        get()
    assert server.requests == ["/things?"]


def test_a_reply_that_unpacks_past_the_limit_is_refused():
    bomb = Response(gzip.compress(b" " * 40 * 2**20, 1), headers={"Content-Encoding": "gzip"})
    with serve(bomb) as url, pytest.raises(PermanentError, match="over 32 MiB"):
        Http("Vendor", "").send("GET", url)


def test_a_reply_that_trickles_for_ever_is_given_up(monkeypatch):
    async def trickle():
        while True:
            yield b" "
            await asyncio.sleep(0.02)

    monkeypatch.setattr(http, "REPLY_SECONDS", 0.1)
    endless = StreamingResponse(trickle(), headers={"Content-Length": "1000000"})
    with serve(endless) as url, pytest.raises(DaybookError, match=r"No complete reply.*Timeout"):
        Http("Vendor", "", attempts=1).send("GET", url)


def test_netrc_replaces_no_header(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password something")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    async def echo(scope, receive, send):
        await Response(b'"%s"' % dict(scope["headers"])[b"authorization"])(scope, receive, send)

    with serve(echo) as url:
        assert Http("Vendor", "").send("GET", url, headers={"Authorization": "Basic ours"}).body == "Basic ours"


@pytest.mark.parametrize("paste", ["{}", ' "{}"\n', "<{}>", "{}#", "{}&expires_in=299"])
def test_the_code_is_decoded_once_however_the_address_is_pasted(paste):
    consent = Consent("https://example.com/authorize")
    address = f"https://example.com/back?code=v%5E1%23a%2B\n%2541&state={consent.link.split('state=')[1]}"
    assert consent.code(paste.format(address)) == "v^1#a+%41"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("?code=1&state=x", "state differs"),
        ("?code=1", "state differs"),
        ("?error=denied", "declined"),
        ("[", "no code"),
    ],
)
def test_a_wrong_address_is_explained(address, message):
    with pytest.raises(PermanentError, match=message):
        Consent("https://example.com/authorize").code(f"https://example.com{address}")
