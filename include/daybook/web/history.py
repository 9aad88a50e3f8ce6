"""Each job's recent runs, from Airflow's own database."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any

from airflow.models import DagModel, DagRun, TaskInstance
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.orm import Session

from daybook.dagkit.alerts import NO_CAUSE
from daybook.dagkit.defaults import OWNER
from daybook.dagkit.inventory import JOBS

RECENT_RUNS = 14
STALE_AFTER = timedelta(hours=30)  # a day, and time for retries


@dataclass(frozen=True)
class Run:
    id: str
    state: str
    at: datetime
    day: date
    task_id: str | None
    will_retry: bool
    error: str | None
    summary: dict[str, Any] | None

    @property
    def count(self) -> int:
        return int(self.summary["count"]) if self.summary else 0

    @property
    def dated_files(self) -> list[dict[str, object]]:
        """What names each file of an export for chosen days. No `latest` has those rows by themselves."""
        match self.summary:
            case {"details": {"conn_id": conn_id, "tables": dict(tables)}}:
                run = {"conn_id": conn_id, "day": self.day, "run_id": self.id}
                return [{**run, "table": name} for name, table in tables.items() if not table["latest"]]
        return []


@dataclass(frozen=True)
class Job:
    dag_id: str
    title: str
    is_loaded: bool
    is_paused: bool
    is_overdue: bool  # its schedule has called for a run that has not been made
    runs: list[Run]  # latest first
    last_success: Run | None

    @property
    def error(self) -> str | None:
        """The cause of the last failure, until a later run succeeds."""
        return next((run.error for run in self.runs if run.error or run.state == "success"), None)

    @property
    def retrying(self) -> Run | None:
        return next((run for run in self.runs if run.will_retry), None)

    @property
    def is_stale(self) -> bool:
        """An old success is no cause for worry while the DAG only waits for its next run."""
        success = self.last_success
        is_old = bool(success and datetime.now(UTC) - success.at > STALE_AFTER)
        return is_old and (self.is_overdue or self.runs[0] != success)


def jobs(may_see: Callable[[str], bool]) -> list[Job]:
    """The four that Daybook ships, then users' own DAGs that take its defaults."""
    with create_session() as session:
        own = select(DagModel.dag_id).where(DagModel.owners.contains(OWNER), ~DagModel.is_stale)
        dag_ids = dict.fromkeys([*JOBS, *sorted(session.scalars(own))])
        return [_job(session, dag_id) for dag_id in dag_ids if may_see(dag_id)]


def _job(session: Session, dag_id: str) -> Job:
    dag = session.get(DagModel, dag_id)
    newest = select(DagRun).where(DagRun.dag_id == dag_id).order_by(DagRun.id.desc())
    recent = list(session.scalars(newest.limit(RECENT_RUNS)))
    succeeded = session.scalar(newest.where(DagRun.state == "success").limit(1))
    runs = _runs(session, dag_id, [*recent, *([succeeded] if succeeded else [])])
    return Job(
        dag_id=dag_id,
        title=JOBS.get(dag_id, dag_id),
        is_loaded=bool(dag and not dag.is_stale),
        is_paused=bool(dag and dag.is_paused),
        is_overdue=bool(dag and dag.next_dagrun_create_after and dag.next_dagrun_create_after < datetime.now(UTC)),
        runs=runs[: len(recent)],
        last_success=runs[-1] if succeeded else None,
    )


def _runs(session: Session, dag_id: str, dag_runs: list[DagRun]) -> list[Run]:
    run_ids = [run.run_id for run in dag_runs]
    columns = select(TaskInstance.run_id, TaskInstance.task_id, TaskInstance.state, TaskInstance.retry_reason)
    found = session.execute(columns.where(TaskInstance.dag_id == dag_id, TaskInstance.run_id.in_(run_ids)))
    # A user may have added tasks. One that went wrong is the one to show.
    tasks = {task.run_id: task for task in sorted(found, key=lambda task: task.state in ("failed", "up_for_retry"))}
    results = select(XComModel.run_id, XComModel.value).where(
        XComModel.dag_id == dag_id, XComModel.run_id.in_(run_ids), XComModel.key == "return_value"
    )
    summaries = {run_id: value for run_id, value in session.execute(results) if _is_summary(value)}
    runs = []
    for run in dag_runs:
        task = tasks.get(run.run_id)
        cause = task.retry_reason if task and task.state != "success" else None
        runs.append(
            Run(
                id=run.run_id,
                state=run.state,
                at=run.end_date or run.run_after,
                day=run.run_after.astimezone(UTC).date(),
                task_id=task.task_id if task else None,
                will_retry=bool(task and task.state == "up_for_retry" and run.state == "running"),
                error=(cause or NO_CAUSE) if run.state == "failed" else cause,
                summary=summaries.get(run.run_id),
            )
        )
    return runs


def _is_summary(value: object) -> bool:
    return isinstance(value, dict) and {"count", "unit", "headline"} <= value.keys()
