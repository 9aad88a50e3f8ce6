"""A store in a folder. Locks are the kernel's, so they end with the process that holds them."""

import builtins
import errno
import fcntl
import io
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from daybook.errors import DaybookError, PermanentError
from daybook.storage.base import PRIVATE, Entry, InvalidKeyError, Store, checked_key, checked_prefix, lock_key

log = logging.getLogger(__name__)

_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root.expanduser().absolute()

    def location(self, key: str) -> str:
        return str(self.root / (key and checked_key(key)))

    @contextmanager
    def write(self, key: str) -> Iterator[BinaryIO]:
        with self._draft_of(key) as draft:
            with _explained(self.root):
                raw = _Draft(draft, self.root)
            # Errors from the caller's block pass unchanged: an OSError there may be about a socket, not this disk.
            with raw:
                file = io.BufferedWriter(raw, 1 << 18)
                yield file
                file.close()

    def open(self, key: str) -> BinaryIO:
        with _explained(self.root), suppress(*_ABSENT):
            return self._path(key).open("rb")
        raise FileNotFoundError(errno.ENOENT, "No such file", self.location(key))

    def copy(self, src: str, dst: str) -> None:
        with self.open(src), self._draft_of(dst) as draft, _explained(self.root):
            try:
                # Safe to share, because the store replaces files and never edits them.
                draft.hardlink_to(self._path(src))
            except OSError:  # SMB shares and FAT have no hard links
                shutil.copyfile(self._path(src), draft)

    def delete(self, key: str) -> None:
        path = self._path(key)
        with _explained(self.root), suppress(*_ABSENT):
            path.unlink()
        # As on S3, a folder goes with its last file; but not while a writer may be about to move a file into it.
        with suppress(OSError), self._lock_file("drafts") as guard:
            if _try_lock(guard):
                for folder in Path(key).parents[:-1]:
                    (self.root / folder).rmdir()

    def list(self, prefix: str = "") -> Iterator[Entry]:
        prefix = checked_prefix(prefix)
        for child in self._children(prefix):
            if child.is_dir(follow_symlinks=False):
                yield from self.list(prefix + child.name)
            elif child.is_file(follow_symlinks=False):
                with _explained(self.root), suppress(FileNotFoundError):
                    status = child.stat()
                    yield Entry(prefix + child.name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))

    def folders(self, prefix: str = "") -> builtins.list[str]:
        children = self._children(checked_prefix(prefix))
        return sorted(child.name for child in children if child.is_dir(follow_symlinks=False))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with self._lock_file(f"named {name}") as file:
            with _explained(self.root):
                if not _try_lock(file):
                    log.info("Waiting for another run to release %s", name)
                    fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def check(self) -> None:
        with self._drafts() as drafts, _explained(self.root):
            probe = drafts / uuid.uuid4().hex
            probe.write_bytes(b"check")
            probe.unlink()

    def _path(self, key: str) -> Path:
        path = self.root / checked_key(key)
        if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.root)):
            raise InvalidKeyError(f"{path} is a link that leads out of the export root. Remove the link.")
        return path

    def _children(self, prefix: str) -> builtins.list[os.DirEntry[str]]:
        with _explained(self.root), suppress(*_ABSENT):
            with os.scandir(self._path(prefix[:-1]) if prefix else self.root) as found:
                children = [child for child in found if prefix + child.name != PRIVATE]
            return sorted(children, key=lambda child: child.name + "/" * child.is_dir(follow_symlinks=False))
        return []

    @contextmanager
    def _draft_of(self, key: str) -> Iterator[Path]:
        """A path to fill, which takes the key's place, durably, on a clean exit."""
        target = self._path(key)
        with self._drafts() as drafts:
            draft = drafts / uuid.uuid4().hex
            try:
                yield draft
                with _explained(self.root):
                    _sync(draft)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    draft.replace(target)
                    for folder in Path(key).parents:
                        _sync(self.root / folder)
            finally:
                with suppress(OSError):
                    draft.unlink()

    @contextmanager
    def _drafts(self) -> Iterator[Path]:
        """Writers share a lock on this folder. One who finds nobody else there clears what killed writers left."""
        folder = self.root / PRIVATE / "drafts"
        with self._lock_file("drafts") as guard:
            with _explained(self.root):
                folder.mkdir(exist_ok=True)
                if _try_lock(guard):
                    for abandoned in folder.iterdir():
                        abandoned.unlink()
                fcntl.flock(guard, fcntl.LOCK_SH)
            yield folder

    @contextmanager
    def _lock_file(self, name: str) -> Iterator[BinaryIO]:
        # Never deleted: a waiter would then lock a file that newcomers no longer see.
        path = self.root / lock_key(name)
        with _explained(self.root):
            path.parent.mkdir(parents=True, exist_ok=True)
            file = path.open("a+b")
        with file:
            try:
                yield file
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # closing is not enough if a forked child has a copy


class _Draft(io.FileIO):
    def __init__(self, path: Path, root: Path) -> None:
        super().__init__(path, "xb")
        self._root = root

    def write(self, data: Any) -> int:
        with _explained(self._root):
            return super().write(data)


def _try_lock(file: BinaryIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _explained(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = f"Cannot use the export folder {root}: {error.strerror or error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DaybookError(f"{cause} Free some space, or move DAYBOOK_EXPORT_ROOT to a larger disk.") from error
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST):
            raise PermanentError(f"{cause} Set DAYBOOK_EXPORT_ROOT to a folder that Airflow may write to.") from error
        if error.errno == errno.ENAMETOOLONG:
            raise InvalidKeyError(f"{cause} Use a shorter name.") from error
        raise DaybookError(f"{cause} Check the disk or share that holds it.") from error
