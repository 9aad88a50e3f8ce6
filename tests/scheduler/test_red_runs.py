"""How runs fail and are stopped, and who hears of it."""

import email
import email.policy
import json

import pytest
from aiosmtpd.controller import Controller
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from daybook.demo.server import serve
from daybook.errors import DaybookError
from tests.servers import free_port, wait_for

DAG = """
import time
from datetime import timedelta
from airflow.sdk import dag, task
from daybook.dagkit.defaults import dag_defaults
from daybook.jobs.export import export_tables

@dag(dag_id="{dag_id}", **dag_defaults({defaults}))
def trial():
    @task
    def work():
        {body}
    work()
trial()
"""
SLEEPING = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


@pytest.mark.parametrize(
    ("dag_id", "conf", "advice"),
    [
        ("xeroworkflowmax_hook", {}, "workflowmax_demo"),
        ("ebay_hook", {"table": ["orders"]}, "Unknown param table. This DAG takes: conn_id, tables,"),
    ],
)
def test_a_mistake_fails_at_once_and_the_log_ends_with_what_to_do(airflow, dag_id, conf, advice):
    run = airflow.run(dag_id, expect="failed", **conf)
    assert run.task()["try_number"] == 1
    assert advice in run.task()["state_reason"]
    assert advice in airflow.log(run).rpartition("Retry policy decision")[2]


def test_the_form_refuses_a_bad_param(airflow):
    with pytest.raises(DaybookError, match=r"400.*format"):
        airflow.client.trigger("ebay_hook", {"format": "xlsx"})


def test_a_password_in_a_jdbc_url_stays_secret(airflow, database, driver):
    driver("postgresql")
    url = database.jdbc["host"].replace(database.name, "x/y") + "?user=daybook&password=url-secret-55e1"
    airflow.set_connection("leaky_jdbc", conn_type="jdbc", host=url)
    airflow.run("ebay_hook", expect="failed", conn_id="leaky_jdbc")
    assert not any("url-secret-55e1" in text for text in airflow.texts())


def test_mark_failed_stops_a_blocked_query(airflow, database, driver):
    driver("postgresql")
    airflow.set_connection("blocked_jdbc", **database.jdbc)
    run = airflow.client.trigger("ebay_hook", {"conn_id": "blocked_jdbc", "sql": "select pg_sleep(900)"})
    wait_for(lambda: database.execute(SLEEPING) == [(1,)])
    airflow.client.call("PATCH", run.path, {"state": "failed"})
    wait_for(lambda: database.execute(SLEEPING) == [(0,)], 40)
    assert not list(airflow.exports.glob("blocked_jdbc/**/*.csv"))


def test_execution_timeout_stops_a_blocked_query(airflow, database, driver):
    driver("postgresql")
    airflow.set_connection("blocked_jdbc", **database.jdbc)
    body = 'export_tables(conn_id="blocked_jdbc", sql="select pg_sleep(900)")'
    defaults = "retries=0, execution_timeout=timedelta(seconds=8)"
    airflow.add_dag("timing_out", DAG.format(dag_id="timing_out", defaults=defaults, body=body))
    assert "execution_timeout" in airflow.run("timing_out", expect="failed").task()["state_reason"]
    wait_for(lambda: database.execute(SLEEPING) == [(0,)], 10)


class Inbox:
    def __init__(self):
        self.mails, self.posts = [], []

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    async def __call__(self, scope, receive, send):
        self.posts.append((scope["path"], await Request(scope, receive).body()))
        await PlainTextResponse("ok")(scope, receive, send)

    def about(self, dag_id, path):
        return [json.loads(body) for at, body in self.posts if at == path and dag_id.encode() in body]


@pytest.fixture
def inbox(airflow):
    inbox = Inbox()
    smtp = Controller(inbox, hostname="127.0.0.1", port=free_port())
    smtp.start()
    with serve(inbox) as url:
        extra = {"from_email": "daybook@example.com", "to": "a@example.com; b@example.com"}
        extra |= {"disable_tls": True, "disable_ssl": True}
        airflow.set_connection("alerts_email", conn_type="smtp", host="127.0.0.1", port=smtp.port, extra=extra)
        airflow.set_connection("alerts_slack", conn_type="slackwebhook", password=f"{url}/slack")
        airflow.set_connection("alerts_webhook", conn_type="http", host=f"{url}/webhook")
        yield inbox
    smtp.stop()
    for conn_id in ("alerts_email", "alerts_slack", "alerts_webhook"):
        airflow.client.call("DELETE", f"connections/{conn_id}")


def test_a_failed_run_sends_one_message_to_each_channel(airflow, inbox):
    body = 'raise ValueError("<!channel> {{ 6 * 7 }}")'
    airflow.add_dag("failing", DAG.format(dag_id="failing", defaults="retries=1, retry_delay=1", body=body))
    run = airflow.run("failing", expect="failed")
    [alert] = wait_for(lambda: inbox.about("failing", "/webhook"))
    assert run.task()["try_number"] == 2
    assert "<!channel> {{ 6 * 7 }}" in alert["cause"]
    assert alert["link"] == f"{airflow.url}/{run.path.replace('dagRuns', 'runs')}"
    [slack] = inbox.about("failing", "/slack")
    [mail] = [mail for mail in inbox.mails if mail["Subject"] == "Daybook: failing failed"]
    assert mail["To"] == "a@example.com, b@example.com"
    for text in (slack["text"], mail.get_body().get_content()):
        assert "&lt;!channel&gt; {{ 6 * 7 }}" in text
        assert alert["link"] in text


def test_a_run_that_is_late_then_killed_reports_each_despite_a_broken_channel(airflow, inbox):
    airflow.set_connection("alerts_email", conn_type="smtp", host="127.0.0.1")
    defaults = "late_after=timedelta(seconds=2), retries=0"
    airflow.add_dag("slow", DAG.format(dag_id="slow", defaults=defaults, body="time.sleep(900)"))
    run = airflow.client.trigger("slow")
    wait_for(lambda: inbox.about("slow", "/webhook"))
    wait_for(lambda: airflow.task_process(run)).kill()
    wait_for(lambda: len(inbox.about("slow", "/webhook")) > 1)
    late, failed = inbox.about("slow", "/webhook")
    assert (late["state"], failed["state"]) == ("late", "failed")
    assert "killed" in failed["cause"]
