"""Objects of more than one part. None appears until every part is verified, and a failed one is aborted."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from daybook.errors import DaybookError, PermanentError
from daybook.storage.s3 import content
from daybook.storage.s3.bucket import Bucket, condition, headers_of
from daybook.storage.s3.failures import ConflictError, DamagedError, DeniedError, MissingError, UnsupportedError

log = logging.getLogger(__name__)


class PartPool(ThreadPoolExecutor):
    """Threads with no queue: `submit` waits for a free one, which bounds the parts held in memory."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads, thread_name_prefix="s3-part")
        self._free = threading.Semaphore(threads)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._free.acquire()
        try:
            future = super().submit(function, *args, **kwargs)
        except BaseException:
            self._free.release()
            raise
        future.add_done_callback(lambda _: self._free.release())
        return future


class Multipart:
    """Made by `multipart`. Add the parts in order, then call `complete`."""

    def __init__(self, bucket: Bucket, pool: PartPool, key: str, upload_id: str) -> None:
        self._bucket, self._pool, self._key = bucket, pool, key
        self._upload = {"Key": key, "UploadId": upload_id}
        self._parts: list[Future[str]] = []
        self._digests: dict[int, bytes] = {}
        self._failure: BaseException | None = None
        self._hidden = False
        self._completed = False

    def add(self, data: bytes, digest: bytes | None = None) -> None:
        """The server refuses the part unless it has the MD5 `digest`, which is taken from `data` if not given."""
        self._start(self._send, data, digest)

    def add_copy(self, source: dict[str, Any], first: int, last: int) -> None:
        self._start(self._copy, source, first, last)

    def drain(self) -> None:
        for part in self._parts:
            part.result()

    def complete(self, replaces: str | None = None) -> str:
        """Make the object appear, and return its ETag."""
        parts = [{"PartNumber": number, "ETag": part.result()} for number, part in enumerate(self._parts, 1)]
        reply = self._bucket.call(
            "complete_multipart_upload", **self._upload, MultipartUpload={"Parts": parts}, **condition(replaces)
        )
        self._completed = True
        if not self._digests:  # copied within the server
            return content.bare(reply["ETag"])
        fingerprint = content.fingerprint([digest for _, digest in sorted(self._digests.items())])
        return self._bucket.verified(self._key, reply, fingerprint, hidden=self._hidden)

    def abort_unless_complete(self) -> None:
        if not self._completed:
            wait(self._parts)  # a part that lands after the abort would stay, and be billed
            _abort(self._bucket, self._upload)

    def _start(self, work: Callable[..., str], *args: Any) -> None:
        if self._failure:
            raise self._failure
        if len(self._parts) == content.MAX_PARTS:
            raise PermanentError(f"{self._bucket.location(self._key)} needs more parts than S3 allows. Export less.")
        self._parts.append(self._pool.submit(work, len(self._parts) + 1, *args))
        self._parts[-1].add_done_callback(self._note_failure)

    def _note_failure(self, part: Future[str]) -> None:
        self._failure = self._failure or part.exception()

    def _send(self, number: int, data: bytes, digest: bytes | None) -> str:
        digest = self._digests[number] = digest or content.md5(data)
        reply = self._bucket.call(
            "upload_part", **self._upload, PartNumber=number, Body=data, ContentMD5=content.content_md5(digest)
        )
        etag = content.bare(reply["ETag"])
        if content.hides_md5(headers_of(reply)):
            self._hidden = True
        elif etag != digest.hex() and re.fullmatch("[0-9a-f]{32}", etag):
            raise DamagedError(f"A part of {self._bucket.location(self._key)[:200]} was damaged on its way. Run again.")
        return str(reply["ETag"])

    def _copy(self, number: int, source: dict[str, Any], first: int, last: int) -> str:
        reply = self._bucket.call(
            "upload_part_copy", **self._upload, **source, PartNumber=number, CopySourceRange=f"bytes={first}-{last}"
        )
        return str(reply["CopyPartResult"]["ETag"])


@contextmanager
def multipart(bucket: Bucket, pool: PartPool, key: str, fingerprint: str | None = None) -> Iterator[Multipart]:
    """`fingerprint`, where it is known beforehand, marks the object as Daybook's."""
    metadata = {content.MARK: content.mark(fingerprint)} if fingerprint else {}
    reply = bucket.call("create_multipart_upload", Key=key, ContentType=content.content_type(key), Metadata=metadata)
    upload = Multipart(bucket, pool, key, reply["UploadId"])
    try:
        yield upload
    finally:
        upload.abort_unless_complete()


def abort_abandoned(bucket: Bucket, prefix: str, is_abandoned: Callable[[str, datetime | None], bool]) -> None:
    """Clear what killed writers left. `is_abandoned` gets each unfinished upload's key and start, if known."""
    # One page of 1,000 is enough: the next write clears more.
    with suppress(DeniedError, UnsupportedError):
        for upload in bucket.call("list_multipart_uploads", Prefix=prefix).get("Uploads", ()):
            if is_abandoned(upload["Key"], upload.get("Initiated")):
                _abort(bucket, {"Key": upload["Key"], "UploadId": upload["UploadId"]})


def _abort(bucket: Bucket, upload: dict[str, str]) -> None:
    try:
        with suppress(ConflictError, MissingError):  # already gone
            bucket.call("abort_multipart_upload", **upload)
    except DaybookError as error:
        log.warning("Could not abort the unfinished upload of %s. %s", bucket.location(upload["Key"]), error)
