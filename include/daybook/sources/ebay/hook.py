"""The `ebay` connection: its hosts, tokens and signatures, and what eBay's refusals mean."""

import base64
import hashlib
import re
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import requests

from daybook.errors import DaybookError, PermanentError
from daybook.sources.api.hook import ApiHook
from daybook.sources.api.http import Reply
from daybook.sources.api.oauth import Client, Consent, Tokens, error_code, tokens_from
from daybook.sources.ebay.signing import SigningKey

ORDERS = "/sell/fulfillment/v1/order"
TRANSACTIONS = "/sell/finances/v1/transaction"
PAYOUTS = "/sell/finances/v1/payout"

_BASE_SCOPE = "https://api.ebay.com/oauth/api_scope"
_ORDERS_SCOPE, _FINANCES_SCOPE = "sell.fulfillment.readonly", "sell.finances"


class EbayHook(ApiHook):
    conn_type = "ebay"
    default_conn_name = "ebay_api"
    hook_name = "eBay"
    login_label, password_label = "App ID", "Cert ID"
    quota_advice = "The quota is daily, and the next run catches up. If this recurs, ask eBay for a higher call limit."

    @cached_property
    def sandbox(self) -> bool:
        word = self.field("sandbox").lower()
        if word not in ("", "false", "no", "0", "true", "yes", "1"):
            raise PermanentError(f"The connection's sandbox field is {word[:40]!r}. Set it to true or false.")
        return word in ("true", "yes", "1")

    @cached_property
    def marketplace(self) -> str:
        typed = self.field("marketplace") or "US"
        site = re.sub(r"[\s.-]+", "_", typed.upper()).removeprefix("EBAY_")
        if not re.fullmatch("[A-Z]{2}|MOTORS(_US)?", site):
            raise PermanentError(f"The connection's marketplace is {typed[:40]!r}. Use an id such as EBAY_GB.")
        return "EBAY_GB" if site == "UK" else f"EBAY_{site}"

    @property
    def grant_id(self) -> str:
        """Changes when the seller consents again, or another seller does. It reveals nothing of the token."""
        return hashlib.sha256(self._refresh_token.encode()).hexdigest()[:16]

    def get(self, path: str, params: dict[str, Any]) -> Reply:
        return self.client.get(self._url("api" if path == ORDERS else "apiz", path), params)

    def check(self) -> str:
        self.get(ORDERS, {"limit": 1})
        self.get(PAYOUTS, {"limit": 1})
        return f"Signed in to eBay{' (sandbox)' if self.sandbox else ''}. Orders and Finances can be read."

    def consent(self, ru_name: str) -> Consent:
        scope = " ".join(f"{_BASE_SCOPE}/{name}" for name in (_ORDERS_SCOPE, _FINANCES_SCOPE))
        page = self._url("auth", "/oauth2/authorize")
        return Consent(page, client_id=self.required("login"), redirect_uri=ru_name, scope=scope)

    def exchange(self, code: str, ru_name: str) -> Tokens:
        return self._tokens(grant_type="authorization_code", code=code, redirect_uri=ru_name)

    def create_signing_key(self) -> dict[str, str]:
        """The extras that hold a new key. eBay shows the private part only this once."""
        application = self._tokens(grant_type="client_credentials", scope=_BASE_SCOPE)
        reply = self.http.send(
            "POST",
            self._url("apiz", "/developer/key_management/v1/signing_key"),
            headers={"Authorization": f"Bearer {application.access}"},
            json={"signingKeyCipher": "ED25519"},
        )
        key = reply.body if reply.ok and isinstance(reply.body, dict) else {}
        if not (key.get("privateKey") and key.get("jwe")):
            raise DaybookError(f"eBay made no signing key (HTTP {reply.status}). Run {self.connect_command} again.")
        return {"signing_private_key": key["privateKey"], "signing_jwe": key["jwe"]}

    def _url(self, subdomain: str, path: str) -> str:
        return self.url(f"{subdomain}{'.sandbox' if self.sandbox else ''}.ebay.com", path)

    @property
    def _refresh_token(self) -> str:
        # A token holds no spaces or %, but a pasted one may be wrapped or still percent-encoded.
        return unquote("".join(self.required("refresh_token").split()))

    @cached_property
    def client(self) -> Client:
        signs = self.field("signing_private_key") or self.field("signing_jwe")
        key = SigningKey(self.required("signing_private_key"), self.required("signing_jwe")) if signs else None

        def prepare(request: requests.PreparedRequest, _: Tokens) -> None:
            if "/sell/finances/" in request.path_url:
                request.headers["X-EBAY-C-MARKETPLACE-ID"] = self.marketplace
                if key:
                    key.sign(request)

        def renew(_: str | None) -> Tokens:
            return self._tokens(grant_type="refresh_token", refresh_token=self._refresh_token)

        return Client(self.http, renew, self._explain, prepare)

    def _tokens(self, **form: str) -> Tokens:
        keys = base64.b64encode(f"{self.required('login')}:{self.required('password')}".encode()).decode()
        url = self._url("api", "/identity/v1/oauth2/token")
        reply = self.http.send("POST", url, headers={"Authorization": f"Basic {keys}"}, data=form)
        if reply.ok:
            return tokens_from(reply, "eBay")
        code = error_code(reply)
        if code == "invalid_client":
            raise PermanentError(
                "eBay does not accept the App ID and Cert ID (invalid_client). Copy both again from one "
                f"{'sandbox' if self.sandbox else 'production'} keyset, or change the connection's Sandbox field."
            )
        if code == "invalid_grant" and "refresh_token" in form:
            raise PermanentError(
                "eBay no longer accepts the refresh token (invalid_grant): it is 18 months old, was revoked, is "
                f"incomplete or belongs to another keyset. Get a new one with {self.connect_command}."
            )
        raise PermanentError(f"eBay refused to issue a token ({code}). Run {self.connect_command} again.")

    def _explain(self, reply: Reply) -> str | None:
        error_id = _error_id(reply)
        if error_id == 215001:
            return (
                "eBay wants signed requests from this seller, as from all in the EU and UK (215001). "
                f"Run {self.connect_command}, which makes the signing key."
            )
        if error_id // 1000 == 215:
            return (
                f"eBay rejected the request's signature ({error_id}). Keys last three years: check the machine's "
                f"clock, then run {self.connect_command} for a new key."
            )
        if reply.status == 403:
            scope = _ORDERS_SCOPE if reply.path.endswith(ORDERS) else _FINANCES_SCOPE
            return (
                f"eBay denied access (HTTP 403), so the token probably lacks the scope {scope}. "
                f"Run {self.connect_command} and consent as the account's owner."
            )
        if reply.status == 401:
            return f"eBay rejected a new access token (HTTP 401). Run {self.connect_command}."
        if error_id == 30850:
            return "eBay says the dates asked for are in the future (30850). Set this machine's clock right."
        return None


def _error_id(reply: Reply) -> int:
    try:
        return int(reply.body["errors"][0]["errorId"])
    except (LookupError, TypeError, ValueError):
        return 0
