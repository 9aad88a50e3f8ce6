"""Each query would block for ten minutes or for ever, so a process that ends has been stopped."""

import os
import signal
import threading

import pytest

from daybook.errors import DaybookError
from tests.servers import wait_for

SLEEPERS = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
BLOCKS_LATE = "SELECT n, CASE WHEN n = 90000 THEN pg_sleep(600)::text END FROM generate_series(1, 99999) n"
NO_COPY = "from daybook.sources.jdbc import postgres; postgres.describe = lambda *_: None"
STOPPED = "on_kill\nDaybookError The task was told to stop"


@pytest.mark.parametrize(
    ("sent", "before", "said"),
    [(signal.SIGTERM, "", STOPPED), (signal.SIGALRM, NO_COPY, "AirflowTaskTimeout Timeout")],
    ids=["mark failed, during COPY", "execution_timeout, during a later fetch"],
)
def test_a_blocked_query_stops_on_the_server_too(sent, before, said, pg, start_task, export_root):
    pg(f"CREATE VIEW blocks AS {BLOCKS_LATE}; CREATE TABLE later (a int)")
    task = start_task({"conn_id": "db", "tables": ["blocks", "later"]}, before=before)
    wait_for(lambda: pg(SLEEPERS) == [(1,)] or task.poll() is not None, seconds=240)
    assert task.poll() is None, task.communicate()[0]
    task.send_signal(sent)

    assert said in task.communicate(timeout=30)[0]
    assert task.returncode == 3
    wait_for(lambda: pg(SLEEPERS) == [(0,)], seconds=30)
    assert not (export_root / "db").exists()


def test_a_driver_that_cannot_cancel_or_abort_is_left_behind(connect, start_task, tmp_path):
    connect("db", conn_type="jdbc", host="jdbc:ebay:")
    task = start_task({"conn_id": "db", "sql": f"SELECT 'blocks {tmp_path}/blocked'"})
    wait_for((tmp_path / "blocked").exists)
    task.terminate()

    assert STOPPED in task.communicate(timeout=30)[0]
    assert task.returncode == 3


def test_a_query_blocked_before_its_first_row_is_cancelled(h2, export, tmp_path):
    def workers():
        return {thread for thread in threading.enumerate() if thread.name == "jdbc"}

    def terminate_once_it_runs():
        wait_for((tmp_path / "running").exists)
        os.kill(os.getpid(), signal.SIGTERM)

    others = workers()
    threading.Thread(target=terminate_once_it_runs, daemon=True).start()
    touch = f"CASE WHEN X = 1 THEN FILE_WRITE(X'00', '{tmp_path}/running') ELSE 0 END"
    with pytest.raises(DaybookError, match="told to stop"):
        export(sql=f"SELECT SUM({touch}) FROM SYSTEM_RANGE(1, 1000000000000)")
    wait_for(lambda: workers() <= others, seconds=30)
