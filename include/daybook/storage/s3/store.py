"""A store below a prefix of a bucket."""

import builtins
import errno
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from typing import BinaryIO, cast

from daybook.storage.base import PRIVATE, Entry, InvalidKeyError, Store, checked_key, checked_prefix, lock_key
from daybook.storage.s3.bucket import Bucket
from daybook.storage.s3.content import MAX_KEY_BYTES, Put, md5
from daybook.storage.s3.failures import MissingError
from daybook.storage.s3.lease import Lease
from daybook.storage.s3.multipart import Multipart, PartPool, abort_abandoned, multipart
from daybook.storage.s3.streams import ObjectReader, ObjectWriter

LARGEST_COPY = 4 << 30  # S3 copies at most 5 GB in one request
_ABANDONED_AFTER = timedelta(days=1)


class S3Store(Store):
    """While it holds a lock, it changes nothing without confirming that the lock is still its own."""

    def __init__(self, bucket: Bucket, prefix: str) -> None:
        self._bucket, self._prefix = bucket, prefix
        self._leases: set[Lease] = set()
        self._bucket_seen = False

    def location(self, key: str) -> str:
        return self._bucket.location(self._object(key) if key else self._prefix)

    @contextmanager
    def write(self, key: str) -> Iterator[BinaryIO]:
        name = self._object(key)
        self._require_bucket()
        with ExitStack() as stack:
            file = stack.enter_context(ObjectWriter(lambda: stack.enter_context(self._multipart(key))))
            yield cast(BinaryIO, file)
            rest = bytes(file.rest)
            if file.upload:
                file.upload.add(rest)
                self._complete(file.upload)
            else:
                self._confirm_locks()
                self._bucket.put(Put(name, rest, md5(rest)))

    def open(self, key: str) -> BinaryIO:
        try:
            return io.BufferedReader(ObjectReader(self._bucket, self._object(key)), 1 << 18)
        except MissingError:
            raise self._not_found(key) from None

    def copy(self, src: str, dst: str) -> None:
        found, target = self._bucket.head(self._object(src)), self._object(dst)
        if not found:
            raise self._not_found(src)
        if src == dst:
            return
        source = {"CopySource": {"Bucket": self._bucket.name, "Key": found.key}, "CopySourceIfMatch": f'"{found.etag}"'}
        if found.size <= LARGEST_COPY:
            self._confirm_locks()
            self._bucket.call("copy_object", Key=target, **source)
            return
        with self._multipart(dst) as upload:
            for first in range(0, found.size, LARGEST_COPY):
                upload.add_copy(source, first, min(first + LARGEST_COPY, found.size) - 1)
            self._complete(upload)

    def delete(self, key: str) -> None:
        self._confirm_locks()
        self._bucket.call("delete_object", Key=self._object(key))

    def list(self, prefix: str = "") -> Iterator[Entry]:
        entries = [
            Entry(found.key.removeprefix(self._prefix), found.size, found.modified.astimezone(UTC))
            for found in self._bucket.objects(self._prefix + checked_prefix(prefix))
            if not found.key.endswith("/") and not found.key.startswith(f"{self._prefix}{PRIVATE}/")
        ]
        return iter(sorted(entries))  # not every server lists in the order of keys

    def folders(self, prefix: str = "") -> builtins.list[str]:
        names = self._bucket.folders(self._prefix + checked_prefix(prefix))
        return sorted(name for name in names if name and prefix + name != PRIVATE)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        self._require_bucket()
        with Lease(self._bucket, self._prefix + lock_key(name), name) as lease:
            self._leases.add(lease)
            try:
                yield
            finally:
                self._leases.remove(lease)
            lease.confirm()

    def check(self) -> None:
        with self.lock("check"):
            pass

    def _object(self, key: str) -> str:
        name = self._prefix + checked_key(key)
        if len(name.encode()) > MAX_KEY_BYTES:
            raise InvalidKeyError(f"{key[:100]!r}... is too long for S3. Use a shorter name.")
        return name

    def _not_found(self, key: str) -> FileNotFoundError:
        return FileNotFoundError(errno.ENOENT, "No such object", self.location(key))

    def _require_bucket(self) -> None:
        # SeaweedFS would create a misspelt bucket on the first write.
        if not self._bucket_seen:
            self._bucket.check(self._prefix)
            self._bucket_seen = True

    def _confirm_locks(self) -> None:
        for lease in tuple(self._leases):
            lease.confirm()

    def _complete(self, upload: Multipart) -> None:
        upload.drain()
        self._confirm_locks()
        upload.complete()

    @contextmanager
    def _multipart(self, key: str) -> Iterator[Multipart]:
        """A retry clears what its killed attempt left; where there was no retry, a write on a later day does."""
        name, old = self._object(key), datetime.now(UTC) - _ABANDONED_AFTER
        self._confirm_locks()
        abort_abandoned(self._bucket, name, lambda other, _: other == name)
        if "/" in key:
            top_folder = f"{self._prefix}{key.partition('/')[0]}/"
            abort_abandoned(self._bucket, top_folder, lambda _, started: started is not None and started < old)
        with PartPool(4) as pool, multipart(self._bucket, pool, name) as upload:
            yield upload
