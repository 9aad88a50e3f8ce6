"""Child processes that end, with all their descendants, when their parent does."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import psutil

from daybook.errors import DaybookError, PermanentError
from daybook.local import keeper


def claim_port(port: int = 0) -> int:
    """Return `port` if it is free, or any free port for 0."""
    try:
        with socket.create_server(("127.0.0.1", port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0].lower()
        advice = f"daybook start --port {port + 1}, or make start ARGS=--port={port + 1}"
        raise PermanentError(
            f"Port {port} is not free ({reason}). Stop what uses it, or choose another: {advice}"
        ) from None


class Processes:
    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._running: dict[str, psutil.Popen] = {}
        self._keeper = self._launch("keeper", "-m", keeper.__name__, stdin=subprocess.PIPE)

    def start(self, name: str, *python_arguments: str) -> None:
        self._running[name] = self._launch(name, *python_arguments)
        os.write(self._keeper.stdin.fileno(), b"%d\n" % self._running[name].pid)

    def _launch(self, name: str, *python_arguments: str, stdin: int = subprocess.DEVNULL) -> psutil.Popen:
        self._logs.mkdir(parents=True, exist_ok=True)
        with self._log(name).open("wb") as log:
            # A session of its own: Ctrl-C reaches only the parent, which then stops everything in order.
            return psutil.Popen(
                [sys.executable, *python_arguments],
                stdin=stdin,
                stdout=log,
                stderr=log,
                cwd=self._logs,
                start_new_session=True,
            )

    def wait_until(self, condition: Callable[[], object], what: str, seconds: float = 300) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            self.check()
            if time.monotonic() > deadline:
                raise DaybookError(f"Waited {seconds:g} s for {what}. See the logs in {self._logs}.")
            time.sleep(0.25)

    def check(self) -> None:
        for name, process in self._running.items():
            if process.poll() is not None:
                raise DaybookError(f"The {name} stopped with exit code {process.returncode}. See {self._log(name)}.")

    def _log(self, name: str) -> Path:
        return self._logs / f"{name}.log"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._keeper:  # closes its input, and waits for it
            keeper.stop({process.pid for process in self._running.values()})
