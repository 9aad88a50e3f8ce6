"""What the bucket holds, learnt without a request for each file."""

import logging
import os
from collections.abc import Collection
from contextlib import suppress

import msgspec

from daybook.errors import DaybookError, PermanentError
from daybook.storage.base import PRIVATE
from daybook.storage.s3.bucket import Bucket, Object
from daybook.storage.s3.content import Put, md5
from daybook.storage.s3.failures import DeniedError, MissingError

log = logging.getLogger(__name__)


class _Index(msgspec.Struct):
    version: int
    objects: dict[str, tuple[str, str]]  # key: ETag, fingerprint


class Remote:
    """A listing gives each object's ETag, which is usually its fingerprint.

    Where it is not (KMS, a customer's key, another tool's part size), the pair is kept in an index in the bucket. An
    entry counts only while the object has that ETag, so a stale or lost index costs time and nothing else.
    """

    def __init__(self, bucket: Bucket, prefix: str, keys: Collection[str], *, overwrite: bool) -> None:
        self._bucket = bucket
        self._index_key = f"{prefix}{PRIVATE}/fingerprints.json"
        self._listed: dict[str, Object] = {}
        self._listed_all = True
        self._learnt: dict[str, tuple[str, str]] = {}
        self._is_blind = False
        try:
            self._list(keys)
        except DeniedError as error:
            if not overwrite:
                raise PermanentError(
                    f"The keys of connection {bucket.connection.conn_id} may not list {bucket.location(prefix)[:200]}, "
                    "so Daybook cannot see what it would replace. Allow s3:ListBucket and s3:GetObject, "
                    "or run with overwrite."
                ) from error
            log.info("These keys may not list the bucket, so every file is sent")
            self._is_blind = True
        self._index = self._load() if self._listed else {}

    def knows(self, key: str) -> bool:
        """Whether `find` needs no request."""
        return self._listed_all or key in self._listed

    def find(self, key: str) -> Object | None:
        return self._listed.get(key) if self.knows(key) else self._bucket.head(key)

    def fingerprint(self, found: Object) -> str:
        """As far as is known without a request. The ETag stands in for one that is not."""
        etag, fingerprint = self._index.get(found.key, (None, ""))
        return fingerprint if etag == found.etag else found.etag

    def learn(self, key: str, etag: str, fingerprint: str) -> None:
        if etag != fingerprint and self._index.get(key) != (etag, fingerprint):
            self._index[key] = self._learnt[key] = (etag, fingerprint)

    def save(self) -> None:
        if self._learnt and not self._is_blind:
            try:
                data = msgspec.json.encode(_Index(1, self._load() | self._learnt))
                self._bucket.put(Put(self._index_key, data, md5(data)))
            except DaybookError as error:
                log.warning("Could not save the fingerprints, so the next run compares by downloading. %s", error)

    def _list(self, keys: Collection[str]) -> None:
        # Among millions of other objects it is quicker to ask for each of ours.
        enough = 5_000 + 50 * len(keys)
        start = os.path.commonprefix(list(keys))  # noqa: RUF071 (S3's prefixes go by characters, not by folders)
        for seen, found in enumerate(self._bucket.objects(start)):
            if found.key in keys:
                self._listed[found.key] = found
            if len(self._listed) == len(keys) or seen == enough:
                self._listed_all = len(self._listed) == len(keys)
                return

    def _load(self) -> dict[str, tuple[str, str]]:
        with suppress(MissingError, DeniedError, msgspec.DecodeError):
            body = self._bucket.call("get_object", Key=self._index_key)["Body"]
            index = msgspec.json.decode(self._bucket.read(self._index_key, body), type=_Index)
            return index.objects if index.version == 1 else {}
        return {}
