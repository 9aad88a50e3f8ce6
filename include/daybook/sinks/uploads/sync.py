"""Makes each object equal to its file, sends only what differs, and deletes nothing."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress

from daybook.errors import DaybookError
from daybook.sinks.uploads.reading import FileChangedError, OpenFile, UnreadableError, opened
from daybook.sinks.uploads.remote import Remote
from daybook.sinks.uploads.selection import LocalFile
from daybook.sinks.uploads.tally import Problem, Tally
from daybook.storage.base import PRIVATE
from daybook.storage.s3 import burst, content
from daybook.storage.s3.bucket import Bucket, Object
from daybook.storage.s3.content import ABSENT, Put, md5
from daybook.storage.s3.failures import ConflictError, DamagedError, DeniedError, MissingError, UnsupportedError
from daybook.storage.s3.multipart import PartPool, abort_abandoned, multipart

log = logging.getLogger(__name__)

_THREADS = 8
_PAUSES = (0, 0.1, 0.5)  # before each attempt at one file


class _ForeignError(DaybookError):
    """The object has other content, and Daybook did not write it."""


class _UnseenError(DaybookError):
    """The object seems to have other content, and the keys may not read it."""


_PROBLEMS = {
    _UnseenError: Problem.UNSEEN,
    _ForeignError: Problem.FOREIGN,
    DeniedError: Problem.DENIED,
    UnreadableError: Problem.UNREADABLE,
    FileChangedError: Problem.CHANGING,
    ConflictError: Problem.CONTESTED,
    MissingError: Problem.CONTESTED,
    DamagedError: Problem.DAMAGED,
}


def sync(bucket: Bucket, prefix: str, files: Sequence[LocalFile], *, overwrite: bool) -> Tally:
    """Raises if any file is not in the bucket at the end. A failure of the server stops the run; a file's does not."""
    tally = Tally(len(files))
    by_key = {}
    for file in files:
        if _is_valid_key(prefix + file.name) and not file.name.startswith(f"{PRIVATE}/"):
            by_key[prefix + file.name] = file
        else:
            tally.fail(file.name, Problem.BAD_NAME)
    if by_key:
        _Sync(bucket, Remote(bucket, prefix, by_key, overwrite=overwrite), by_key, tally, overwrite).run()
    tally.raise_problems()
    return tally


def _is_valid_key(key: str) -> bool:
    try:
        # Some servers turn a backslash into a slash without a word, and so store the file under another's key.
        return len(key.encode()) <= content.MAX_KEY_BYTES and "\\" not in key
    except UnicodeEncodeError:
        return False


