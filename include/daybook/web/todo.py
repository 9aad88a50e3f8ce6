"""What is left to set up."""

from collections.abc import Iterator

from daybook import readiness, settings
from daybook.dagkit.inventory import EXPORT_VENDORS, JOBS
from daybook.web.history import Job


def steps(jobs: list[Job]) -> Iterator[tuple[str, str]]:
    """Pairs of a subject and what to do."""
    if settings.is_demo():
        return
    for job in jobs:
        if job.dag_id in JOBS and (step := _next_step(job)):
            yield job.title, step
    if jobs and (step := readiness.alerts()):
        yield "Alerts", step


def _next_step(job: Job) -> str | None:
    success = job.last_success
    has_real_data = bool(success and success.summary and not success.summary.get("generated"))
    if not job.is_loaded:
        return f"Airflow has no DAG {job.dag_id}. Look for an import error on the Dags page."
    if not has_real_data and (missing := _missing_setting(job.dag_id)):
        return missing
    if job.is_paused:
        return f"Unpause {job.dag_id}, so that it runs every day."
    return None if job.runs else f"Trigger {job.dag_id}, or wait for its first daily run."


def _missing_setting(dag_id: str) -> str | None:
    if vendor := EXPORT_VENDORS.get(dag_id):
        return readiness.exports(vendor)
    return readiness.prices() if dag_id == "financial_data_import" else readiness.uploads()
