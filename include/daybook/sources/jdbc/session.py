"""Reads tables and queries over one Airflow connection."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import pyarrow as pa

from daybook.sources.jdbc.columns import DoesNotFitError
from daybook.sources.jdbc.failures import TooWideError
from daybook.sources.jdbc.hook import DriverFolderHook
from daybook.sources.jdbc.link import Link
from daybook.sources.jdbc.tables import Table
from daybook.sources.jdbc.worker import stopping_on_sigterm

log = logging.getLogger(__name__)

T = TypeVar("T")

LOGIN_SECONDS = 60.0
# Batches are sized by the rows so far. If rows suddenly grow past memory, the query is run again with the next cap.
_MAX_BATCH_ROWS = (4096, 128, 1)


@contextmanager
def open_session(conn_id: str, login_seconds: float = LOGIN_SECONDS) -> Iterator["Session"]:
    session = Session(DriverFolderHook(conn_id), login_seconds)
    with stopping_on_sigterm():
        try:
            yield session
        finally:
            session.close()


class Session:
    """Connects when first used, and again after a failure, which may have left the connection unusable."""

    def __init__(self, hook: DriverFolderHook, login_seconds: float) -> None:
        self._hook, self._login_seconds = hook, login_seconds
        self._link: Link | None = None

    def product(self) -> str:
        with self._linked() as link:
            return link.product()

    def tables(self) -> list[Table]:
        with self._linked() as link:
            return link.tables()

    def read(self, query: str, consume: Callable[[pa.RecordBatchReader], T], *, typed: bool) -> T:
        """Give the query's rows to `consume`, which must keep nothing if its reader fails: it may be called again.

        With `typed`, decimals, dates and timestamps have Arrow's types. Without, they are the driver's text.
        """
        as_text: set[int] = set()
        caps = list(_MAX_BATCH_ROWS)
        while True:
            try:
                with self._linked() as link:
                    return consume(link.read(query, typed=typed, as_text=as_text, max_rows=caps[0]))
            except DoesNotFitError as error:
                for column in error.columns.values():
                    log.warning(
                        "%s has a value that %s cannot hold. Reading it again as text", column.name, column.type
                    )
                as_text.update(error.columns)
            except TooWideError:
                del caps[0]
                if not caps:
                    raise
                log.warning("The rows outgrew Java's memory. Reading them again, at most %d at a time", caps[0])

    def close(self, *, interrupt: bool = False) -> None:
        link, self._link = self._link, None
        if link:
            link.close(interrupt=interrupt)

    @contextmanager
    def _linked(self) -> Iterator[Link]:
        self._link = self._link or Link(self._hook, self._login_seconds)
        try:
            yield self._link
        except BaseException:
            self.close(interrupt=True)
            raise