class _Sync:
    def __init__(
        self, bucket: Bucket, remote: Remote, files: dict[str, LocalFile], tally: Tally, overwrite: bool
    ) -> None:
        self._bucket, self._remote, self._tally, self._overwrite = bucket, remote, tally, overwrite
        self._left = dict(files)
        # Sent in the burst with no proof that they arrived intact, each with the ETag that it got, if any.
        self._unconfirmed: dict[str, str | None] = {}
        self._conditional = not overwrite
        self._stopping = threading.Event()
        self._parts = PartPool(_THREADS)

    def run(self) -> None:
        # The calling thread only waits, so that Airflow's time-out or SIGTERM finds it where it can stop cleanly.
        pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="upload")
        try:
            pool.submit(self._send_small_files).result()
            keys = iter(list(self._left))
            workers = [pool.submit(self._work_through, keys) for _ in range(_THREADS)]
            for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
                worker.result()
        finally:
            self._stopping.set()
            self._parts.shutdown(wait=False)  # the next part then raises, which aborts its upload
            pool.shutdown()
            self._remote.save()

    def _send_small_files(self) -> None:
        def report(put: Put, etag: str | None, intact: bool) -> None:
            if etag and intact:
                self._tally.moved(len(put.data))
                self._finish(put.key, len(put.data), etag, put.digest.hex(), sent=True)
            else:
                self._unconfirmed[put.key] = etag

        burst.burst(self._bucket, self._plain_puts(), report)

    def _plain_puts(self) -> Iterator[Put]:
        """Small files that can be sent with no question asked. Unchanged ones are settled on the way."""
        for key, file in list(self._left.items()):
            if self._stopping.is_set():
                return
            if file.size > burst.LARGEST or not self._remote.knows(key):
                continue
            data = None
            with suppress(FileChangedError, UnreadableError), opened(file) as source:
                data = source.read_whole() if source.size <= burst.LARGEST else None
            if data is None:
                continue
            digest, found = md5(data), self._remote.find(key)
            if found and self._matches(found, len(data), digest.hex()):
                self._finish(key, len(data), found.etag, digest.hex(), sent=False)
            elif self._overwrite or not found:
                yield Put(key, data, digest, ABSENT if self._conditional else None)

    def _work_through(self, keys: Iterator[str]) -> None:
        for key in keys:
            if self._stopping.is_set():
                return
            try:
                self._sync_with_retries(key)
            except tuple(_PROBLEMS) as error:
                if isinstance(error, DeniedError) and not (self._tally.sent or self._tally.unchanged):
                    raise  # no sign that any other file would fare better
                self._tally.fail(self._left[key].name, _PROBLEMS[type(error)])

    def _sync_with_retries(self, key: str) -> None:
        for pause in _PAUSES:
            time.sleep(pause)
            conditional = self._conditional
            try:
                return self._sync_file(key, is_first_attempt=not pause)
            except UnsupportedError:
                if not conditional:
                    raise
                log.info("This server has no conditional writes, so objects are judged by the listing alone")
                self._conditional = False
                return self._sync_with_retries(key)
            except (FileChangedError, ConflictError, MissingError, DamagedError):
                if pause == _PAUSES[-1]:
                    raise
        return None

    def _sync_file(self, key: str, *, is_first_attempt: bool) -> None:
        found = self._remote.find(key) if is_first_attempt else self._look_again(key)
        with opened(self._left[key]) as source:
            data = source.read_whole() if source.size <= content.PART_SIZE else None
            digests = self._digests(source) if data is None else [md5(data)]
            fingerprint = content.fingerprint(digests)
            may_replace = self._overwrite or (found and found.etag == self._unconfirmed.get(key))
            if found and not self._matches(found, source.size, fingerprint) and not may_replace:
                found = self._examine(found, source.size, fingerprint)
            if found and self._matches(found, source.size, fingerprint):
                return self._finish(key, source.size, found.etag, fingerprint, sent=key in self._unconfirmed)
            replaces = (found.etag if found else ABSENT) if self._conditional else None
            if data is None:
                if is_first_attempt:  # later, an unfinished upload could only be that of a run beside this one
                    abort_abandoned(self._bucket, key, lambda other, _: other == key)
                etag = self._send_parts(key, source, digests, replaces)
            else:
                etag = self._bucket.put(Put(key, data, digests[0], replaces))
                self._tally.moved(source.size)
            return self._finish(key, source.size, etag, fingerprint, sent=True)

    def _matches(self, found: Object, size: int, fingerprint: str) -> bool:
        return found.size == size and self._remote.fingerprint(found) == fingerprint

    def _look_again(self, key: str) -> Object | None:
        try:
            return self._bucket.head(key)
        except DeniedError:
            return self._remote.find(key)

    def _examine(self, listed: Object, size: int, fingerprint: str) -> Object | None:
        """The object as it is now, unless it must be left alone: it differs, and its mark is not true of its content.

        A copy that someone edited can still carry the mark, which is why the mark holds the fingerprint.
        """
        try:
            found = self._bucket.head(listed.key)
            if found and found.mark != content.mark(self._remote.fingerprint(found)):
                if found.mark is None and found.size != size:
                    raise _ForeignError
                stored = self._bucket.fingerprint(found.key, found.etag)
                self._remote.learn(found.key, found.etag, stored)
                if stored != fingerprint and found.mark != content.mark(stored):
                    raise _ForeignError
        except DeniedError as error:
            raise _UnseenError from error
        return found

    def _digests(self, source: OpenFile) -> list[bytes]:
        size = content.part_size(source.size)
        digests = list(self._parts.map(lambda offset: source.md5(offset, size), range(0, source.size, size)))
        source.confirm_unchanged()
        return digests

    def _send_parts(self, key: str, source: OpenFile, digests: list[bytes], replaces: str | None) -> str:
        """The second reading. The server holds each part against the digest from the first."""
        size = content.part_size(source.size)
        with multipart(self._bucket, self._parts, key, content.fingerprint(digests)) as upload:
            try:
                for number, digest in enumerate(digests):
                    upload.add(part := source.read(number * size, size), digest)
                    self._tally.moved(len(part))
                upload.drain()
            except DamagedError:
                source.confirm_unchanged()
                raise
            source.confirm_unchanged()
            return upload.complete(replaces)

    def _finish(self, key: str, size: int, etag: str, fingerprint: str, *, sent: bool) -> None:
        self._remote.learn(key, etag, fingerprint)
        self._tally.count(size, sent=sent)
        del self._left[key]
