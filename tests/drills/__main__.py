"""`python -m tests.drills [--rounds N] [--seed N] [--only WORD]`: every job against every fault, round after round."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.drills.trials import CASES, Drill
from tests.drills.world import World
from tests.isolation import isolate
from tests.servers import MissingProgramError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0, help="of the first round")
    parser.add_argument("--only", default="", help='cases whose name contains this, such as "prices" or "jdbc, kill"')
    options = parser.parse_args()
    endings = Counter()
    with tempfile.TemporaryDirectory(prefix="daybook-drills-") as folder:
        isolate(Path(folder, "unused"))
        with World(Path(folder)) as world:
            drill = Drill(world)
            for seed in range(options.seed, options.seed + options.rounds):
                for job, fault in CASES:
                    if options.only in (case := f"{job.name}, {fault}"):
                        try:
                            ending = detail = drill.trial(job, fault, f"{case} {seed}")
                        except MissingProgramError as reason:
                            ending, detail = "skipped", f"skipped: {reason}"
                        except AssertionError as failure:
                            ending, detail = "FAILED", f"FAILED: {failure}"
                        endings[ending] += 1
                        print(f"{case}, seed {seed}: {detail}", flush=True)
            leaks = drill.leaks()
    print(f"\n{endings.total()} trials: {dict(endings)}. Secrets in logs or XComs: {len(leaks)}.")
    return bool(endings["FAILED"] or leaks)


if __name__ == "__main__":
    sys.exit(main())
