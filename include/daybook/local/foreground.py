"""`daybook run`: one run of a DAG in this process, without a scheduler."""

import json
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from airflow.dag_processing.dagbag import DagBag
from airflow.sdk import DAG
from airflow.sdk.exceptions import ParamValidationError

from daybook import inputs
from daybook.demo import stand_ins
from daybook.demo.server import serve
from daybook.errors import DaybookError, PermanentError
from daybook.local import seed
from daybook.local.console import log_to_console
from daybook.local.home import inside_deployment
from daybook.local.output import broken_files, print_summary
from daybook.local.speedups import serve_only_the_current_task_api

# A scheduler beside this process would race it for the tasks, but leaves those alone whose pool does not exist.
NO_POOL = "daybook run"


def run_dag(dag_id: str, conf: dict[str, Any]) -> None:
    dag = _load(dag_id)
    conf = _as_from_the_form(dag, conf)
    # Someone is watching: no alert, and no waiting for retries.
    dag.on_failure_callback = None
    for task in dag.tasks:
        task.retries = 0
        task.pool = NO_POOL
        # Airflow answers SIGTERM with on_kill alone, and counts on a supervisor to end the task. There is none here.
        task.on_kill = partial(signal.raise_signal, signal.SIGINT)  # type: ignore[method-assign, union-attr]
    log_to_console()
    serve_only_the_current_task_api()
    with _stand_in_for(str(conf.get("conn_id")).strip().lower()):
        run = dag.test(logical_date=None, run_conf=conf)
    tasks = run.get_task_instances()
    if run.state != "success":
        causes = [task.retry_reason for task in tasks if task.retry_reason]
        raise DaybookError(f"{dag_id} failed: {' '.join(causes) or 'see the log above.'}")
    print_summary(dag_id, tasks[0].xcom_pull(task_ids=tasks[0].task_id) if tasks else None)


@contextmanager
def _stand_in_for(conn_id: str) -> Iterator[None]:
    """Serve a demo connection's stand-in for the length of the run."""
    vendor = conn_id.removesuffix("_demo")
    if vendor == conn_id or vendor not in stand_ins.VENDORS or inside_deployment():
        yield
        return
    with serve(stand_ins.create_app([vendor])) as url:
        if fields := seed.connections(seed.read_settings(), {seed.STAND_INS_URL: url}).get(conn_id):
            os.environ.setdefault(f"AIRFLOW_CONN_{conn_id.upper()}", json.dumps(fields))
        yield


def _load(dag_id: str) -> DAG:
    bag = DagBag()
    by_name = {name.casefold(): dag for name, dag in bag.dags.items()}
    dag = bag.dags.get(dag_id) or by_name.get(dag_id.casefold())
    if not isinstance(dag, DAG):
        broken = "".join(f" {line}" for line in broken_files(bag))
        raise PermanentError(f"There is no DAG {dag_id}. Choose from: {', '.join(sorted(bag.dags))}.{broken}")
    return dag


def _as_from_the_form(dag: DAG, typed: dict[str, Any]) -> dict[str, Any]:
    """The form's date fields and menus give clean values, which it then checks."""
    conf = dict(typed)
    for name in conf.keys() & dag.params.keys():
        param = dag.params.get_param(name)
        if isinstance(value := conf[name], str):
            if param.schema.get("format") == "date":
                conf[name] = (day := inputs.day(value, name)) and day.isoformat()
            elif value not in (choices := _choices(param.schema) or [value]):
                conf[name] = next((one for one in choices if str(one).lower() == value.strip().lower()), value)
        try:
            param.resolve(conf[name])
        except ParamValidationError as error:
            help_text = param.schema.get("description_md", "")
            raise PermanentError(f"{name}: {str(error).splitlines()[0]}. {help_text}") from None
    return conf


def _choices(schema: dict[str, Any]) -> list[Any]:
    return [True, False] if schema.get("type") == "boolean" else schema.get("enum", [])
