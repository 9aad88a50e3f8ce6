"""Many small objects at once, several times faster than boto3, whose own work dwarfs such a request.

boto3 sends the first. The others repeat its request (address, region, encryption headers) with another key and body,
so nothing of the connection is interpreted twice. Only a plain, verified success counts here: anything else goes back
to the caller, to be sent through boto3 with its retries and its errors.
"""

import asyncio
import hashlib
import hmac
import re
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from botocore.httpsession import get_cert_path
from botocore.utils import get_environ_proxies

from daybook.storage.s3 import content
from daybook.storage.s3.bucket import Bucket
from daybook.storage.s3.content import ABSENT, Put
from daybook.storage.s3.failures import ConflictError, DamagedError, DeniedError, UnsupportedError

LARGEST = 256 << 10
_CONNECTIONS = 128  # a small request is nearly all waiting
_UNSIGNED = "UNSIGNED-PAYLOAD"

# Told of each object that was tried, with its ETag, or None if it is not known to be stored.
Report = Callable[[Put, str | None], None]


def burst(bucket: Bucket, puts: Iterator[Put], report: Report) -> None:
    """Stops at trouble, and then leaves the rest of `puts` unread."""
    first = next(puts, None)
    if first is None:
        return
    requests: list[Any] = []

    def remember(request: Any, **_: Any) -> None:
        requests.append(request)

    events = bucket.connection.client.meta.events
    events.register("before-send.s3.PutObject", remember)
    try:
        report(first, bucket.put(first))
    except (ConflictError, DamagedError, DeniedError, UnsupportedError):
        report(first, None)
        return
    finally:
        events.unregister("before-send.s3.PutObject", remember)
    pattern = _Pattern(bucket, requests[-1], first.key)
    if pattern.is_repeatable:
        with bucket.explained(""):  # renewing a role's keys can fail
            asyncio.run(_send_all(pattern, puts, report))


class _Pattern:
    """A PutObject that the server accepted, to be signed anew (Signature Version 4) for other objects."""

    def __init__(self, bucket: Bucket, request: Any, key: str) -> None:
        connection = bucket.connection
        config = connection.client.meta.config
        self.url = urlsplit(request.url)
        self.timeout = config.read_timeout
        self._verify = connection.verify
        self._credentials = connection.credentials
        self._base = self.url.path.removesuffix(quote(key))
        sent = {
            name.lower(): value.decode() if isinstance(value, bytes) else value
            for name, value in request.headers.items()
        }
        scope = re.match(r"AWS4-HMAC-SHA256 Credential=[^,]*/\d{8}/([^/]+)/s3/", sent.get("authorization", ""))
        self._region = scope[1] if scope else ""
        self._headers = {
            name: " ".join(value.split())
            for name, value in sent.items()
            if name.startswith(("x-amz-", "cache-control")) and name != "x-amz-security-token"
        }
        self.is_repeatable = bool(
            scope
            and sent.get("x-amz-content-sha256") == _UNSIGNED
            and "x-amz-sdk-checksum-algorithm" not in sent
            and not (config.proxies or get_environ_proxies(request.url).get(self.url.scheme) or config.client_cert)
        )

    def tls(self) -> ssl.SSLContext | None:
        if self.url.scheme != "https":
            return None
        trusted = get_cert_path(self._verify or True)
        context = ssl.create_default_context(**{"capath" if Path(trusted).is_dir() else "cafile": trusted})
        if not self._verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def request(self, put: Put) -> bytes:
        keys = self._credentials.get_frozen_credentials()  # renews those of a role when they near their end
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        path = self._base + quote(put.key)
        headers = self._headers | {
            "host": self.url.netloc,
            "content-md5": content.content_md5(put.digest),
            "content-type": content.content_type(put.key),
            "x-amz-date": now,
            f"x-amz-meta-{content.MARK}": content.mark(put.digest.hex()),
        }
        if keys.token:
            headers["x-amz-security-token"] = keys.token
        if put.replaces is not None:
            headers |= {"if-none-match": "*"} if put.replaces == ABSENT else {"if-match": f'"{put.replaces}"'}
        names = sorted(headers)
        lines, signed = [f"{name}:{headers[name]}" for name in names], ";".join(names)
        canonical = "\n".join(("PUT", path, "", *lines, "", signed, _UNSIGNED))
        scope = f"{now[:8]}/{self._region}/s3/aws4_request"
        statement = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        signature = hmac.digest(_signing_key(keys.secret_key, scope), statement.encode(), "sha256").hex()
        proof = f"AWS4-HMAC-SHA256 Credential={keys.access_key}/{scope}, SignedHeaders={signed}, Signature={signature}"
        head = (f"PUT {path} HTTP/1.1", *lines, f"authorization:{proof}", f"content-length:{len(put.data)}", "", "")
        return "\r\n".join(head).encode() + put.data


@lru_cache(maxsize=1)
def _signing_key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key


async def _send_all(pattern: _Pattern, puts: Iterator[Put], report: Report) -> None:
    tls = pattern.tls()
    await asyncio.gather(*(_send_in_turn(pattern, tls, puts, report) for _ in range(_CONNECTIONS)))


async def _send_in_turn(pattern: _Pattern, tls: ssl.SSLContext | None, puts: Iterator[Put], report: Report) -> None:
    """Gives up at its first failure, so a server that asks us to slow down loses one connection each time."""
    put = next(puts, None)
    # Whatever went wrong, boto3 will meet it too, and explain it.
    with suppress(OSError, EOFError, asyncio.LimitOverrunError):
        while put:
            opening = asyncio.open_connection(pattern.url.hostname, pattern.url.port or (443 if tls else 80), ssl=tls)
            reader, writer = await asyncio.wait_for(opening, pattern.timeout)
            with closing(writer):
                reusable = True
                while put and reusable:
                    writer.write(pattern.request(put))
                    async with asyncio.timeout(pattern.timeout):
                        etag, reusable = _read_reply(await reader.readuntil(b"\r\n\r\n"), put)
                    report(put, etag)
                    put = next(puts, None) if etag else None
    if put:
        report(put, None)


def _read_reply(head: bytes, put: Put) -> tuple[str | None, bool]:
    """The ETag, if the reply proves that the object is stored, and whether the connection can be used again."""
    status, *lines = head.decode("latin-1").split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    etag = content.bare(headers.get("etag", ""))
    stored = status[8:12] == " 200" and (etag == put.digest.hex() or content.hides_md5(headers))
    is_open = status.startswith("HTTP/1.1") and "close" not in headers.get("connection", "").lower()
    return etag if stored and etag else None, is_open and headers.get("content-length") == "0"
