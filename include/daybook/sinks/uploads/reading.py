"""Reads one version of a file, or notices that it changed.

Everything is read twice and must agree, and the file's size and times must stand still meanwhile. Times alone are too
coarse, and a write through a memory map need not move them.
"""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager

from daybook.errors import DaybookError, PermanentError
from daybook.sinks.uploads.selection import LocalFile

_PIECE = 512 << 10


class FileChangedError(DaybookError):
    pass


class UnreadableError(PermanentError):
    pass


class OpenFile:
    """Threads may read it at the same time."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.status = os.fstat(descriptor)
        self.size = self.status.st_size

    def read(self, offset: int, size: int) -> bytes:
        wanted = min(size, self.size - offset)
        data = b""
        with _explained():
            while len(data) < wanted and (more := os.pread(self._descriptor, wanted - len(data), offset + len(data))):
                data += more
        if len(data) < wanted:
            raise FileChangedError
        return data

    def md5(self, offset: int, size: int) -> bytes:
        """In pieces that stay in the processor's cache."""
        digest, end = hashlib.md5(usedforsecurity=False), min(offset + size, self.size)
        for start in range(offset, end, _PIECE):
            digest.update(self.read(start, min(_PIECE, end - start)))
        return digest.digest()

    def read_whole(self) -> bytes:
        data = self.read(0, self.size)
        if data != self.read(0, self.size):
            raise FileChangedError
        self.confirm_unchanged()
        return data

    def confirm_unchanged(self) -> None:
        then, now = self.status, os.fstat(self._descriptor)
        if (now.st_size, now.st_mtime_ns, now.st_ctime_ns) != (then.st_size, then.st_mtime_ns, then.st_ctime_ns):
            raise FileChangedError


@contextmanager
def opened(file: LocalFile) -> Iterator[OpenFile]:
    with _explained():
        descriptor = os.open(file.path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        found = OpenFile(descriptor)
        # Editors replace a file when they save it. But a folder above it must not have become a link.
        replaced = found.status.st_ino != file.inode
        if not stat.S_ISREG(found.status.st_mode) or (replaced and os.path.realpath(file.path) != file.path):
            raise FileChangedError
        yield found
    finally:
        os.close(descriptor)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise UnreadableError from error
    except OSError as error:  # removed, replaced by a link, or on a share that failed
        raise FileChangedError from error
