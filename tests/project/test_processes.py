"""However `daybook start` ends, nothing that it started stays behind."""

import signal
import sys

import psutil
import pytest

from tests.project.test_start import alive
from tests.servers import wait_for

# Slow to stop, with a worker that has a task in a session of its own.
COMPONENT = """
import os, pathlib, signal, time
if os.fork():
    signal.signal(signal.SIGTERM, lambda *_: (pathlib.Path("stopping").touch(), time.sleep(1), os._exit(0)))
    pathlib.Path("component").write_text(str(os.getpid()))
elif not os.fork():
    os.setsid()
    pathlib.Path("task").touch()
time.sleep(120)
"""
PARENT = f"""
import pathlib, signal
from daybook.local.processes import Processes
signal.signal(signal.SIGINT, signal.default_int_handler)
with Processes(pathlib.Path.cwd()) as processes:
    processes.start("component", "-c", {COMPONENT!r})
    processes.wait_until(lambda: False, "the end")
"""


@pytest.mark.parametrize("ending", ["Ctrl-C twice", "kill -9", "a component crashes"])
def test_no_process_is_left(ending, tmp_path):
    parent = psutil.Popen([sys.executable, "-c", PARENT], cwd=tmp_path)
    wait_for(lambda: (tmp_path / "task").exists() and (tmp_path / "component").read_text(), ignore=FileNotFoundError)
    family = parent.children(recursive=True)
    assert len(family) >= 3

    if ending == "Ctrl-C twice":
        parent.send_signal(signal.SIGINT)
        wait_for((tmp_path / "stopping").exists)
        parent.send_signal(signal.SIGINT)
    elif ending == "kill -9":
        parent.kill()
    else:
        psutil.Process(int((tmp_path / "component").read_text())).kill()

    parent.wait(30)
    wait_for(lambda: not alive(family), 30, ignore=psutil.NoSuchProcess)
    assert (tmp_path / "stopping").exists() == (ending != "a component crashes")
