"""Python cannot take a signal while it is inside a Java call, so those calls run on a thread of their own."""

import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

import jpype

from daybook.errors import DaybookError
from daybook.sources.jdbc.jvm import Java

T = TypeVar("T")

# A signal may land on one of Java's threads, and then wakes nobody.
_POLL_SECONDS = 0.2
_BATCHES_AHEAD = 3


class Worker:
    """Runs calls in order. Not a ThreadPoolExecutor: at exit that waits for a call that may never return."""

    def __init__(self, explain: Callable[[Java], Exception]) -> None:
        self._explain = explain
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._unfinished: deque[Future[Any]] = deque()
        threading.Thread(target=self._serve, name="jdbc", daemon=True).start()

    def call(self, function: Callable[[], T], seconds: float = float("inf")) -> T:
        """Raises TimeoutError after `seconds`."""
        return _result(self._submit(function), seconds)

    def prefetch(self, items: Iterator[T]) -> Iterator[T]:
        """Produce the next few items while the caller works on this one."""
        ahead = deque(self._submit(lambda: next(items, None)) for _ in range(_BATCHES_AHEAD))
        while (item := _result(ahead.popleft())) is not None:
            ahead.append(self._submit(lambda: next(items, None)))
            yield item

    def end(self, last_call: Callable[[], None]) -> Future[None]:
        """Drop the calls that have not begun, and end the thread after this one."""
        for future in list(self._unfinished):
            future.cancel()
        ended = self._submit(last_call)
        self._calls.put(None)
        return ended

    def _submit(self, function: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._unfinished.append(future)
        self._calls.put((function, future))
        return future

    def _serve(self) -> None:
        while call := self._calls.get():
            function, future = call
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function())
                except jpype.JException as error:
                    # A new exception with no link to Java's, whose text may hold secrets.
                    future.set_exception(self._explain(error))
                except Exception as error:
                    future.set_exception(error)
            self._unfinished.popleft()


def _result(future: Future[T], seconds: float = float("inf")) -> T:
    deadline = time.monotonic() + seconds
    while not wait([future], _POLL_SECONDS).done:
        if time.monotonic() > deadline:
            raise TimeoutError
    return future.result()


class _Terminated(BaseException):
    """Not an Exception, so that nothing takes it for the failure of one table and goes on to the next."""


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """Airflow's own handler only calls the operator's `on_kill`, which does nothing for a Python task."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        if callable(earlier):
            earlier(number, frame)
        raise _Terminated

    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    except _Terminated:
        raise DaybookError("The task was told to stop, so the query was cancelled. Run it again.") from None
    finally:
        signal.signal(signal.SIGTERM, earlier or signal.SIG_DFL)
