"""Generated files for the demo to upload."""

import calendar
import random
from pathlib import Path


def write_sample_files(folder: Path) -> None:
    amounts = random.Random(7)
    statements = folder / "generated statements"
    statements.mkdir(parents=True, exist_ok=True)
    (folder / "README.txt").write_text("These files were generated for the Daybook demo. No amount is real.\n")
    for month in range(1, 13):
        days = range(1, calendar.monthrange(2026, month)[1] + 1)
        lines = [f"2026-{month:02}-{day:02},Generated takings,{amounts.uniform(80, 900):.2f}\n" for day in days]
        (statements / f"2026-{month:02}.csv").write_text("date,description,amount\n" + "".join(lines))
