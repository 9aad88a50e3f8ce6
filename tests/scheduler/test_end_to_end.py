"""The four DAGs, triggered through the REST API, on real input."""

import csv
import json
import random
from datetime import UTC, datetime
from pathlib import Path

from daybook.local.client import DagRun
from tests.jdbc.sales import create_sales, differing_columns
from tests.manual import python_examples
from tests.servers import wait_for


def test_ebay_hook_exports_postgresql_over_jdbc(airflow, database, driver):
    driver("postgresql")
    create_sales(database, 5000)
    database.execute('CREATE VIEW "Orders" AS SELECT * FROM sales')
    airflow.set_connection("ebay_jdbc", **database.jdbc)
    try:
        summary = airflow.run("ebay_hook").summary()
    finally:
        airflow.set_connection("ebay_jdbc", conn_type="jdbc")
    assert (summary["count"], summary["generated"]) == (5000, False)
    assert differing_columns(database, airflow.exports / "ebay_jdbc/Orders/latest.csv") == []
    assert airflow.client.call("GET", "assets/events?source_dag_id=ebay_hook")["asset_events"]


def test_xeroworkflowmax_hook_exports_h2_over_jdbc(airflow, driver, tmp_path):
    driver("h2")
    script = tmp_path / "clients.sql"
    script.write_text(
        "CREATE TABLE IF NOT EXISTS clients (id BIGINT, name VARCHAR, owed DECIMAL(20, 2)) AS VALUES"
        " (9007199254740993, 'Café \"Nord\", Ltd', -1234567890123456.78), (2, NULL, 0.10)"
    )
    url = f"jdbc:h2:mem:clients;INIT=RUNSCRIPT FROM '{script}' CHARSET 'UTF-8'"
    airflow.set_connection("practice_jdbc", conn_type="jdbc", host=url)
    [location] = airflow.run("xeroworkflowmax_hook", conn_id="practice_jdbc").summary()["locations"]
    with Path(location).open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["ID", "NAME", "OWED"],
            ["9007199254740993", 'Café "Nord", Ltd', "-1234567890123456.78"],
            ["2", "", "0.10"],
        ]


def test_prices_from_the_recordings_reach_postgresql(airflow, database, market, recordings, monkeypatch):
    recorded = {"MSFT": "MSFT-2025-08-30-after-dividend.json", "AAPL": "AAPL-2025-08-30.json"}
    for ticker, name in recorded.items():
        monkeypatch.setitem(market["replies"], ticker, (recordings / "yahoo-chart" / name).read_bytes())
    monkeypatch.setitem(market["page"].state._state, "page", (recordings / "wikipedia/list-2026-05.html").read_bytes())
    airflow.set_connection("recorded_prices", **database.postgres)

    airflow.run("financial_data_import", conn_id="recorded_prices", start="2025-06-02", end="2025-08-29")

    per_ticker = database.execute("SELECT ticker, count(*) FROM doc.sp500 GROUP BY 1")
    assert (len(per_ticker), {count for _, count in per_ticker}) == (503, {63})
    assert {"BRK-B", "BF-B"} <= dict(per_ticker).keys()
    for ticker in recorded:
        [reply] = json.loads(market["replies"][ticker])["chart"]["result"]
        days = [datetime.fromtimestamp(stamp, UTC).date() for stamp in reply["timestamp"]]
        bars = zip(
            days, reply["indicators"]["adjclose"][0]["adjclose"], reply["indicators"]["quote"][0]["volume"], strict=True
        )
        query = "SELECT closing_date::date, adjusted_close, volume FROM doc.sp500 WHERE ticker = %s ORDER BY 1"
        assert database.execute(query, [ticker]) == [bar for bar in bars if str(bar[0]) >= "2025-06-02"]


def test_a_folder_reaches_seaweedfs(airflow, seaweed):
    files = {"a b+é.txt": b"text", "deep/100%.bin": random.Random(1).randbytes(300_000), "empty": b""}
    for name, content in files.items():
        (airflow.uploads / "reports" / name).parent.mkdir(parents=True, exist_ok=True)
        (airflow.uploads / "reports" / name).write_bytes(content)
    bucket = seaweed.new_bucket()
    airflow.set_connection("s3_storage", **seaweed.aws)

    airflow.run("upload_file_to_S3", source="reports", bucket=f"s3://{bucket}/daily/")

    assert seaweed.objects(bucket) == {f"daily/reports/{name}": content for name, content in files.items()}


def test_the_manuals_fifth_dag_runs_and_an_edit_takes_effect(airflow, database, driver):
    driver("postgresql")
    database.execute("CREATE TABLE customers AS SELECT n AS id FROM generate_series(1, 7) AS n")
    airflow.set_connection("warehouse_jdbc", **database.jdbc)
    source = python_examples("configuration.md")[0]
    airflow.add_dag("warehouse_export", source)
    assert airflow.run("warehouse_export").summary()["count"] == 7

    edited = source.replace('tables=["customers"]', 'sql="select id from customers where id > 5"')
    (airflow.dags / "warehouse_export.py").write_text(edited.replace("0 6 * * *", "0 7 * * *"))
    wait_for(lambda: airflow.client.call("GET", "dags/warehouse_export")["timetable_summary"] == "0 7 * * *")
    assert airflow.run("warehouse_export").summary()["count"] == 2


def test_an_old_logical_date_gets_a_real_run(airflow):
    conf = {"conn_id": "workflowmax_demo", "tables": "staff"}
    body = {"dag_run_id": "old", "logical_date": "0026-12-01T00:00:00Z", "conf": conf}
    airflow.client.call("POST", "dags/xeroworkflowmax_hook/dagRuns", body)
    assert airflow.finish(DagRun(airflow.client, "dags/xeroworkflowmax_hook/dagRuns/old")).summary()["count"] > 0
