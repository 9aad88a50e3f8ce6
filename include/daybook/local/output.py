"""How the `daybook` command shows a finished run, and DAG files that do not load."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click


def print_summary(dag_id: str, summary: object) -> None:
    click.secho(f"\n{dag_id} succeeded", fg="green")
    if isinstance(summary, Mapping) and "headline" in summary:  # a user's own task may return anything
        details: Mapping[str, Any] = summary
        for line in [details["headline"], *details["locations"]]:
            click.echo(f"  {line}")


def broken_files(bag: Any) -> Iterator[str]:
    """One line for each file that a DagBag could not load."""
    for file, traceback in bag.import_errors.items():
        lines = re.findall(rf'{re.escape(Path(file).name)}", line (\d+)', traceback)
        place = f" at line {lines[-1]}" if lines else ""
        yield f"{file} does not load{place}: {traceback.strip().splitlines()[-1].rstrip('.')}. Mend it."
