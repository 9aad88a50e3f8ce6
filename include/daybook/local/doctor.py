"""`daybook doctor`: each check passes, says how to mend what it found, or finds its service not set up."""

import os
from collections.abc import Callable, Iterator
from functools import partial

import click
from airflow.dag_processing.dagbag import DagBag
from airflow.models import Connection
from airflow.utils.session import create_session
from sqlalchemy import select

from daybook import connections, readiness, settings
from daybook.dagkit import alerts
from daybook.dagkit.defaults import one_line
from daybook.errors import PermanentError
from daybook.jobs.export import JDBC_CONN_IDS
from daybook.local.output import broken_files
from daybook.sinks.exports.retention import oldest_day_to_keep
from daybook.sinks.prices import reports
from daybook.sources.api.hook import ApiHook
from daybook.sources.ebay.hook import EbayHook
from daybook.sources.jdbc import checks as jdbc
from daybook.sources.workflowmax.hook import WorkflowMaxHook
from daybook.storage.s3.bucket import check_bucket
from daybook.storage.store import export_store

Check = Callable[[], str]


class NotSetUpError(Exception):
    """The service is not in use, which is no failure."""


def examine(*, send_alert: bool) -> bool:
    """Print a line for each check. True if none failed."""
    healthy = True
    for name, check in _checks(send_alert):
        try:
            mark, colour, finding = "ok", "green", check()
        except NotSetUpError as reason:
            mark, colour, finding = "off", None, str(reason)
        except Exception as error:
            mark, colour, finding, healthy = "FAIL", "red", one_line(error), False
        click.echo(f"{click.style(f'{mark:<4}', fg=colour)}  {name:<21} {finding}")
    return healthy


def _checks(send_alert: bool) -> Iterator[tuple[str, Check]]:
    yield "DAG files", _dag_files
    yield "Export root", _export_root
    yield settings.PRICES_CONN_ID, _prices
    yield "Upload folder", _upload_folder
    yield settings.S3_CONN_ID, _bucket
    for hook in (EbayHook, WorkflowMaxHook):
        yield hook.default_conn_name, partial(_api, hook)
    yield "Alerts", partial(_alerts, send_alert)
    yield "JDBC jars", _jars
    yield "Java", _java
    for conn_id in _jdbc_conn_ids():
        yield conn_id, partial(_jdbc, conn_id)


def _jdbc_conn_ids() -> list[str]:
    """Also those of users' own DAGs, unless they are in a secrets backend, which cannot be listed."""
    with create_session() as session:
        stored = list(session.scalars(select(Connection.conn_id).filter_by(conn_type="jdbc")))
    named = (name.removeprefix("AIRFLOW_CONN_").lower() for name in os.environ if name.startswith("AIRFLOW_CONN_"))
    from_environment = [name for name in named if (found := connections.find(name)) and found.conn_type == "jdbc"]
    return list(dict.fromkeys([*JDBC_CONN_IDS.values(), *stored, *from_environment]))


def _skip_if(step: str | None) -> None:
    if step:
        raise NotSetUpError(step)


def _dag_files() -> str:
    bag = DagBag()
    if broken := " ".join(broken_files(bag)):
        raise PermanentError(broken)
    if not bag.dags:
        raise PermanentError(f"{bag.dag_folder} holds no DAG. Check AIRFLOW__CORE__DAGS_FOLDER.")
    return f"{len(bag.dags)} DAGs load."


def _export_root() -> str:
    export_store().check()
    keep_from = oldest_day_to_keep()
    pruning = f" Dated files from before {keep_from} are pruned." if keep_from else ""
    return f"{settings.export_root()} can be written to.{pruning}"


def _prices() -> str:
    _skip_if(readiness.prices())
    return reports.check()


def _upload_folder() -> str:
    root = settings.upload_root()
    if not root.exists() and not settings.text("DAYBOOK_UPLOAD_ROOT"):
        raise NotSetUpError(f"To upload files, put them in {root}.")
    if not (root.is_dir() and os.access(root, os.R_OK | os.X_OK)):
        raise PermanentError(f"{root} is not a folder that Airflow may read. Create it, or change DAYBOOK_UPLOAD_ROOT.")
    return f"{root} can be read."


def _bucket() -> str:
    _skip_if(readiness.uploads())
    return check_bucket(settings.S3_CONN_ID, str(settings.text("DAYBOOK_S3_BUCKET")))


def _api(hook: type[ApiHook]) -> str:
    api = hook(hook.default_conn_name)
    if not connections.is_filled_in(api.conn_id):
        raise NotSetUpError(f"To export from the API, run {api.connect_command}.")
    works, finding = api.test_connection()
    if not works:
        raise PermanentError(finding)
    return finding


def _alerts(send: bool) -> str:
    if step := readiness.alerts():
        raise PermanentError(step) if send else NotSetUpError(step)
    channels = {conn_id: connection for conn_id in alerts.CHANNELS if (connection := connections.find(conn_id))}
    if send:
        alerts.send(alerts.TEST)
        return f"Sent a test message through {', '.join(channels)}."
    for conn_id, connection in channels.items():
        alerts.CHANNELS[conn_id](connection, alerts.TEST)  # only built, which checks the fields
    return f"They go to {', '.join(channels)}. Try that with `daybook doctor --send-alert`."


def _jars() -> str:
    jars = jdbc.check_jars()
    if not jars:
        raise NotSetUpError(f"To export over JDBC, put the driver's jar in {settings.drivers_folder()}.")
    drivers = [f"{name} ({', '.join(classes)})" for name, classes in jars.items() if classes]
    return ", ".join(drivers) or f"{len(jars)} jars, of which none announces a driver."


def _java() -> str:
    if not jdbc.check_jars() and not any(map(connections.is_filled_in, _jdbc_conn_ids())):
        raise NotSetUpError("Only JDBC needs it.")
    return jdbc.check_java()


def _jdbc(conn_id: str) -> str:
    if not connections.is_filled_in(conn_id):
        raise NotSetUpError("To export over JDBC, put the JDBC URL in this connection.")
    return f"Reaches {jdbc.check_connection(conn_id)}."
