"""Each job's recent runs, from Airflow's own database."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.models import DagModel, DagRun, TaskInstance
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from sqlalchemy import select
from sqlalchemy.orm import Session

from daybook.dagkit.alerts import NO_CAUSE
from daybook.dagkit.inventory import JOBS

RECENT_RUNS = 14
STALE_AFTER = timedelta(hours=30)  # the jobs are daily


@dataclass(frozen=True)
class Run:
    id: str
    state: str
    at: datetime
    task_id: str | None
    error: str | None
    summary: dict[str, Any] | None

    @property
    def count(self) -> int:
        return int(self.summary["count"]) if self.summary else 0


@dataclass(frozen=True)
class Job:
    dag_id: str
    title: str
    is_loaded: bool
    is_paused: bool
    runs: list[Run]  # latest first
    last_success: Run | None

    @property
    def error(self) -> str | None:
        """The cause of the last failure, until a later run succeeds."""
        return next((run.error for run in self.runs if run.error or run.state == "success"), None)

    @property
    def is_stale(self) -> bool:
        return bool(self.last_success and datetime.now(UTC) - self.last_success.at > STALE_AFTER)


def jobs(dag_ids: Iterable[str]) -> list[Job]:
    with create_session() as session:
        return [_job(session, dag_id) for dag_id in dag_ids]


def _job(session: Session, dag_id: str) -> Job:
    dag = session.get(DagModel, dag_id)
    newest = select(DagRun).where(DagRun.dag_id == dag_id).order_by(DagRun.id.desc())
    recent = list(session.scalars(newest.limit(RECENT_RUNS)))
    succeeded = session.scalar(newest.where(DagRun.state == "success").limit(1))
    runs = _runs(session, dag_id, [*recent, *([succeeded] if succeeded else [])])
    return Job(
        dag_id=dag_id,
        title=JOBS[dag_id],
        is_loaded=bool(dag and not dag.is_stale),
        is_paused=bool(dag and dag.is_paused),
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
                task_id=task.task_id if task else None,
                error=(cause or NO_CAUSE) if run.state == "failed" else cause,
                summary=summaries.get(run.run_id),
            )
        )
    return runs


def _is_summary(value: object) -> bool:
    return isinstance(value, dict) and {"count", "unit", "headline"} <= value.keys()
