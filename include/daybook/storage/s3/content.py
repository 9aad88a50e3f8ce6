"""What S3 knows of an object's content: its fingerprint, which is the ETag that plain S3 gives it, and its type."""

import base64
import hashlib
import mimetypes
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from daybook.errors import PermanentError

PART_SIZE = 8 << 20  # as the AWS CLI and boto3, so that their objects have our fingerprints
MAX_PARTS = 10_000
MAX_KEY_BYTES = 1024
_MAX_PART_SIZE = 4 << 30

# The object's metadata that says Daybook wrote it: "1:" and the fingerprint. 1 is the format's version.
MARK = "daybook"

# Python's own table lacks these, and slim images have no /etc/mime.types.
_OFFICE = "application/vnd.openxmlformats-officedocument"
_TYPES = {
    ".docx": f"{_OFFICE}.wordprocessingml.document",
    ".pptx": f"{_OFFICE}.presentationml.presentation",
    ".xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    ".gz": "application/gzip",
    ".md": "text/markdown",
    ".parquet": "application/vnd.apache.parquet",
    ".webp": "image/webp",
}


class Put(NamedTuple):
    """An object to write in one request. `replaces` is the ETag it must now have, ABSENT, or None for any state."""

    key: str
    data: bytes
    digest: bytes
    replaces: str | None = None


ABSENT = ""


def md5(data: bytes) -> bytes:
    return hashlib.md5(data, usedforsecurity=False).digest()


def content_md5(digest: bytes) -> str:
    return base64.b64encode(digest).decode()


def part_size(size: int) -> int:
    part = PART_SIZE
    while size > part * MAX_PARTS:
        part *= 2
    if part > _MAX_PART_SIZE:
        raise PermanentError(f"A file of {size:,} bytes is too large for S3. Split it.")
    return part


def fingerprint(digests: Sequence[bytes]) -> str:
    """From the MD5 of each part."""
    return digests[0].hex() if len(digests) == 1 else f"{md5(b''.join(digests)).hex()}-{len(digests)}"


def mark(of: str) -> str:
    return f"1:{of}"


def bare(etag: str) -> str:
    return etag.strip('"')


def hides_md5(headers: Mapping[str, str]) -> bool:
    """With KMS or a customer's key the ETag is no hash. The server has then checked Content-MD5 by itself."""
    with_kms = headers.get("x-amz-server-side-encryption", "").startswith("aws:kms")
    return with_kms or "x-amz-server-side-encryption-customer-algorithm" in headers


def content_type(key: str) -> str:
    return _type_of(key[key.rfind(".") :].lower() if "." in key.rpartition("/")[2] else "")


@lru_cache
def _type_of(suffix: str) -> str:
    guessed, compression = mimetypes.guess_type(f"file{suffix}")
    return _TYPES.get(suffix) or (not compression and guessed) or "application/octet-stream"
