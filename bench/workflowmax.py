"""Calls that a full WorkflowMax export makes, against the fewest that its paging allows.

At 60 calls a minute, calls are the whole cost. The practice has 20 staff and three years of history. The fewest is
each list's rows divided by the largest page that the stand-in accepts, rounded up. One more call is allowed for a
list that fills a single page with a round number of rows, where the reply cannot show that the list has ended.
"""

import json
import logging
import math
import os
from datetime import UTC, datetime

from bench.harness import Row, limit
from daybook.demo import logins
from daybook.demo.server import serve
from daybook.demo.workflowmax import Practice, WorkflowMax
from daybook.jobs.export import export_tables
from daybook.jobs.run import Run
from tests.faults import Faulty


def run(scratch):
    logging.disable(logging.INFO)
    service = WorkflowMax(Practice(days=3 * 365, staff=20, clients=230))
    faulty = Faulty(service.app, latency=0.05)
    with serve(faulty) as url:
        extra = {"refresh_token": logins.REFRESH_TOKEN, "api_url": url}
        login = {"login": logins.CLIENT_ID, "password": logins.CLIENT_SECRET}
        os.environ["AIRFLOW_CONN_WORKFLOWMAX_API"] = json.dumps({"conn_type": "workflowmax", **login, "extra": extra})
        os.environ["DAYBOOK_EXPORT_ROOT"] = str(scratch / "exports")
        summary = export_tables(vendor="workflowmax", run=Run("bench", datetime.now(UTC).date()))
    sizes = {name: (len(records), service.largest_page[name]) for name, records in service.practice.records.items()}
    assert all(summary["details"]["tables"][name]["rows"] == rows for name, (rows, _) in sizes.items())
    fewest = sum(math.ceil(rows / size) for rows, size in sizes.values())
    allowed = fewest + sum(rows <= size and rows % 5 == 0 for rows, size in sizes.values())
    calls = sum(request.startswith("/v2/") for request in faulty.requests)
    measured = f"{calls} calls for {summary['count']:,} rows (the pages number {fewest})"
    yield Row("WorkflowMax: a full export", measured, f"at most {allowed} calls", calls <= allowed)
    yield limit("WorkflowMax: calls refused for their pace", service.throttled, 0, "calls")
