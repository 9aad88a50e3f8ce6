"""What every store offers, and the rules for its keys."""

import builtins
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from typing import BinaryIO, NamedTuple

from daybook.errors import PermanentError

# The store's own locks and unfinished files. No key may name it, and no listing shows it.
PRIVATE = ".daybook"


class InvalidKeyError(PermanentError):
    """The key is malformed, or leads out of the store."""


class Entry(NamedTuple):
    key: str
    size: int
    modified: datetime  # in UTC


class Store(ABC):
    """Files below one root. A key is a relative POSIX path; a prefix is a folder's key, or "" for the root."""

    @abstractmethod
    def location(self, key: str) -> str:
        """The path or s3:// address, for people."""

    @abstractmethod
    def write(self, key: str) -> AbstractContextManager[BinaryIO]:
        """A file to stream into. It appears whole on a clean exit, and not at all otherwise."""

    @abstractmethod
    def open(self, key: str) -> BinaryIO:
        """A seekable reader that never mixes two versions of a file. Raises FileNotFoundError if there is none."""

    @abstractmethod
    def copy(self, src: str, dst: str) -> None:
        """Replace `dst` in one step, without reading `src`. Raises FileNotFoundError if there is none."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """A file that is already gone is no error."""

    @abstractmethod
    def list(self, prefix: str = "") -> Iterator[Entry]:
        """Every file in the folder, at any depth, in the order of their keys."""

    @abstractmethod
    def folders(self, prefix: str = "") -> builtins.list[str]:
        """The sorted names (not keys) of the folders directly inside it."""

    @abstractmethod
    def lock(self, name: str) -> AbstractContextManager[None]:
        """Wait until no other thread, process or machine holds `name`, which is any text. Not re-entrant."""

    @abstractmethod
    def check(self) -> None:
        """Raise a Daybook error unless the store can be written to."""

    def read_bytes(self, key: str) -> bytes | None:
        try:
            with self.open(key) as file:
                return file.read()
        except FileNotFoundError:
            return None

    def write_bytes(self, key: str, data: bytes) -> None:
        with self.write(key) as file:
            file.write(data)


def checked_key(key: str) -> str:
    parts = key.split("/")
    if {"", ".", ".."} & set(parts) or parts[0].lower() == PRIVATE or re.search(r"[\\\x00-\x1f\x7f\ud800-\udfff]", key):
        raise InvalidKeyError(f"{key[:200]!r} is not a path inside the export root. Use a plain relative path.")
    return key


def checked_prefix(prefix: str) -> str:
    """The prefix with one slash at its end, or "" for the root."""
    return prefix and checked_key(prefix.removesuffix("/")) + "/"


def lock_key(name: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[:80]
    return f"{PRIVATE}/locks/{readable}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
