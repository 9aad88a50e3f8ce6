"""Tokens, scopes and signatures, and the public bug reports about them."""

import base64
import json
from urllib.parse import quote

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from daybook.demo.ebay import identity
from daybook.errors import DaybookError, PermanentError
from daybook.sources.ebay import watermark
from daybook.sources.ebay.hook import EbayHook
from daybook.sources.ebay.signing import SigningKey
from tests.faults import Fault

RFC_KEY = "MC4CAQAwBQYDK2VwBCIEIJ+DYvh6SEqVTm50DFtMDoQikTmiCqirVv9mWG9qfSnF"  # RFC 9421, B.1.4


def press_test():
    return EbayHook("ebay_api").test_connection()


@pytest.mark.parametrize("separator", [None, "\n", "\r\n", " ", "\\n"])
def test_the_signature_is_that_of_rfc_9421_example_b_2_6(separator):
    pem = ("-----BEGIN PRIVATE KEY-----", RFC_KEY, "-----END PRIVATE KEY-----")
    covered = {
        "date": "Tue, 20 Apr 2021 02:07:55 GMT",
        "@method": "POST",
        "@path": "/foo",
        "@authority": "example.com",
        "content-type": "application/json",
        "content-length": "18",
    }
    key = SigningKey(separator.join(pem) if separator else RFC_KEY, "jwe")
    assert key.headers(covered, 'created=1618884473;keyid="test-key-ed25519"')["Signature"] == (
        "sig1=:wqcAqbmYJ2ji2glfAMaRy4gruYYnx2nEFN2HN6jrnDnQCK1u02Gb04v9EDgwUPiu4A0w6vuQv5lIp5WPpBKRCw==:"
    )


def test_rsa_signs_with_pkcs1_and_sha256():
    """eBay/digital-signature-verification-ebay-api#19: a library's default of PSS gave 215120."""
    private = rsa.generate_private_key(65537, 2048)
    pem = private.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    signature = SigningKey(pem.decode(), "jwe").headers({"@method": "GET"}, "created=1")["Signature"]
    base = b'"@method": GET\n"@signature-params": ("@method");created=1'
    assert base64.b64decode(signature[6:-1]) == private.sign(base, padding.PKCS1v15(), hashes.SHA256())


def test_a_european_seller_is_told_about_signing_and_succeeds_with_a_key(ebay):
    """CMS365-PTY-LTD/EbaySharp#6: 215001 for an unsigned request."""
    ebay.service.signatures = True
    with pytest.raises(PermanentError, match=r"2 written.*signed requests.*daybook connect ebay"):
        ebay.export()
    assert not press_test()[0]
    key = EbayHook("ebay_api").create_signing_key()
    ebay.configure(**key)
    assert ebay.export("payouts")["payouts"]["rows"] > 0
    ebay.configure(**{**key, "signing_private_key": RFC_KEY})
    assert "rejected the request's signature (215120)" in press_test()[1]


def test_a_dead_refresh_token_is_red_at_once(ebay):
    """davidtsadler/ebay-sdk-php#226: a sync stopped on invalid_grant and nobody noticed."""
    ebay.service.identity.refresh_tokens.clear()
    with pytest.raises(PermanentError, match=r"^eBay no longer accepts the refresh token.*daybook connect ebay"):
        ebay.export()
    assert len(ebay.requests) == 1


@pytest.mark.parametrize("paste", [str, quote, lambda t: f' "{t}"\n', lambda t: f"{t[:9]}\n{t[9:]}"])
def test_a_saved_token_works_later_however_it_was_pasted(ebay, paste):
    """matecsaj/ebay_rest#35: it worked only right after a browser login."""
    token = "v^1.1#i^1#p^3#t^Ul4x+abc/def=="
    ebay.service.identity.refresh_tokens[token] = {identity.ORDERS, identity.FINANCES}
    ebay.configure(refresh_token=paste(token), login=" demo-client\n")
    ebay.clock.advance(days=300)
    assert press_test() == (True, "Signed in to eBay. Orders and Finances can be read.")


def test_orders_are_not_filtered_by_status(ebay):
    """hendt/ebay-api#145: eBay accepts only two pairs of statuses, so Daybook asks for none and gets all."""
    ebay.export("orders")
    assert {row["fulfillment_status"] for row in ebay.latest("orders")} == {"NOT_STARTED", "FULFILLED"}
    assert not ebay.calls("orderfulfillmentstatus")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"password": "wrong"}, "App ID and Cert ID (invalid_client)"),
        ({"login": None}, "has no App ID"),
        ({"refresh_token": " "}, "has no refresh_token"),
        ({"refresh_token": "***"}, "Airflow's mask"),
        ({"signing_jwe": "abc"}, "has no signing_private_key"),
        ({"signing_jwe": "abc", "signing_private_key": "nonsense"}, "not an Ed25519 or RSA private key"),
        ({"sandbox": "maybe"}, "Set it to true or false"),
        ({"marketplace": "Germany"}, "such as EBAY_GB"),
        ({"api_url": "localhost:80"}, "not an http(s):// address"),
    ],
)
def test_a_wrong_field_is_named(ebay, fields, message):
    ebay.configure(**fields)
    works, text = press_test()
    assert not works
    assert message in text


def test_a_missing_scope_is_named(ebay):
    ebay.service.identity.refresh_tokens["orders-only"] = {identity.ORDERS}
    ebay.configure(refresh_token="orders-only")
    assert "lacks the scope sell.finances" in press_test()[1]


def test_a_spent_quota_is_left_to_a_later_attempt(ebay):
    ebay.faults.append(Fault(429, "/order", times=99, body=json.dumps({"errors": [{"errorId": 2001}]})))
    with pytest.raises(DaybookError, match=r"quota is used up.*next run catches up") as caught:
        ebay.export("orders")
    assert not isinstance(caught.value, PermanentError)


def test_a_clock_that_is_ahead_is_named(ebay, monkeypatch):
    monkeypatch.setattr(watermark, "now", lambda: ebay.clock.now().replace(hour=12))
    with pytest.raises(PermanentError, match="clock"):
        ebay.export("orders")


@pytest.mark.parametrize(("typed", "sent"), [(None, "EBAY_US"), (" ebay-gb", "EBAY_GB"), ("uk", "EBAY_GB")])
def test_finances_calls_name_the_marketplace(ebay, typed, sent):
    seen = []
    ebay.service.before_page = lambda request: seen.append(request.headers.get("x-ebay-c-marketplace-id"))
    ebay.configure(marketplace=typed)
    press_test()
    assert seen == [None, sent]


@pytest.mark.parametrize(("sandbox", "domain"), [(False, "ebay.com"), (True, "sandbox.ebay.com")])
def test_the_real_hosts(connect, monkeypatch, sandbox, domain):
    from daybook.sources.api.http import Http, Reply

    asked = []

    def record(self, method, url, **request):
        asked.append(url)
        return Reply(200, "", {"access_token": "an-access-token", "expires_in": 7200}, b"")

    monkeypatch.setattr(Http, "_attempt", record)  # nothing leaves the process
    extra = {"refresh_token": "a-refresh-token", "sandbox": sandbox}
    connect("ebay_api", conn_type="ebay", login="an-app", password="a-cert-id", extra=extra)
    assert press_test()[0]
    assert asked == [
        f"https://api.{domain}/identity/v1/oauth2/token",
        f"https://api.{domain}/sell/fulfillment/v1/order",
        f"https://apiz.{domain}/sell/finances/v1/payout",
    ]
    assert EbayHook("ebay_api").consent("name").link.startswith(f"https://auth.{domain}/oauth2/authorize?")
