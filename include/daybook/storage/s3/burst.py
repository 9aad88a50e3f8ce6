"""Many small objects at once through obstore, several times faster than boto3, whose own work dwarfs such a request.

boto3 sends the first, and obstore takes its address and region from that request, so nothing of the connection is
interpreted twice. Only a plain, verified success counts here: anything else goes back to the caller, to be sent through
boto3 with its retries and its errors.
"""

import asyncio
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from botocore.credentials import RefreshableCredentials
from botocore.utils import get_environ_proxies
from obstore.exceptions import BaseError
from obstore.store import S3Store

from daybook.storage.s3 import content
from daybook.storage.s3.bucket import Bucket
from daybook.storage.s3.content import ABSENT, Put
from daybook.storage.s3.failures import ConflictError, DamagedError, DeniedError, UnsupportedError

if TYPE_CHECKING:
    from obstore.store import ClientConfig, S3Credential

LARGEST = 256 << 10
_CONNECTIONS = 192  # a small request is nearly all waiting; macOS allows 256 open files

# Told of each object that was tried, with its ETag if it was stored, and whether it is known to be intact.
Report = Callable[[Put, str | None, bool], None]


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
        etag = bucket.put(first)
    except (ConflictError, DamagedError, DeniedError, UnsupportedError):
        report(first, None, False)
        return
    finally:
        events.unregister("before-send.s3.PutObject", remember)
    report(first, etag, True)
    if store := _store_like(bucket, requests[-1], first.key):
        asyncio.run(_send_all(store, puts, report, etag_is_md5=etag == first.digest.hex()))


def _store_like(bucket: Bucket, request: Any, key: str) -> S3Store | None:
    """A client that sends what boto3 sent, or None if the connection has settings that only boto3 honours."""
    connection, config = bucket.connection, bucket.connection.client.meta.config
    signature = str(request.headers.get("Authorization", ""))
    region = re.search(r"AWS4-HMAC-SHA256 Credential=[^,]*/\d{8}/([^/]+)/s3/", signature)
    proxied = config.proxies or get_environ_proxies(request.url).keys() & {"http", "https", "all"}
    if not region or connection.arguments or proxied or config.client_cert:
        return None

    def credentials() -> "S3Credential":
        keys = connection.credentials.get_frozen_credentials()
        # boto3 knows when to renew a role's keys, so obstore is to ask for those before every request.
        expiry = datetime.now(UTC) if isinstance(connection.credentials, RefreshableCredentials) else None
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": expiry,
        }

    options: ClientConfig = {
        "allow_http": True,
        "allow_invalid_certificates": connection.verify is False,
        "timeout": timedelta(seconds=config.read_timeout),
    }
    if isinstance(connection.verify, str) and Path(connection.verify).is_file():
        options["root_certificate"] = Path(connection.verify).read_bytes()
    return S3Store(
        bucket.name,
        endpoint=request.url.removesuffix(f"/{quote(key)}"),
        virtual_hosted_style_request=True,  # that is, the endpoint already names the bucket
        region=region[1],
        credential_provider=credentials,
        client_options=options,
        retry_config={"max_retries": 0},
    )


async def _send_all(store: S3Store, puts: Iterator[Put], report: Report, *, etag_is_md5: bool) -> None:
    async def send_in_turn() -> None:
        """Gives up at its first failure, so a server that asks us to slow down loses one connection each time."""
        for put in puts:
            etag = await _send(store, put)
            # Where encryption hides the MD5, the proof is the signature, which covers the body's SHA-256.
            intact = bool(etag) and (etag == put.digest.hex() or not etag_is_md5)
            report(put, etag, intact)
            if not intact:
                return

    await asyncio.gather(*(send_in_turn() for _ in range(_CONNECTIONS)))


async def _send(store: S3Store, put: Put) -> str | None:
    attributes = {"Content-Type": content.content_type(put.key), content.MARK: content.mark(put.digest.hex())}
    try:
        reply = await store.put_async(
            put.key, put.data, attributes=attributes, mode="create" if put.replaces == ABSENT else "overwrite"
        )
    except (BaseError, OSError, ValueError):  # boto3 will meet it too, and explain it
        return None
    return content.bare(reply["e_tag"] or "")
