"""How every Daybook DAG is scheduled, retried and failed."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.sdk import Context, DeadlineAlert, DeadlineReference, RetryDecision, RetryPolicy, SyncCallback
from airflow.sdk._shared.secrets_masker import redact
from airflow.sdk.exceptions import AirflowTaskTimeout

from daybook.dagkit import alerts
from daybook.errors import DaybookError, PermanentError

OWNER = "daybook"  # the page shows every DAG that has it


class RetryUnlessPermanent(RetryPolicy):
    """Airflow logs the reason below the traceback and stores it with the task, where the Daybook page finds it."""

    def evaluate(
        self, exception: BaseException, try_number: int, max_tries: int, context: Context | None = None
    ) -> RetryDecision:
        cause = str(redact(one_line(exception)))
        if context:
            context["ti"].xcom_push(alerts.CAUSE_KEY, cause)
        if isinstance(exception, PermanentError):
            return RetryDecision.fail(cause)
        return RetryDecision.retry(reason=cause)


def one_line(exception: BaseException) -> str:
    if isinstance(exception, DaybookError):
        return str(exception)
    if isinstance(exception, AirflowTaskTimeout):
        return "The task ran past its execution_timeout. Ask for less data, or raise the limit in the DAG file."
    if isinstance(exception, KeyboardInterrupt):
        return "The run was stopped. Run it again to finish."
    cause = " ".join(str(exception).split())
    return f"Unexpected {type(exception).__name__}: {cause}. See the traceback in the log, and run `daybook doctor`."


def refuse_unknown_params(context: Context) -> None:
    """Airflow accepts any key in a run's conf, so a misspelt param would silently leave the default in force."""
    known = context["dag"].params
    if unknown := sorted(set(context["dag_run"].conf or {}) - set(known)):
        raise PermanentError(f"Unknown param {', '.join(unknown)}. This DAG takes: {', '.join(known) or 'none'}.")


def dag_defaults(late_after: timedelta = timedelta(hours=3), **task_args: Any) -> dict[str, Any]:
    """Arguments for `@dag`. Other keywords, such as `retries=5`, override the defaults of its tasks."""
    return {
        # A run with an earlier logical date would get no task, and turn green. Without a start date, a machine that
        # is off at the scheduled hour would never get its first run.
        "start_date": datetime(2, 1, 1, tzinfo=UTC),
        "catchup": False,
        "max_active_runs": 1,
        # On the DAG, not its tasks: this fires once a run, and also when the task's process was killed.
        "on_failure_callback": alerts.run_failed,
        "deadline": DeadlineAlert(DeadlineReference.DAGRUN_QUEUED_AT, late_after, SyncCallback(alerts.run_late)),
        "default_args": {
            "owner": OWNER,
            "retries": 3,
            "retry_delay": timedelta(minutes=2),
            "retry_exponential_backoff": 2,
            "max_retry_delay": timedelta(minutes=30),
            "retry_policy": RetryUnlessPermanent(),
            "execution_timeout": timedelta(hours=2),
            "pre_execute": refuse_unknown_params,
            **task_args,
        },
    }
