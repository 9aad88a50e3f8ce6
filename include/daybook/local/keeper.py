"""`python -m daybook.local.keeper`: reads process ids until its input closes, then stops those and their descendants.

The parent stops them itself, unless a second Ctrl-C or `kill -9` cuts it short. The pipe closes in any case.
"""

import os
import sys
from collections.abc import Collection
from contextlib import suppress

import psutil

GRACE_SECONDS = 8


def stop(leader_ids: Collection[int]) -> None:
    """Each id leads a session, by which the workers of a component that has crashed can still be found."""
    # Listed first, because a child whose parent has ended can no longer be found through it.
    family: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.NoSuchProcess, ProcessLookupError, PermissionError):
            if os.getsid(process.pid) in leader_ids:
                family |= {process, *process.children(recursive=True)}
    leaders = [member for member in family if member.pid in leader_ids]
    for leader in leaders:
        with suppress(psutil.NoSuchProcess):
            leader.terminate()
    _, overdue = psutil.wait_procs(leaders, timeout=GRACE_SECONDS)
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    psutil.wait_procs(overdue, timeout=GRACE_SECONDS)  # or the keeper would wait for their zombies


if __name__ == "__main__":
    stop({int(line) for line in sys.stdin})
