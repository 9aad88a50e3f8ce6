"""
### WorkflowMax jobs and time

Exports clients, jobs, timesheets, invoices and more from WorkflowMax's API, or any table or query through CData's
JDBC driver. The connection's type picks the route.

- **Set up:** run `daybook connect workflowmax`, or fill in the `xeroworkflowmax_jdbc` connection. To try it first,
  use `workflowmax_demo`.
- **Result:** `<export root>/<connection>/<table>/latest.csv`, and a dated file for each run. The Daybook page
  offers `latest`, and the files of a run for chosen days.
"""

from typing import Any

from airflow.sdk import Asset, dag, task

from daybook.dagkit import forms
from daybook.dagkit.defaults import dag_defaults


@dag(
    schedule="0 10 * * *",
    tags=["daybook", "load_csv"],
    doc_md=__doc__,
    params=forms.export("workflowmax", "xeroworkflowmax_jdbc"),
    **dag_defaults(),
)
def xeroworkflowmax_hook() -> None:
    @task(outlets=[Asset("workflowmax_exports")])
    def export(params: Any = None) -> Any:
        from daybook.jobs.export import export_tables

        return export_tables(vendor="workflowmax", **params)

    export()


xeroworkflowmax_hook()
