"""Imported once by the process that LocalExecutor forks its workers from, so tasks start with their libraries loaded.

Only libraries, never Daybook's own code: an edit to that must reach the next run.
"""

import gc
from importlib import import_module

LIBRARIES = (
    "airflow.executors.local_executor",
    "airflow.sdk.execution_time.supervisor",
    "airflow.sdk.execution_time.task_runner",
    "airflow.dag_processing.dagbag",
    "airflow.providers.standard.decorators.python",
    "airflow.providers.amazon.aws.hooks.base_aws",
    "airflow.providers.postgres.hooks.postgres",
    "bs4",
    "exchange_calendars",
    "obstore",
    "pyarrow.compute",
    "pyarrow.csv",
    "pyarrow.parquet",
    "yfinance",
)

gc.disable()
for library in LIBRARIES:
    import_module(library)
gc.freeze()  # or each task's first collection would copy every page of them
gc.enable()
