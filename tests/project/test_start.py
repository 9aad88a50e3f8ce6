"""`daybook start` as a process."""

import signal
import socket
import stat

import psutil
import requests

from tests.airflows import LocalAirflow
from tests.servers import wait_for


def alive(processes):
    return [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]


def stop_and_check(airflow, signum):
    family = airflow.process.children(recursive=True)
    assert len(family) >= 4
    assert airflow.stop(signum) == 0
    wait_for(lambda: not alive(family), 10, ignore=psutil.NoSuchProcess)


def test_start_is_private_keeps_what_was_typed_and_leaves_no_process(tmp_path):
    airflow = LocalAirflow(tmp_path)
    with airflow:
        wait_for(lambda: airflow.client.call("GET", "monitor/health")["triggerer"]["status"] == "healthy")
        family = [airflow.process, *airflow.process.children(recursive=True)]
        listeners = [c for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in {p.pid for p in family}]
        assert {listener.laddr.ip for listener in listeners} == {"127.0.0.1"}
        for path in ("api/v2/dags", "execution/connections/ebay_demo"):
            assert requests.get(f"{airflow.url}/{path}").status_code == 401
        for secret in ("passwords.json", "keys.json"):
            assert stat.S_IMODE((airflow.home / "airflow" / secret).stat().st_mode) == 0o600
        assert f"at {airflow.url}." in airflow.command("start", "--port", airflow.url.rpartition(":")[2]).stderr

        airflow.set_connection("ebay_api", conn_type="ebay", login="my-app", extra={"marketplace": "EBAY_GB"})
        airflow.set_connection("s3_storage", conn_type="aws", login="my-key")
        stop_and_check(airflow, signal.SIGINT)
    with airflow:
        stored = {c["connection_id"]: c for c in airflow.client.call("GET", "connections")["connections"]}
        assert (stored["ebay_api"]["login"], stored["s3_storage"]["login"]) == ("my-app", "my-key")
        assert "EBAY_GB" in stored["ebay_api"]["extra"]
        assert stored["cratedb_connection"]["host"] == "prices.db"
        stop_and_check(airflow, signal.SIGTERM)


def test_a_busy_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = LocalAirflow(tmp_path).command("start", "--port", str(port))
    assert result.returncode == 1
    assert f"Port {port} is not free" in result.stderr
