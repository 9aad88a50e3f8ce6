"""The few calls to Airflow's REST API that the `daybook` command makes."""

from typing import Any
from urllib.parse import quote

import requests

from daybook.errors import DaybookError


class AirflowClient:
    def __init__(self, url: str, password: str) -> None:
        self.url = url
        self._password = password
        self.session = requests.Session()

    def is_healthy(self) -> bool:
        try:
            health = self.call("GET", "monitor/health")
        except (requests.ConnectionError, requests.Timeout):
            return False
        return all(health[part]["status"] == "healthy" for part in ("metadatabase", "scheduler"))

    def log_in(self) -> None:
        login = {"username": "admin", "password": self._password}
        reply = self.session.post(f"{self.url}/auth/token", json=login, timeout=60)
        reply.raise_for_status()
        self.session.headers["Authorization"] = f"Bearer {reply.json()['access_token']}"

    def call(self, method: str, path: str, body: object = None) -> Any:
        reply = self.session.request(method, f"{self.url}/api/v2/{path}", json=body, timeout=60)
        if not reply.ok:
            raise DaybookError(f"Airflow answered {reply.status_code} to {method} {path}: {reply.text[:300]}")
        return reply.json() if reply.content else None

    def dag_ids(self) -> set[str]:
        return {dag["dag_id"] for dag in self.call("GET", "dags")["dags"]}

    def trigger(self, dag_id: str, conf: dict[str, Any] | None = None) -> "DagRun":
        run = self.call("POST", f"dags/{dag_id}/dagRuns", {"logical_date": None, "conf": conf or {}})
        return DagRun(self, f"dags/{dag_id}/dagRuns/{quote(run['dag_run_id'], safe='')}")


class DagRun:
    def __init__(self, client: AirflowClient, path: str) -> None:
        self._client = client
        self.path = path

    def outcome(self) -> str | None:
        """Either "success" or "failed", or None while the run goes on."""
        state: str = self._client.call("GET", self.path)["state"]
        return state if state in ("success", "failed") else None

    def task(self) -> Any:
        """The run's first task instance. Each Daybook DAG has one."""
        return next(iter(self._client.call("GET", f"{self.path}/taskInstances")["task_instances"]))

    def summary(self) -> Any:
        entry = f"{self.path}/taskInstances/{self.task()['task_id']}/xcomEntries/return_value?deserialize=true"
        return self._client.call("GET", entry)["value"]
