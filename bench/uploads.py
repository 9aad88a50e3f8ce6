"""Uploads to SeaweedFS on loopback, beside `s5cmd cp` and a loop over `S3Hook.load_file`.

Contenders take turns, each in a new process and into a new prefix, and the middle time of three counts (the loop and
the 20,000 files run once). Files are random bytes in the page cache. The server is warmed first, and after every run
the keys and sizes in the bucket are compared with the files. All run with their default settings.

The clock covers the whole job: finding the files, building the client, listing the bucket, sending and verifying. For
Daybook and S3Hook it starts once Airflow is up, as it is in a task: after the imports, one look-up of the
connection and a garbage collection. s5cmd's binary is run directly, without its Python wrapper. Memory is the whole
process's peak, Airflow included. Requests are counted by a proxy, in a run that is not timed.
"""

import gc
import json
import os
import random
import subprocess
import time
from collections.abc import Iterator
from importlib.resources import files
from itertools import count
from pathlib import Path
from statistics import median

from bench.harness import Row, limit, measure, ratio, versioned
from tests.servers import Seaweed
from tests.storage.proxy import proxy_to

SMALL_FILES = 2_000
LARGE_MIB = 2_048
ROUNDS = 3


def daybook(folder, bucket, prefix):
    from daybook.jobs.upload import upload_files

    os.environ["DAYBOOK_UPLOAD_ROOT"] = str(folder)
    started = _start_airflow()
    upload_files(bucket=bucket, prefix=prefix)
    return time.perf_counter() - started


def load_file(folder, bucket, prefix):
    from airflow.providers.amazon.aws.hooks.s3 import S3Hook

    started = _start_airflow()
    hook = S3Hook("s3_storage")
    for name in _sizes(folder):
        hook.load_file(folder / name, f"{prefix}/{name}", bucket)
    return time.perf_counter() - started


def s5cmd(folder, bucket, prefix):
    aws = json.loads(os.environ["AIRFLOW_CONN_S3_STORAGE"])
    keys = {"AWS_ACCESS_KEY_ID": aws["login"], "AWS_SECRET_ACCESS_KEY": aws["password"], "AWS_REGION": "us-east-1"}
    command = [files("s5cmd") / "bin/s5cmd", "--log", "error", "--endpoint-url", aws["extra"]["endpoint_url"]]
    started = time.perf_counter()
    subprocess.run([*command, "cp", f"{folder}/", f"s3://{bucket}/{prefix}/"], env=os.environ | keys, check=True)
    return time.perf_counter() - started


def _start_airflow():
    from airflow.sdk import BaseHook

    BaseHook.get_connection("s3_storage").extra_dejson  # noqa: B018
    gc.collect()
    return time.perf_counter()


def _sizes(folder):
    return {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def _small_files(folder, how_many):
    source = random.Random(how_many)
    for number in range(how_many):
        path = folder / f"batch-{number // 500}/receipt-{number}.pdf"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source.randbytes(8_000))
    return folder


def _large_file(folder):
    folder.mkdir()
    with (folder / "archive.bin").open("wb") as file:
        for _ in range(LARGE_MIB):
            file.write(os.urandom(1 << 20))
    return folder


class _Race:
    def __init__(self, server):
        self.server, self.bucket, self._runs = server, server.new_bucket(), count()
        self.use(server.endpoint)

    def use(self, endpoint):
        extra = self.server.aws["extra"] | {"endpoint_url": endpoint}
        os.environ["AIRFLOW_CONN_S3_STORAGE"] = json.dumps(self.server.aws | {"extra": extra})

    def once(self, contender, folder, prefix=None):
        prefix = prefix or f"run-{next(self._runs)}"
        os.sync()  # or this run would pay for writing out the last one
        measured = measure(contender, folder, self.bucket, prefix)
        pages = self.server.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=f"{prefix}/")
        stored = {found["Key"].removeprefix(f"{prefix}/"): found["Size"] for found in pages.search("Contents")}
        if stored != _sizes(folder):
            raise AssertionError(f"{contender.__name__} did not store the files of {folder}")
        return measured

    def against_s5cmd(self, folder):
        """Our seconds, theirs, and our peak memory."""
        ours, theirs = zip(
            *((self.once(daybook, folder), self.once(s5cmd, folder)) for _ in range(ROUNDS)), strict=True
        )
        return median(m.result for m in ours), median(m.result for m in theirs), max(m.peak_mib for m in ours)


def run(scratch: Path) -> Iterator[Row]:
    os.environ["AIRFLOW__LOGGING__LOGGING_LEVEL"] = "WARNING"
    with Seaweed() as server:
        race, peer = _Race(server), f"{versioned('s5cmd')} (PyPI)"
        small, case = _small_files(scratch / "small", SMALL_FILES), f"Upload {SMALL_FILES:,} files of 8 kB"
        race.once(s5cmd, small)
        race.once(daybook, small, "again")

        ours, theirs, _ = race.against_s5cmd(small)
        yield ratio(f"{case}, against s5cmd cp", ours, theirs, peer, 1)
        loop = race.once(load_file, small).result
        yield ratio(f"{case}, against S3Hook.load_file", ours, loop, versioned("apache-airflow-providers-amazon"), 5)

        with proxy_to(server.port) as proxy:
            race.use(proxy.url)
            race.once(daybook, small, "again")
            race.use(server.endpoint)
        yield limit("The same folder again: uploads", len(proxy.sent("PUT")), 0, "requests")
        yield limit("The same folder again: all requests", len(proxy.requests), SMALL_FILES // 1000 + 2, "requests")

        many = race.once(daybook, _small_files(scratch / "many", 10 * SMALL_FILES)).result
        yield limit(f"Upload {10 * SMALL_FILES:,} files, against {SMALL_FILES:,}", many / ours, 12, "times as long")

        ours, theirs, peak = race.against_s5cmd(_large_file(scratch / "large"))
        yield ratio(f"Upload one file of {LARGE_MIB:,} MiB, against s5cmd cp", ours, theirs, peer, 1)
        yield limit(f"Upload one file of {LARGE_MIB:,} MiB: memory", peak, 400, "MiB")
