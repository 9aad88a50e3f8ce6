"""How the `daybook` command shows a finished run."""

from collections.abc import Mapping
from typing import Any

import click


def print_summary(dag_id: str, summary: object) -> None:
    click.secho(f"\n{dag_id} succeeded", fg="green")
    if isinstance(summary, Mapping) and "headline" in summary:  # a user's own task may return anything
        details: Mapping[str, Any] = summary
        for line in [details["headline"], *details["locations"]]:
            click.echo(f"  {line}")
