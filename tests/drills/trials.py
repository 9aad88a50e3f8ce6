"""One trial: a job runs into one fault, at a moment that the seed picks, and must end with a clean run's data."""

import os
import random
import subprocess
import threading
from contextlib import contextmanager, suppress

import psutil

from tests.drills.world import JOBS, SECRETS
from tests.servers import MissingProgramError, wait_for

FAULTS = ("kill", "restart", "full disk", "stall", "html", "truncate", "two runs")
# Uploads write to no disk of ours.
CASES = [(job, fault) for fault in FAULTS for job in JOBS if (job.name, fault) != ("upload", "full disk")]


class Drill:
    def __init__(self, world):
        self.world, self._clean, self._targets = world, {}, 0

    def trial(self, job, fault, seed):
        """Returns how the run ended. Raises AssertionError if the data is wrong, or the fault never struck."""
        chance = random.Random(seed)
        _, pieces = self._clean.get(job) or self._run_clean(job)
        if fault == "full disk":
            with _small_disk(self.world.folder / "disk") as disk:
                return self._full_disk(self._target(job, disk), chance)
        # Half of the exports go to a folder, except where the fault needs the S3 server.
        in_folder = "s3" in job.services[1:] and fault in ("kill", "two runs") and chance.random() < 0.5
        target = self._target(job, self.world.folder / f"folder-{self._targets}" if in_folder else None)
        if fault == "two runs":
            return self._judge(target, [target.trigger(), target.trigger(twin=True)])

        unfit = {"restart": "http", "html": "database"}.get(fault, "s3" if in_folder else None)
        service = chance.choice([name for name in job.services if name != unfit])
        runs, restarted = [], threading.Event()

        def kill():
            process = wait_for(lambda: runs and self.world.airflow.task_process(runs[0]))
            threading.Timer(chance.random() * 0.05, _kill, [process]).start()

        def restart():
            self.world.servers[service].stop()
            threading.Thread(target=lambda: (self.world.servers[service].start(), restarted.set())).start()

        relay = self.world.relays[service]
        relay.arm({"kill": kill, "restart": restart}.get(fault, fault), chance.randrange(int(pieces[service] * 0.8)))
        runs.append(target.trigger())
        wait_for(runs[0].outcome, 600)
        assert relay.struck, "the fault never struck"
        if fault == "restart":
            assert restarted.wait(120)
        return self._judge(target, runs)

    def _full_disk(self, target, chance):
        ballast = target.disk.parent / "ballast"
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, psutil.disk_usage(target.disk).free - chance.randrange(200_000))
        run = target.trigger()
        tasks = lambda: self.world.airflow.client.call("GET", f"{run.path}/taskInstances")["task_instances"]  # noqa: E731
        wait_for(lambda: run.outcome() or any(task["try_number"] > 1 for task in tasks()), 300)
        assert run.outcome() != "success", "the fault never struck"
        ballast.unlink()
        return self._judge(target, [run])

    def _judge(self, target, runs):
        for run in runs:
            wait_for(run.outcome, 600)
        ending = "green at once" if all(run.task()["try_number"] == 1 for run in runs) else "green after a retry"
        if red := [run for run in runs if run.outcome() == "failed"]:
            # WorkflowMax's token works once, so a new one that is lost on its way takes a person to replace.
            cause = red[0].task()["state_reason"] or "no message"
            assert "daybook connect workflowmax" in cause, f"red: {cause}"
            assert not any(key.endswith(".csv") for key in target.files())
            return "red: token lost in transit"
        found = target.data(len(runs))
        # The stand-ins follow the clock, so the clean run is repeated before a difference counts.
        assert found == self._clean[target.job][0] or found == self._run_clean(target.job)[0], "the data differs"
        return ending

    def _run_clean(self, job):
        target = self._target(job)
        self.world.airflow.finish(target.trigger())
        self._clean[job] = target.data(), {name: relay.pieces for name, relay in self.world.relays.items()}
        assert self._clean[job][0]
        return self._clean[job]

    def _target(self, job, disk=None):
        self._targets += 1
        for relay in self.world.relays.values():
            relay.arm(None, 0)
        return self.world.target(job, f"trial-{self._targets}", disk)

    def leaks(self):
        return {secret for text in self.world.airflow.texts() for secret in SECRETS if secret in text}


def _kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()


@contextmanager
def _small_disk(folder):
    folder.mkdir(exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder], capture_output=True).returncode:
        raise MissingProgramError("a small disk cannot be mounted: run as root")
    try:
        (folder / "data").mkdir()
        yield folder / "data"
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
