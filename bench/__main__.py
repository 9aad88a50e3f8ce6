"""`python -m bench [AREA ...]`: runs the benchmarks side by side with their peers and prints one table."""

import importlib
import sys
import tempfile
from pathlib import Path

from tests.isolation import isolate

AREAS = ("jdbc", "prices", "ebay", "workflowmax", "uploads", "startup", "scheduled")


def main(areas):
    lines = ["| Case | Measured | Target | Met | Peer |", "|---|---|---|---|---|"]
    for area in areas:
        with tempfile.TemporaryDirectory(prefix="daybook-bench-") as scratch:
            isolate(Path(scratch, "airflow"))
            for row in importlib.import_module(f"bench.{area}").run(Path(scratch)):
                met = "yes" if row.met else "**no**"
                lines.append(f"| {row.case} | {row.measured} | {row.target} | {met} | {row.peer} |")
                print(lines[-1], file=sys.stderr, flush=True)
    print("\n" + "\n".join(lines))


if __name__ == "__main__":
    main(sys.argv[1:] or AREAS)
