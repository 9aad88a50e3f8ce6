"""
### eBay sales

Exports orders, line items, transactions, fees and payouts from eBay's API, or any table or query through CData's
JDBC driver. The connection's type picks the route.

- **Set up:** run `daybook connect ebay`, or fill in the `ebay_jdbc` connection. To try it first, use `ebay_demo`.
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
    params={
        **forms.export("ebay", "ebay_jdbc"),
        "include_personal_data": forms.switch(
            "Include personal data", "API only. Add buyers' names, addresses, e-mail and phone numbers.", default=False
        ),
    },
    **dag_defaults(),
)
def ebay_hook() -> None:
    @task(outlets=[Asset("ebay_exports")])
    def export(params: Any = None) -> Any:
        from daybook.jobs.export import export_tables

        return export_tables(vendor="ebay", **params)

    export()


ebay_hook()
