"""Keeps WorkflowMax's current tokens, because each refresh token works only once.

They live in the export store: every worker, the API server and the CLI reach it, and it has a lock. An Airflow
Variable has no lock, and is encrypted only where a Fernet key is set.

Both the file's name and its encryption key are derived from the first refresh token, the one in the connection. So
the exports alone reveal nothing, every connection that holds that token (the Test button's temporary copy too)
shares one file, and a new token in the connection starts a new file.
"""

import base64
from collections.abc import Callable

import msgspec
import tenacity
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from daybook.errors import DaybookError, PermanentError
from daybook.sources.api.oauth import Tokens
from daybook.storage.store import Store

FOLDER = ".tokens"  # no connection's folder begins with a dot
SAVE_PATIENCE_SECONDS = 120.0


class TokenStore:
    def __init__(self, store: Store, first_token: str) -> None:
        derived = HKDF(SHA256(), 48, salt=None, info=b"daybook workflowmax tokens v1").derive(first_token.encode())
        self._store, self._first_token = store, first_token
        self._key = f"{FOLDER}/workflowmax-{derived[32:].hex()}.v1"
        self._cipher = Fernet(base64.urlsafe_b64encode(derived[:32]))

    def current(self, rejected: str | None, refresh: Callable[[str], Tokens]) -> Tokens:
        """Tokens whose access token is fresh and not `rejected`. `refresh` spends a refresh token."""
        with self._store.lock(self._key):
            stored = self._load()
            if stored.fresh and stored.access != rejected:
                return stored
            self._save(stored)  # find out that saving fails before the token is spent, not after
            spent = stored.refresh or self._first_token
            renewed = refresh(spent)
            self._save_or_lose(msgspec.structs.replace(renewed, refresh=renewed.refresh or spent))
            return renewed

    def _load(self) -> Tokens:
        sealed = self._store.read_bytes(self._key)
        if sealed is None:
            return Tokens(access="", expires_at=0)
        try:
            return msgspec.json.decode(self._cipher.decrypt(sealed), type=Tokens)
        except InvalidToken:
            raise PermanentError(
                f"{self._store.location(self._key)} is damaged. Get a new token with `daybook connect workflowmax`."
            ) from None

    def _save(self, tokens: Tokens) -> None:
        self._store.write_bytes(self._key, self._cipher.encrypt(msgspec.json.encode(tokens)))

    def _save_or_lose(self, tokens: Tokens) -> None:
        """This process holds the only copy, so sit out a short outage of the store."""
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(DaybookError),
            stop=tenacity.stop_after_delay(SAVE_PATIENCE_SECONDS),
            wait=tenacity.wait_exponential(0.1, max=5),
            reraise=True,
        )
        try:
            patiently(self._save, tokens)
        except DaybookError as error:
            raise PermanentError(
                "WorkflowMax's new refresh token could not be saved, and the old one is spent. "
                "Mend the export store (see `daybook doctor`), then run `daybook connect workflowmax`."
            ) from error
