"""Times one contender in a fresh process, and describes a row of the results table."""

import importlib
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mib: float
    result: object


@dataclass(frozen=True)
class Row:
    case: str
    measured: str
    target: str
    met: bool
    peer: str = ""


def measure(function, *args, imports=()):
    """Run a module-level function in a new interpreter. `imports` are loaded before the clock starts."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed, function, args, imports).result()


def _timed(function, args, imports):
    for module in imports:
        importlib.import_module(module)
    started = time.perf_counter()
    result = function(*args)
    seconds = time.perf_counter() - started
    # Not getrusage: its peak carries over from the parent across fork and exec.
    peak_kib = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    return Measurement(seconds, peak_kib / 1024, result)


def versioned(distribution):
    return f"{distribution} {version(distribution)}"


def ratio(case, ours_seconds, peer_seconds, peer, at_least):
    times = peer_seconds / ours_seconds
    measured = f"{times:.2f}x ({ours_seconds:.2f} s against {peer_seconds:.2f} s)"
    return Row(case, measured, f"at least {at_least:g}x", times >= at_least, peer)


def limit(case, value, at_most, unit):
    shown = f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.2f}"
    return Row(case, f"{shown} {unit}", f"at most {at_most:,g} {unit}", value <= at_most)
