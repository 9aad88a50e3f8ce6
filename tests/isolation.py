"""Keeps tests, drills and benchmarks on loopback, and away from the developer's own Airflow and AWS settings."""

import os

CLOSED_PORT = "http://127.0.0.1:9"


def isolate(airflow_home):
    """Call before Airflow is imported."""
    for name in list(os.environ):
        if name.startswith(("AIRFLOW", "AWS_", "DAYBOOK_")) and not name.startswith("DAYBOOK_TEST_"):
            del os.environ[name]
    os.environ.update(
        AIRFLOW_HOME=str(airflow_home),
        AIRFLOW__CORE__LOAD_EXAMPLES="False",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL=CLOSED_PORT,
        DAYBOOK_YAHOO_URL=CLOSED_PORT,
        DAYBOOK_CONSTITUENTS_URL=CLOSED_PORT,
        RUNTIME__DLTHUB_TELEMETRY="false",
        DO_NOT_TRACK="1",
    )
