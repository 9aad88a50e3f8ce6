"""A lock on S3: an object that its holder keeps rewriting, each time on condition that nobody else has.

A lease that has not been rewritten for SECONDS is free. Its age is the server's Date less its Last-Modified, so no
two clocks are compared. A holder that was paused or cut off for that long learns it from `confirm`, before it writes.
"""

import json
import logging
import random
import threading
import time
import uuid
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple, Self

from daybook.errors import DaybookError, PermanentError
from daybook.storage.s3.bucket import Bucket, headers_of
from daybook.storage.s3.content import ABSENT, Put, bare, md5
from daybook.storage.s3.failures import ConflictError, MissingError, UnsupportedError

log = logging.getLogger(__name__)

SECONDS = 30.0


class _State(NamedTuple):
    etag: str
    holder: str | None
    age: float


class Lease:
    def __init__(self, bucket: Bucket, key: str, name: str) -> None:
        self._bucket, self._key, self._name = bucket, key, name
        self._id = uuid.uuid4().hex
        self._etag = ABSENT
        self._renewed = 0.0
        self._writing = threading.Lock()
        self._released = threading.Event()

    def __enter__(self) -> Self:
        try:
            self._acquire()
            self._prove_conditions()
        except UnsupportedError as error:
            raise PermanentError(
                f"The server of {self._bucket.location('')} has no conditional writes, so two runs could overwrite "
                "each other. Upgrade it, or set DAYBOOK_EXPORT_ROOT to a folder or another server."
            ) from error
        threading.Thread(target=self._keep, name="s3-lease", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        # Not a delete, which few servers can make conditional. If this fails, the lease runs out by itself.
        with self._writing, suppress(DaybookError):
            self._rewrite(holder=None)

    def confirm(self) -> None:
        """Raise unless the lease is ours, with at least half of its time left."""
        # The wall clock, because the monotonic one stands still while a laptop sleeps.
        while not (self._released.is_set() or 0 <= time.time() - self._renewed < SECONDS / 2):
            self._renew()

    def _acquire(self) -> None:
        pause = 0.0
        while True:
            state = self._read()
            if state.holder in (None, self._id) or state.age > SECONDS:
                with suppress(ConflictError, MissingError):
                    return self._write(self._id, state.etag)
            elif not pause:
                log.info("Waiting for another run to release %s", self._name)
            pause = min(pause * 2 + 0.02, 1)
            time.sleep(pause * random.uniform(0.5, 1))

    def _prove_conditions(self) -> None:
        """Some servers accept conditions and ignore them."""
        for false_condition in (ABSENT, "0" * 32):
            with suppress(ConflictError):
                self._write(self._id, false_condition)
                self._write(None, self._etag)
                raise UnsupportedError

    def _keep(self) -> None:
        while not self._released.wait(SECONDS / 6):
            try:
                self._renew()
            except DaybookError as error:
                log.warning("Could not renew the lock on %s. %s", self._name, error)

    def _renew(self) -> None:
        with self._writing:
            if not self._released.is_set():
                self._rewrite(self._id)

    def _rewrite(self, holder: str | None) -> None:
        while True:
            with suppress(ConflictError, MissingError):
                return self._write(holder, self._etag)
            # Either it was taken, or an earlier write of ours landed and its reply was lost.
            state = self._read()
            if state.holder != self._id or state.etag == self._etag:
                raise DaybookError(f"This run was silent for so long that another took over {self._name}. Run again.")
            self._etag = state.etag

    def _write(self, holder: str | None, replaces: str) -> None:
        started = time.time()
        # The nonce gives every write an ETag of its own.
        data = json.dumps({"version": 1, "holder": holder, "nonce": uuid.uuid4().hex}).encode()
        self._etag = self._bucket.put(Put(self._key, data, md5(data), replaces))
        self._renewed = started

    def _read(self) -> _State:
        try:
            reply = self._bucket.call("get_object", Key=self._key)
        except MissingError:
            return _State(ABSENT, None, 0)
        # A server behind some front ends sends two Date headers, which arrive joined by a comma.
        now = parsedate_to_datetime(headers_of(reply)["date"].partition("GMT")[0] + "GMT")
        try:
            holder = json.loads(self._bucket.read(self._key, reply["Body"]))["holder"]
        except (ValueError, KeyError, TypeError):
            holder = "unknown"  # it runs out like any other
        return _State(bare(reply["ETag"]), holder, (now - reply["LastModified"]).total_seconds())
