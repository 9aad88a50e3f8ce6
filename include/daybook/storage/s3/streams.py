"""Objects as binary files, in flat memory."""

import io
from collections.abc import Callable
from typing import Any

from daybook.storage.s3.bucket import Bucket, condition
from daybook.storage.s3.content import PART_SIZE, bare
from daybook.storage.s3.failures import not_s3
from daybook.storage.s3.multipart import Multipart


class ObjectReader(io.RawIOBase):
    """Streams one reply for as long as reading goes straight on, and asks for the same version after a seek."""

    _body: Any = None

    def __init__(self, bucket: Bucket, key: str) -> None:
        self._bucket, self._key = bucket, key
        reply = bucket.call("get_object", Key=key)
        self._size: int = reply["ContentLength"]
        self._etag, self._body = bare(reply["ETag"]), reply["Body"]
        self._position = self._body_position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("Cannot seek to before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._read(PART_SIZE), b""))

    def close(self) -> None:
        if self._body:
            self._body.close()
        super().close()

    def _read(self, size: int) -> bytes:
        if self._position >= self._size:
            return b""
        if self._position != self._body_position:
            self._body.close()
            reply = self._bucket.call(
                "get_object", Key=self._key, Range=f"bytes={self._position}-", **condition(self._etag)
            )
            self._body = reply["Body"]
            if (bare(reply["ETag"]), reply["ContentLength"]) != (self._etag, self._size - self._position):
                raise not_s3(self._bucket.connection.conn_id)
        data = self._bucket.read(self._key, self._body, size)
        self._position = self._body_position = self._position + len(data)
        return data


class ObjectWriter(io.BufferedIOBase):
    """Sends each part as it fills. Closing it publishes nothing: its maker does, with `upload` and `rest`."""

    def __init__(self, begin: Callable[[], Multipart]) -> None:
        self._begin = begin
        self._written = 0
        self.upload: Multipart | None = None
        self.rest = bytearray()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._written

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        view = memoryview(data).cast("B")
        size = len(view)
        while len(view) > (room := PART_SIZE - len(self.rest)):
            self.upload = self.upload or self._begin()
            self.upload.add(b"".join((self.rest, view[:room])))
            self.rest.clear()
            view = view[room:]
        self.rest += view
        self._written += size
        return size
