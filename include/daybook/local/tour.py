"""`daybook demo`: the four DAGs on generated data, under the real scheduler."""

import sys

import click

from daybook.dagkit.inventory import JOBS
from daybook.local.home import Home
from daybook.local.output import print_summary
from daybook.local.stack import running


def run_all(home: Home) -> bool:
    """True if every DAG succeeded."""
    click.echo("Starting Airflow and the stand-in services. All data below is generated.")
    with running(home, port=0) as stack:
        client = stack.client
        client.log_in()
        stack.processes.wait_until(lambda: client.dag_ids() >= set(JOBS), "the DAG files to load", seconds=120)
        for dag_id in JOBS:
            client.call("PATCH", f"dags/{dag_id}", {"is_paused": False})
        runs = {dag_id: client.trigger(dag_id) for dag_id in JOBS}
        succeeded = True
        for dag_id, run in runs.items():
            stack.processes.wait_until(run.outcome, f"{dag_id} to finish")
            if run.outcome() == "success":
                print_summary(dag_id, run.summary())
            else:
                succeeded = False
                cause = run.task().get("state_reason") or f"See its log in {home.logs}."
                click.secho(f"\n{dag_id} failed: {cause}", fg="red")
    click.echo("\nThe demo's S3 bucket lived in memory and is gone. The files and prices stay.")
    click.echo(f"To look around in the web UI: {sys.argv[0]} start --demo")
    return succeeded
