"""One HTTP exchange with a vendor: bounded in time and size, decoded as JSON, and retried when that may help."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

import msgspec
import requests
import tenacity
from urllib3.exceptions import HTTPError, InvalidHeader
from urllib3.util import Retry

from daybook.errors import DaybookError, PermanentError

log = logging.getLogger(__name__)

ATTEMPTS = 5
FIRST_BACKOFF_SECONDS = 1.0
CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 60.0
REPLY_SECONDS = 300.0
LONGEST_WAIT_SECONDS = 120  # a longer Retry-After is left to a retry of the task, which holds no worker
LARGEST_REPLY_MIB = 32  # a full page is about 1 MiB

Auth = Callable[[requests.PreparedRequest], requests.PreparedRequest]

_decode = msgspec.json.Decoder(float_hook=Decimal).decode


@dataclass(frozen=True)
class Reply:
    """A success or a refusal (4xx). `body` is None after a 204, and for a refusal that is not JSON."""

    status: int
    path: str
    body: Any = field(repr=False)
    raw: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return self.status < 300


class TransientError(DaybookError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Http:
    """Safe to share between threads. `quota_advice` says what to do about a 429 that does not clear."""

    def __init__(self, vendor: str, quota_advice: str, attempts: int = ATTEMPTS) -> None:
        self.vendor = vendor
        self._quota_advice = quota_advice
        self._attempts = attempts
        self._session = requests.Session()
        self._session.headers.update({"Accept": "application/json", "User-Agent": "daybook"})

    def send(self, method: str, url: str, auth: Auth | None = None, *, once: bool = False, **request: Any) -> Reply:
        """`auth` runs before every attempt. `once` is for a request that must not be repeated if its reply is lost."""
        backoff = tenacity.wait_exponential(FIRST_BACKOFF_SECONDS) + tenacity.wait_random(0, FIRST_BACKOFF_SECONDS / 4)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, TransientError) and error.retry_after <= LONGEST_WAIT_SECONDS
            ),
            stop=tenacity.stop_after_attempt(1 if once else self._attempts),
            wait=lambda state: max(backoff(state), _failure(state).retry_after),
            before_sleep=_log_retry,
            reraise=True,
        )
        # With no `auth` at all, requests would send whatever ~/.netrc holds.
        return retrying(self._attempt, method, url, auth=auth or (lambda prepared: prepared), **request)

    def _attempt(self, method: str, url: str, **request: Any) -> Reply:
        address = urlsplit(url)
        timeout = (CONNECT_SECONDS, SILENCE_SECONDS)
        try:
            # A redirect could carry tokens and secrets to another host.
            with self._session.request(
                method, url, timeout=timeout, stream=True, allow_redirects=False, **request
            ) as response:
                self._raise_unless_answered(response, address.path)
                raw = self._download(response)
        except (requests.RequestException, HTTPError) as error:
            raise TransientError(
                f"No complete reply from {self.vendor} at {address.hostname} ({type(error).__name__}). "
                "Check the network and the vendor's status page, then run again."
            ) from error
        try:
            body = None if response.status_code == 204 else _decode(raw)
        except (ValueError, RecursionError):
            if response.ok:
                raise TransientError(
                    f"{self.vendor} answered {address.path} with something that is not JSON, perhaps a maintenance "
                    "or proxy page. Run again later."
                ) from None
            body = None
        return Reply(response.status_code, address.path, body, raw)

    def _raise_unless_answered(self, response: requests.Response, path: str) -> None:
        status = response.status_code
        if status == 429:
            message = f"{self.vendor}'s call quota is used up (HTTP 429). {self._quota_advice}"
            raise TransientError(message, _retry_after(response))
        if status >= 500 or status == 408:
            message = f"{self.vendor} failed with HTTP {status} on {path}. The fault is on their side: run again later."
            raise TransientError(message, _retry_after(response))
        if 300 <= status < 400:
            raise DaybookError(
                f"{self.vendor} redirected {path} (HTTP {status}), and Daybook sends tokens nowhere else. "
                "Check the connection's API URL and any proxy."
            )

    def _download(self, response: requests.Response) -> bytes:
        deadline = time.monotonic() + REPLY_SECONDS
        raw = bytearray()
        # Not iter_content, which waits for a full chunk however slowly it trickles in.
        while chunk := response.raw.read1(256 * 1024, decode_content=True):
            raw += chunk
            if len(raw) > LARGEST_REPLY_MIB * 2**20:
                raise PermanentError(
                    f"A reply from {self.vendor} is over {LARGEST_REPLY_MIB} MiB, far more than a page holds. "
                    "Check the connection's API URL and any proxy."
                )
            if time.monotonic() > deadline:
                raise requests.Timeout
        return bytes(raw)


def _retry_after(response: requests.Response) -> float:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return 0


def _failure(state: tenacity.RetryCallState) -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error


def _log_retry(state: tenacity.RetryCallState) -> None:
    log.warning("Attempt %d failed; next in %.0f s. %s", state.attempt_number, state.upcoming_sleep, _failure(state))
