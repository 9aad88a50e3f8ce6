"""Which run a job works for."""

from dataclasses import dataclass
from datetime import UTC, date

from airflow.sdk import get_current_context


@dataclass(frozen=True)
class Run:
    """It stays the same across a run's retries, so a retry writes to the same place."""

    id: str
    day: date
    dag_id: str | None = None

    @classmethod
    def current(cls) -> "Run":
        dag_run = get_current_context()["dag_run"]
        # A manual run may have no logical date; run_after is always set.
        return cls(dag_run.run_id, dag_run.run_after.astimezone(UTC).date(), dag_run.dag_id)
