"""The stand-in's consent page and rotating tokens.

Tokens are signed and only the spent ones are remembered, so a client's stored token survives a restart. The demo
connection's first token is the one exception to "works once": it begins a new grant each time, and that grant does
not lapse, so that the demo also survives a wiped export root and a long pause.
"""

import secrets
from collections.abc import Callable
from typing import Any

import jwt
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from daybook.demo import logins

ORGANISATION = "0d3a0000-0000-4000-8000-00000000c0de"
ACCESS_SECONDS, REFRESH_SECONDS = 30 * 60, 60 * 86_400

_KEY = "not a secret: it signs only a stand-in's tokens"


class Identity:
    """Add a token to `spent` to revoke it. `issued` lists every pair given out."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self.organisations = [ORGANISATION]
        self.spent: set[str] = set()
        self.issued: list[tuple[str, str]] = []
        self._codes: dict[str, str] = {}

    def new_refresh_token(self, grant: str | None = None) -> str:
        grant = grant or secrets.token_hex(8)
        return self._sign("refresh", grant, 2**31 if grant.startswith("demo-") else REFRESH_SECONDS)

    async def authorize(self, request: Request) -> Response:
        query, address = request.query_params, request.query_params.get("redirect_uri", "")
        known = (query.get("client_id"), query.get("response_type")) == (logins.CLIENT_ID, "code")
        if not (known and address.startswith("https://") and "offline_access" in query.get("scope", "").split()):
            return JSONResponse({"error": "invalid_request"}, 400)
        self._codes[code := secrets.token_urlsafe()] = address
        return logins.consented(request, address, code)

    async def token(self, request: Request) -> Response:
        form = await logins.form(request)
        if "authorization" in request.headers:
            return JSONResponse({"error": "access_denied"}, 401)
        if (form.get("client_id"), form.get("client_secret")) != (logins.CLIENT_ID, logins.CLIENT_SECRET):
            return JSONResponse({"error": "invalid_client"}, 401)
        match form:
            case {"grant_type": "refresh_token", "refresh_token": logins.REFRESH_TOKEN}:
                grant = f"demo-{secrets.token_hex(8)}"
            case {"grant_type": "refresh_token", "refresh_token": token} if claims := self._claims(token, "refresh"):
                self.spent.add(token)
                grant = claims["grant"]
            case {"grant_type": "authorization_code", "code": code, "redirect_uri": address} if (
                self._codes.pop(code, None) == address
            ):
                grant = secrets.token_hex(8)
            case _:
                return JSONResponse({"error": "invalid_grant"}, 400)
        access, refresh = self._sign("access", grant, ACCESS_SECONDS), self.new_refresh_token(grant)
        self.issued.append((access, refresh))
        return JSONResponse(
            {"token_type": "Bearer", "expires_in": ACCESS_SECONDS, "access_token": access, "refresh_token": refresh}
        )

    def admit(self, request: Request) -> str:
        """The grant that the request's token belongs to."""
        claims = self._claims(request.headers.get("authorization", "").removeprefix("Bearer "), "access")
        if not claims or request.headers.get("account-id") not in claims["org_ids"]:
            raise HTTPException(401, "Unauthenticated.")
        return str(claims["grant"])

    def _sign(self, use: str, grant: str, seconds: int) -> str:
        claims = {"use": use, "grant": grant, "jti": secrets.token_hex(16), "org_ids": self.organisations}
        return jwt.encode({**claims, "exp": int(self._clock()) + seconds}, _KEY)

    def _claims(self, token: str, use: str) -> dict[str, Any] | None:
        try:
            claims = jwt.decode(token, _KEY, ["HS256"], options={"verify_exp": False})  # by our own clock, below
        except jwt.InvalidTokenError:
            return None
        return claims if claims["use"] == use and claims["exp"] > self._clock() and token not in self.spent else None
