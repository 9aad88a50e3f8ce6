"""OAuth 2 with a refresh token: the consent round trip, the token endpoint, and a client that stays signed in."""

import re
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

import msgspec
import requests
from airflow.sdk.log import mask_secret

from daybook.errors import DaybookError, PermanentError
from daybook.sources.api.http import Auth, Http, Reply

RENEW_EARLY_SECONDS = 60


class Tokens(msgspec.Struct, frozen=True):
    access: str
    expires_at: float
    refresh: str | None = None

    def __post_init__(self) -> None:
        for token in filter(None, (self.access, self.refresh)):
            mask_secret(token)

    def __repr__(self) -> str:
        return "Tokens(...)"

    @property
    def fresh(self) -> bool:
        return time.time() < self.expires_at - RENEW_EARLY_SECONDS


def tokens_from(reply: Reply, vendor: str) -> Tokens:
    """Read a token endpoint's success. Only the access token is insisted on, since a refresh token may be spent."""
    body = reply.body if isinstance(reply.body, dict) else {}
    access, refresh, life = body.get("access_token"), body.get("refresh_token"), str(body.get("expires_in"))
    if not access or not isinstance(access, str):
        raise DaybookError(f"{vendor}'s token reply holds no access token. Check the connection's API URL.")
    # With no stated life, a token is used until it is refused.
    expires_at = time.time() + (int(life) if life.isdecimal() else 2**31)
    return Tokens(access, expires_at, refresh if isinstance(refresh, str) else None)


def error_code(reply: Reply) -> str:
    """Why a token endpoint refused, in one word. Its free text is never shown: it may quote the secret it got."""
    code = reply.body.get("error") if isinstance(reply.body, dict) else None
    return code if isinstance(code, str) and re.fullmatch("[a-z_]{1,40}", code) else f"HTTP {reply.status}"


class Consent:
    """The link that a person opens, and the check of the address that their browser is sent back to."""

    def __init__(self, page: str, **params: str) -> None:
        self._state = secrets.token_urlsafe(16)
        self.link = f"{page}?{urlencode({'response_type': 'code', **params, 'state': self._state}, quote_via=quote)}"

    def code(self, pasted: str) -> str:
        # Terminals wrap long lines and people add quotes; an address holds neither spaces nor quotes.
        query = parse_qs("".join(pasted.split()).strip("<>\"'").partition("?")[2].partition("#")[0])
        if "error" in query or query.get("isAuthSuccessful") == ["false"]:
            raise PermanentError("Consent was declined or refused. Open the link again and agree.")
        if "code" not in query:
            raise PermanentError("That address holds no code. Paste the whole address that you reach after agreeing.")
        if query.get("state") != [self._state]:
            raise PermanentError("That address belongs to another attempt (its state differs). Use the link above.")
        return query["code"][0]


class RefusedError(PermanentError):
    """The vendor answered 4xx to a call that had a good token."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """Reads from a vendor with a bearer token, from any number of threads.

    It takes no address from a reply, so the token goes only where the hook sends it.
    `renew(rejected)` gives an access token other than the rejected one. `explain(reply)` gives the cause and cure
    of a refusal that the vendor's module knows. `prepare` adds headers to each attempt.
    """

    def __init__(
        self,
        http: Http,
        renew: Callable[[str | None], Tokens],
        explain: Callable[[Reply], str | None] = lambda reply: None,
        prepare: Callable[[requests.PreparedRequest, Tokens], None] = lambda request, tokens: None,
    ) -> None:
        self._http, self._renew, self._explain, self._prepare = http, renew, explain, prepare
        self._lock = threading.Lock()
        self._tokens: Tokens | None = None
        self._failure: DaybookError | None = None

    def tokens(self, rejected: Tokens | None = None) -> Tokens:
        with self._lock:
            if self._failure:
                # Other threads and later tables must not send a refresh again whose outcome is unknown.
                raise self._failure
            if self._tokens is None or self._tokens is rejected or not self._tokens.fresh:
                try:
                    self._tokens = self._renew(rejected.access if rejected else None)
                except DaybookError as error:
                    self._failure = error
                    raise
            return self._tokens

    def get(self, url: str, params: Mapping[str, Any] | None = None) -> Reply:
        tokens = self.tokens()
        reply = self._http.send("GET", url, self._auth(tokens), params=params)
        if reply.status == 401:
            tokens = self.tokens(rejected=tokens)
            reply = self._http.send("GET", url, self._auth(tokens), params=params)
        if not reply.ok:
            raise RefusedError(self._explain(reply) or self._unexplained(reply, tokens), reply.status)
        return reply

    def _auth(self, tokens: Tokens) -> Auth:
        def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers["Authorization"] = f"Bearer {tokens.access}"
            self._prepare(request, tokens)
            return request

        return authorize

    def _unexplained(self, reply: Reply, tokens: Tokens) -> str:
        text = reply.raw[:20_000].decode(errors="replace").replace(tokens.access, "***")
        return (
            f"{self._http.vendor} refused {reply.path} with HTTP {reply.status}: {' '.join(text.split())[:200]}. "
            "Check the connection; if it is right, the API has changed, so report this message."
        )
