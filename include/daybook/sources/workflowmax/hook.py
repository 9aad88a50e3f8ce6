"""The `workflowmax` connection: its rotating token, its organisation, and the pace of its calls."""

from functools import cached_property
from typing import Any

import jwt
import requests

from daybook.errors import PermanentError
from daybook.sources.api.hook import ApiHook
from daybook.sources.api.http import Reply
from daybook.sources.api.oauth import Client, Consent, Tokens, error_code, tokens_from
from daybook.sources.api.pacing import Pacer
from daybook.sources.workflowmax.token_store import TokenStore
from daybook.storage.store import export_store

# 60 calls a minute, and the 10 a second that one client reports. The slack is for calls that arrive unevenly.
LIMITS = {61.0: 60, 1.05: 10}

_API_HOST, _OAUTH_HOST = "api.workflowmax.com", "oauth.workflowmax.com"
_SCOPE = "openid profile email workflowmax offline_access"


class WorkflowMaxHook(ApiHook):
    conn_type = "workflowmax"
    default_conn_name = "workflowmax_api"
    hook_name = "WorkflowMax"
    login_label, password_label = "Client id", "Client secret"
    quota_advice = "An organisation's apps share 60 calls a minute and 5,000 a day. Run later, or with fewer tables."

    def get(self, resource: str, params: dict[str, Any] | None = None) -> Reply:
        return self.client.get(self.url(_API_HOST, f"/v2/{resource}"), params)

    def check(self) -> str:
        match self.get("me").body:
            case {"Organization": {"Name": str(name)}}:
                return f"Signed in to WorkflowMax as {name[:100]}."
        return "Signed in to WorkflowMax."

    def consent(self, redirect_uri: str) -> Consent:
        page = self.url(_OAUTH_HOST, "/oauth/authorize")
        client_id = self.required("login")
        return Consent(page, client_id=client_id, redirect_uri=redirect_uri, scope=_SCOPE, prompt="consent")

    def exchange(self, code: str, redirect_uri: str) -> Tokens:
        return self._tokens(grant_type="authorization_code", code=code, redirect_uri=redirect_uri)

    @cached_property
    def client(self) -> Client:
        # A pasted token may be wrapped over several lines.
        store = TokenStore(export_store(), "".join(self.required("refresh_token").split()))
        pacer = Pacer(LIMITS)

        def refresh(token: str) -> Tokens:
            return self._tokens(grant_type="refresh_token", refresh_token=token, scope=_SCOPE)

        def prepare(request: requests.PreparedRequest, tokens: Tokens) -> None:
            request.headers["account-id"] = self._account_id(tokens)
            pacer.wait()

        return Client(self.http, lambda rejected: store.current(rejected, refresh), self._explain, prepare)

    def _account_id(self, tokens: Tokens) -> str:
        typed, offered = self.field("account_id"), organisations(tokens)
        matching = [org for org in offered if not typed or org.lower() == typed.lower()]
        if len(matching) == 1:
            return matching[0]
        if typed and not offered:
            return typed
        choices = f"one of {', '.join(offered[:8])}" if offered else "the organisation's id"
        cause = "cannot reach that Account id" if typed else "names no single organisation"
        raise PermanentError(f"The WorkflowMax login {cause}. Set the connection's Account id to {choices}.")

    def _tokens(self, **form: str) -> Tokens:
        # The keys go in the body: WorkflowMax refuses Basic authentication, whatever its guide says.
        keys = {"client_id": self.required("login"), "client_secret": self.required("password")}
        reply = self.http.send("POST", self.url(_OAUTH_HOST, "/oauth/token"), once=True, data={**form, **keys})
        if reply.ok:
            return tokens_from(reply, "WorkflowMax")
        code = error_code(reply)
        if code in ("invalid_client", "access_denied"):
            raise PermanentError(
                f"WorkflowMax does not accept the client id and secret ({code}). Copy both again from your app."
            )
        if "refresh_token" in form and reply.status in (400, 401):
            raise PermanentError(
                f"WorkflowMax no longer accepts the refresh token ({code}): it went unused for 60 days, was revoked, "
                "or was spent by another program, under another export root or by a run that was cut off. "
                f"Get a new one with {self.connect_command}."
            )
        raise PermanentError(f"WorkflowMax refused to issue a token ({code}). Run {self.connect_command} again.")

    def _explain(self, reply: Reply) -> str | None:
        if reply.status == 401:
            return f"WorkflowMax rejected a new token (HTTP 401). Check the Account id, or run {self.connect_command}."
        if reply.status == 403:
            return (
                f"WorkflowMax denied access to {reply.path} (HTTP 403). Leave that table out, or run "
                f"{self.connect_command} as someone with the privilege 'Authorize 3rd Party Full Access'."
            )
        return None


def organisations(tokens: Tokens) -> list[str]:
    """The ids that an access token is good for. WorkflowMax checks the signature; this only reads the claim."""
    try:
        claim = jwt.decode(tokens.access, options={"verify_signature": False}).get("org_ids") or []
    except jwt.InvalidTokenError:
        return []
    return [str(org) for org in (claim if isinstance(claim, list) else [claim])]
