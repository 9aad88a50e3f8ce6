"""What is left to set up."""

from collections.abc import Iterator

from daybook import connections, settings
from daybook.dagkit import alerts
from daybook.dagkit.inventory import EXPORT_VENDORS
from daybook.jobs.export import JDBC_CONN_IDS
from daybook.web.history import Job


def steps(jobs: list[Job]) -> Iterator[tuple[str, str]]:
    """Pairs of a subject and what to do."""
    if settings.is_demo():
        return
    for job in jobs:
        if step := _next_step(job):
            yield job.title, step
    if jobs and not any(map(connections.find, alerts.CHANNELS)):
        yield "Alerts", f"To hear of failed and late runs, add one of these connections: {', '.join(alerts.CHANNELS)}."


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
        if not any(map(connections.is_filled_in, (f"{vendor}_api", JDBC_CONN_IDS[vendor]))):
            return (
                f"Run “daybook connect {vendor}”, or fill in the connection {JDBC_CONN_IDS[vendor]}. "
                f"To try generated data first, trigger it with the connection {vendor}_demo."
            )
    elif dag_id == "financial_data_import":
        if not connections.find(settings.PRICES_CONN_ID):
            return f"Add the connection {settings.PRICES_CONN_ID}, for CrateDB or PostgreSQL."
    elif not settings.text("DAYBOOK_S3_BUCKET"):
        return f"Fill in the connection {settings.S3_CONN_ID}, and set DAYBOOK_S3_BUCKET."
    return None
