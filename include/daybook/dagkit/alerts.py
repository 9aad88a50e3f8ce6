"""One message for a failed or late run, to each channel that has a connection."""

import html
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal
from urllib.parse import quote

from airflow.sdk import BaseNotifier, Connection, Context, conf

from daybook import connections, inputs
from daybook.errors import DaybookError, PermanentError

CAUSE_KEY = "failure_cause"  # the XCom in which a failing task leaves its one line
NO_CAUSE = (
    "The task ended without a message: it was marked failed, or its process or worker was killed. "
    "Check the worker's memory, then clear the task to run it again."
)
TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Alert:
    dag_id: str
    run_id: str
    state: Literal["failed", "late", "test"]
    cause: str

    @property
    def title(self) -> str:
        titles = {"failed": f"{self.dag_id} failed", "late": f"{self.dag_id} is late", "test": "a test message"}
        return f"Daybook: {titles[self.state]}"

    @property
    def link(self) -> str:
        base = (conf.get("api", "base_url", fallback=None) or "http://localhost:8080").rstrip("/")
        return f"{base}/dags/{self.dag_id}/runs/{quote(self.run_id, safe='')}" if self.run_id else base


TEST = Alert("", "", "test", "Alerts of failed and late runs will arrive here.")


def run_failed(context: Context) -> None:
    task = context.get("ti")
    cause = task.xcom_pull(task_ids=task.task_id, key=CAUSE_KEY) if task else None
    send(Alert(context["dag"].dag_id, context["run_id"], "failed", str(cause or NO_CAUSE)))


def run_late(context: dict[str, Any]) -> None:
    run = context["dag_run"]
    if run["state"] in ("queued", "running"):  # a failed run keeps its deadline, but has had its message
        cause = f"It was queued at {run['queued_at']} and is still {run['state']}. Check its log, and the workers."
        send(Alert(run["dag_id"], run["dag_run_id"], "late", cause))


def send(alert: Alert) -> None:
    failures = []
    for conn_id, notifier_for in CHANNELS.items():
        if not (connection := connections.find(conn_id)):
            continue
        try:
            # notify(), not the notifier's call, which would render the cause as a Jinja template.
            notifier_for(connection, alert).notify(Context())
        except Exception as error:  # one broken channel must not silence the others
            # Only our own text is logged: a library's message can hold a webhook's address, which is a secret.
            failures.append(f"{conn_id} ({error if isinstance(error, DaybookError) else type(error).__name__})")
    if failures:
        raise DaybookError(
            f"Could not send the alert through {', '.join(failures)}. Check it against docs/operations.md."
        )


def _email(connection: Connection, alert: Alert) -> BaseNotifier:
    from airflow.providers.smtp.notifications.smtp import SmtpNotifier

    extra = connection.extra_dejson
    if not extra.get("from_email"):
        raise PermanentError(f"{connection.conn_id} has no sender. Fill in its From email field.")
    return SmtpNotifier(
        smtp_conn_id=connection.conn_id,
        to=inputs.names(extra.get("to")) or [extra["from_email"]],
        from_email=extra["from_email"],
        subject=alert.title,
        html_content=f'<p>{html.escape(alert.cause)}</p><p><a href="{html.escape(alert.link)}">Open in Airflow</a></p>',
    )


def _slack(connection: Connection, alert: Alert) -> BaseNotifier:
    from airflow.providers.slack.notifications.slack_webhook import SlackWebhookNotifier

    # Slack reads <...> as a link or a mention, and takes the same three escapes as HTML.
    text = f"*{alert.title}*\n{html.escape(alert.cause, quote=False)}\n<{alert.link}|Open in Airflow>"
    return SlackWebhookNotifier(slack_webhook_conn_id=connection.conn_id, text=text, timeout=TIMEOUT_SECONDS)


def _webhook(connection: Connection, alert: Alert) -> BaseNotifier:
    from airflow.providers.http.notifications.http import HttpNotifier

    body = {**asdict(alert), "link": alert.link, "text": f"{alert.title}. {alert.cause} {alert.link}"}
    return HttpNotifier(http_conn_id=connection.conn_id, json=body, extra_options={"timeout": TIMEOUT_SECONDS})


CHANNELS: dict[str, Callable[[Connection, Alert], BaseNotifier]] = {
    "alerts_email": _email,
    "alerts_slack": _slack,
    "alerts_webhook": _webhook,
}
