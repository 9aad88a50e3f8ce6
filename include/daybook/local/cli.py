"""The `daybook` command. Commands import what they need when they run, so that --help is instant."""

import json
import os
import signal
import sys
import time
from importlib.util import find_spec
from typing import Any

import click

from daybook.errors import DaybookError, PermanentError
from daybook.local.connect import connect
from daybook.local.home import Home
from daybook.local.opening import open_airflow
from daybook.local.speedups import collect_garbage_less_often


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="airflow-daybook")
def daybook() -> None:
    """Run the Daybook DAGs on this machine, without Docker."""


@daybook.command()
def demo() -> None:
    """Run the four DAGs on generated data, then stop."""
    from daybook.local.tour import run_all

    sys.exit(0 if run_all(_activate(demo=True)) else 1)


@daybook.command()
@click.option("--demo", is_flag=True, help="Use generated data, in a state folder of its own.")
@click.option("--port", type=click.IntRange(1, 65535), default=8080, show_default=True, help="Port of the web UI.")
def start(demo: bool, port: int) -> None:
    """Start Airflow and its web UI on 127.0.0.1."""
    from daybook.local.stack import running

    home = _activate(demo=demo)
    click.echo("Starting Airflow...")
    try:
        with running(home, port) as stack:
            click.secho(f"\nAirflow is at {stack.client.url}", fg="green")
            click.echo(f"  User:     admin\n  Password: {home.password}")
            click.echo(f"  Exports:  {os.environ['DAYBOOK_EXPORT_ROOT']}\n  Logs:     {home.logs}")
            click.echo("Press Ctrl-C to stop.")
            # Last, because only deferrable tasks in a user's own DAGs need it.
            stack.start_component("triggerer", "--skip-serve-logs")
            while True:
                stack.processes.check()
                time.sleep(1)
    except KeyboardInterrupt:
        click.echo("\nStopped.")


def _json_object(_context: click.Context, _param: click.Parameter, typed: str) -> dict[str, Any]:
    hint = """Write a JSON object, such as '{"conn_id": "ebay_demo"}'."""
    try:
        value = json.loads(typed)
    except ValueError as error:
        raise click.BadParameter(f"{error}. {hint}") from None
    if not isinstance(value, dict):
        raise click.BadParameter(hint)
    return value


@daybook.command()
@click.argument("dag_id")
@click.option("--conf", default="{}", callback=_json_object, metavar="JSON", help="Params, as in the trigger form.")
def run(dag_id: str, conf: dict[str, Any]) -> None:
    """Run one DAG in the foreground, without a scheduler."""
    open_airflow(log_level="ERROR")
    from daybook.local.foreground import run_dag

    run_dag(dag_id, conf)


@daybook.command()
@click.option("--send-alert", is_flag=True, help="Also send a test message to each alert channel.")
def doctor(send_alert: bool) -> None:
    """Check the set-up, and say how to mend it."""
    os.environ["_AIRFLOW_PROCESS_CONTEXT"] = "server"  # hooks may read connections from Airflow's database
    open_airflow()
    from daybook.local.doctor import examine

    sys.exit(0 if examine(send_alert=send_alert) else 1)


daybook.add_command(connect)


def _activate(*, demo: bool) -> Home:
    if demo and not find_spec("moto"):
        raise PermanentError("The demo needs the `demo` extra. Run `make demo`, or install with '.[demo]'.")
    return Home.activate(demo=demo)


def main() -> None:
    collect_garbage_less_often()
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(ending, signal.default_int_handler)  # each unwinds like Ctrl-C, so children are stopped
    try:
        daybook()
    except DaybookError as error:
        click.secho(str(error), fg="red", err=True)
        sys.exit(1)
