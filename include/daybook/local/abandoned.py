"""Ends the runs that a killed `daybook run` left open.

No scheduler watches over those, and as a DAG has one run at a time, each would hold up the daily runs for ever.
"""

from datetime import datetime

import psutil

CAUSE = "Its `daybook run` was killed, or the machine stopped. Run it again to finish."


def fail_abandoned_runs() -> None:
    from airflow.models import DagRun
    from airflow.utils.session import create_session
    from airflow.utils.state import DagRunState, TaskInstanceState
    from airflow.utils.types import DagRunTriggeredByType
    from sqlalchemy import select

    with create_session() as session:
        for run in session.scalars(select(DagRun).filter_by(triggered_by=DagRunTriggeredByType.TEST, _state="running")):
            for task in run.get_task_instances(state=[TaskInstanceState.RUNNING], session=session):
                if not _has_lived_since(task.pid, task.start_date):
                    task.state, task.retry_reason = TaskInstanceState.FAILED, CAUSE
                    run.set_state(DagRunState.FAILED)


def _has_lived_since(pid: int | None, moment: datetime | None) -> bool:
    """After a restart, a newer process may have the same id."""
    try:
        return bool(pid and moment and psutil.Process(pid).create_time() <= moment.timestamp())
    except psutil.NoSuchProcess:
        return False
