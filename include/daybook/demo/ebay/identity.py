"""The stand-in's consent page, tokens and signing keys."""

import base64
import re
import secrets
from collections.abc import Callable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from daybook.demo import logins

APPLICATION = "https://api.ebay.com/oauth/api_scope"
ORDERS, FINANCES = f"{APPLICATION}/sell.fulfillment.readonly", f"{APPLICATION}/sell.finances"
RU_NAME = "demo-runame"
TOKEN_SECONDS = 7200

_COVERED = '("x-ebay-signature-key" "@method" "@path" "@authority")'


class RefusalError(Exception):
    """Becomes a reply in eBay's error format."""

    def __init__(self, status: int, error_id: int, message: str) -> None:
        error = {"errorId": error_id, "domain": "ACCESS" if status == 403 else "API", "category": "REQUEST"}
        self.response = JSONResponse({"errors": [{**error, "message": message}]}, status)


class Identity:
    """Remove an entry of `refresh_tokens` or `access_tokens` to revoke it."""

    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self.refresh_tokens = {logins.REFRESH_TOKEN: {ORDERS, FINANCES}}
        self.access_tokens: dict[str, tuple[set[str], int]] = {}  # scopes and expiry
        self._codes: dict[str, set[str]] = {}
        self._signing_keys: dict[str, Ed25519PublicKey] = {}

    async def authorize(self, request: Request) -> Response:
        query = request.query_params
        asked = [query.get(name) for name in ("client_id", "redirect_uri", "response_type")]
        if asked != [logins.CLIENT_ID, RU_NAME, "code"]:
            return _oauth_error("invalid_request")
        self._codes[code := _new_token()] = set(query.get("scope", "").split())
        return logins.consented(request, "https://example.com/accepted", code)

    async def token(self, request: Request) -> Response:
        keys = base64.b64encode(f"{logins.CLIENT_ID}:{logins.CLIENT_SECRET}".encode()).decode()
        if request.headers.get("authorization") != f"Basic {keys}":
            return _oauth_error("invalid_client", 401)
        form, extras = await logins.form(request), {}
        match form:
            case {"grant_type": "refresh_token", "refresh_token": token} if token in self.refresh_tokens:
                scopes = self.refresh_tokens[token]
            case {"grant_type": "authorization_code", "code": code, "redirect_uri": name} if (
                code in self._codes and name == RU_NAME
            ):
                self.refresh_tokens[token := _new_token()] = scopes = self._codes.pop(code)
                extras = {"refresh_token": token, "refresh_token_expires_in": 47_304_000}
            case {"grant_type": "client_credentials"}:
                scopes = {APPLICATION}
            case _:
                return _oauth_error("invalid_grant")
        if not set(form.get("scope", "").split()) <= scopes:
            return _oauth_error("invalid_scope")
        self.access_tokens[access := _new_token()] = (scopes, self._now() + TOKEN_SECONDS * 1000)
        return JSONResponse(
            {"access_token": access, "expires_in": TOKEN_SECONDS, "token_type": "User Access Token", **extras}
        )

    async def signing_key(self, request: Request) -> Response:
        self.admit(request, APPLICATION)
        if await request.json() != {"signingKeyCipher": "ED25519"}:
            raise RefusalError(400, 210006, "The stand-in makes ED25519 keys only")
        key, created = Ed25519PrivateKey.generate(), self._now() // 1000
        self._signing_keys[jwe := secrets.token_urlsafe(64)] = key.public_key()
        private = key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, NoEncryption())
        public = key.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
        return JSONResponse(
            {
                "signingKeyId": secrets.token_hex(8),
                "signingKeyCipher": "ED25519",
                "jwe": jwe,
                "privateKey": base64.b64encode(private).decode(),
                "publicKey": base64.b64encode(public).decode(),
                "creationTime": created,
                "expirationTime": created + 3 * 365 * 86_400,
            }
        )

    def admit(self, request: Request, scope: str) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme != "Bearer":
            raise RefusalError(400, 1003 if scheme else 1002, "The Authorization header must hold a Bearer token")
        scopes, expiry = self.access_tokens.get(token, (set(), 0))
        if expiry <= self._now():
            raise RefusalError(401, 1001, "Invalid access token")
        if scope not in scopes:
            raise RefusalError(403, 1100, "Access denied")

    def verify_signature(self, request: Request) -> None:
        jwe = request.headers.get("x-ebay-signature-key")
        if not jwe:
            raise RefusalError(403, 215001, "Missing x-ebay-signature-key header")
        parameters = request.headers.get("signature-input", "").removeprefix("sig1=")
        signature = re.fullmatch("sig1=:([A-Za-z0-9+/]{86}==):", request.headers.get("signature", ""))
        if not (
            signature and jwe in self._signing_keys and re.fullmatch(rf"{re.escape(_COVERED)};created=\d+", parameters)
        ):
            raise RefusalError(403, 215122, "Signature validation failed")
        signed = (
            f'"x-ebay-signature-key": {jwe}\n"@method": {request.method}\n"@path": {request.url.path}\n'
            f'"@authority": {request.headers["host"]}\n"@signature-params": {parameters}'
        )
        try:
            self._signing_keys[jwe].verify(base64.b64decode(signature[1]), signed.encode())
        except InvalidSignature:
            raise RefusalError(403, 215120, "Signature validation failed") from None


def _new_token() -> str:
    """With the characters that break a client which does not encode eBay's."""
    return f"v^1.1#i^1#t^{secrets.token_hex(24)}+/=="


def _oauth_error(code: str, status: int = 400) -> Response:
    return JSONResponse({"error": code, "error_description": "Refused by the stand-in"}, status)
