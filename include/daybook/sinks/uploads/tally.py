"""Counts a run's files, logs its progress, and words its failure."""

import logging
import threading
import time
from enum import Enum

from daybook.errors import DaybookError, PermanentError

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 5


class Problem(Enum):
    """Why one file was not sent, and what to do. It stops no other file."""

    FOREIGN = "the bucket has other content that Daybook did not write. Run with overwrite, or use another prefix"
    UNSEEN = "the keys may not read the object to see who wrote it. Allow s3:GetObject, or run with overwrite"
    DENIED = "S3 denied the write. Allow s3:PutObject there, and set any encryption that the bucket demands"
    UNREADABLE = "Airflow may not read the file. Change its permissions"
    BAD_NAME = "the name has a backslash, is not UTF-8, is over 1,024 bytes, or is in .daybook/. Rename it"
    CHANGING = "the file kept changing while it was read, or is gone. Run again once it is finished"
    CONTESTED = "another writer kept changing the object. Run again"
    DAMAGED = "the server did not store what was sent. Check it and any proxy, then run with overwrite"


_PASSING = {Problem.CHANGING, Problem.CONTESTED, Problem.DAMAGED}


class Tally:
    def __init__(self, total: int) -> None:
        self.total = total
        self.sent = self.unchanged = self.bytes_sent = self.bytes_unchanged = 0
        self._bytes_moved = 0
        self._problems: dict[Problem, list[str]] = {}
        self._logged = time.monotonic()
        self._lock = threading.Lock()

    def count(self, size: int, *, sent: bool) -> None:
        with self._lock:
            if sent:
                self.sent += 1
                self.bytes_sent += size
            else:
                self.unchanged += 1
                self.bytes_unchanged += size
        self.moved(0)

    def moved(self, size: int) -> None:
        """Bytes on their way, whether or not their file will be finished."""
        with self._lock:
            self._bytes_moved += size
            if time.monotonic() - self._logged >= _PROGRESS_SECONDS:
                self._logged = time.monotonic()
                done = self.sent + self.unchanged
                log.info("%d of %d files done, %.1f MB sent", done, self.total, self._bytes_moved / 1e6)

    def fail(self, name: str, problem: Problem) -> None:
        log.error("Did not send %r: %s.", name, problem.value)
        with self._lock:
            self._problems.setdefault(problem, []).append(name)

    def raise_problems(self) -> None:
        if not self._problems:
            return
        problem = next(problem for problem in Problem if problem in self._problems)
        names = [repr(name)[:80] for name in sorted(self._problems[problem])[:3]]
        others = sum(map(len, self._problems.values())) - len(names)
        kind = DaybookError if _PASSING & set(self._problems) else PermanentError
        raise kind(
            f"Did not send {', '.join(names)}: {problem.value}. "
            + (f"The log names {others:,} more not sent. " if others else "")
            + f"Sent {self.sent:,}, unchanged {self.unchanged:,}."
        )
