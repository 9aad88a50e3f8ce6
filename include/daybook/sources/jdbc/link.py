"""One open, read-only JDBC connection, with the thread that makes its calls."""

import threading
from collections.abc import Callable, Collection
from concurrent.futures import wait
from functools import partial

import pyarrow as pa

from daybook.errors import DaybookError
from daybook.sources.jdbc import postgres
from daybook.sources.jdbc.columns import plan, schema_of, to_batch
from daybook.sources.jdbc.failures import explain
from daybook.sources.jdbc.fetch import FIRST_ROWS, fetch
from daybook.sources.jdbc.hook import DriverFolderHook
from daybook.sources.jdbc.jvm import Java
from daybook.sources.jdbc.optional import optional
from daybook.sources.jdbc.tables import Table, list_tables
from daybook.sources.jdbc.worker import Worker

# For each of cancel, close and abort. Airflow kills a task 5 s after it has asked it to stop.
_STOP_SECONDS = 1.0


class Link:
    def __init__(self, hook: DriverFolderHook, login_seconds: float) -> None:
        hook.start_java()
        self._connection: Java = None
        self._statement: Java = None
        self._is_sqlite = hook.address.scheme == "jdbc:sqlite:"
        self._worker = Worker(partial(explain, address=hook.address))
        try:
            self._worker.call(partial(self._connect, hook), login_seconds)
        except BaseException as error:
            self.close(interrupt=True)
            if not isinstance(error, TimeoutError):
                raise
            raise DaybookError(
                f"{hook.address.conn_id} did not answer within {login_seconds:g} s. "
                "Check its URL, and that the database is up and reachable."
            ) from None

    def product(self) -> str:
        def ask() -> str:
            metadata = self._connection.getMetaData()
            answers = optional(metadata.getDatabaseProductName), optional(metadata.getDatabaseProductVersion)
            return " ".join(filter(None, answers))

        return self._worker.call(ask)

    def tables(self) -> list[Table]:
        return self._worker.call(lambda: list_tables(self._connection))

    def read(self, query: str, *, typed: bool, as_text: Collection[int], max_rows: int) -> pa.RecordBatchReader:
        def execute() -> pa.RecordBatchReader:
            self._end_query()
            statement = self._statement = self._connection.createStatement()
            optional(statement.setFetchSize, min(FIRST_ROWS, max_rows))
            if metadata := postgres.describe(self._connection, statement, query):
                columns = plan(metadata, typed=typed, dynamic=False, as_text=as_text)
                arrays = postgres.copy_out(self._connection, query, columns)
            else:
                result = statement.executeQuery(query)
                columns = plan(result.getMetaData(), typed=typed, dynamic=self._is_sqlite, as_text=as_text)
                arrays = fetch(result, columns, dynamic=self._is_sqlite, max_rows=max_rows)
            schema = schema_of(columns)
            batches = (to_batch(some, columns, schema) for some in arrays)
            return pa.RecordBatchReader.from_batches(schema, self._worker.prefetch(batches))

        return self._worker.call(execute)

    def close(self, *, interrupt: bool) -> None:
        """Returns within a few seconds, even if the driver never does."""
        if interrupt:
            _try_briefly(self._cancel)
        if not wait([self._worker.end(self._disconnect)], _STOP_SECONDS).done:
            _try_briefly(self._abort)

    def _connect(self, hook: DriverFolderHook) -> None:
        self._connection = hook.get_conn().jconn
        optional(self._connection.setReadOnly, True)
        optional(self._connection.setAutoCommit, False)  # also what makes PostgreSQL's driver stream

    def _end_query(self) -> None:
        if self._statement is not None:
            optional(self._statement.close)
        optional(self._connection.rollback)

    def _disconnect(self) -> None:
        if self._connection is None:
            return
        # Some drivers commit when they close. PostgreSQL's does not, and its rollback would wait for an open COPY.
        if not postgres.is_its_driver(self._connection):
            self._end_query()
        optional(self._connection.close)

    def _cancel(self) -> None:
        if postgres.is_its_driver(self._connection):
            optional(self._connection.cancelQuery)  # unlike a statement's cancel, it reaches a COPY or a later fetch
        elif self._statement is not None:
            optional(self._statement.cancel)

    def _abort(self) -> None:
        if self._connection is not None:
            optional(self._connection.abort, lambda task: task.run())


def _try_briefly(stop: Callable[[], None]) -> None:
    """On a thread of its own, because it may block as well."""
    thread = threading.Thread(target=stop, daemon=True)
    thread.start()
    thread.join(_STOP_SECONDS)
