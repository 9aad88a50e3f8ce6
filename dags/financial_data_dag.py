"""
### S&P 500 prices

Keeps `doc.sp500` equal to a fresh download of daily prices from Yahoo, for the members that Wikipedia lists. A run
fills every gap up to the last finished session, and reloads a ticker after a dividend or split.

- **Set up:** nothing. The tables are created on first use, in the database of `cratedb_connection`.
- **Terms:** Yahoo's data are meant for personal use.
"""

from typing import Any

from airflow.sdk import Asset, dag, task

from daybook.dagkit import forms
from daybook.dagkit.defaults import dag_defaults


@dag(
    schedule="@daily",
    tags=["daybook", "prices"],
    doc_md=__doc__,
    params={
        "conn_id": forms.text("Connection", "CrateDB, PostgreSQL or SQLite. Empty: `cratedb_connection`."),
        "tickers": forms.names("Tickers", "Symbols, such as `AAPL, BRK.B`. Empty: today's members."),
        "start": forms.day(
            "Start", "The first day, back to 1962; Logical Date has no effect. Empty: what the last five years lack."
        ),
        "end": forms.day("End", "The last day, inclusive. Empty: the last finished session."),
    },
    **dag_defaults(),
)
def financial_data_import() -> None:
    @task(outlets=[Asset("sp500_prices")])
    def load_prices(params: Any = None) -> Any:
        from daybook.jobs.prices import import_prices

        return import_prices(**params)

    load_prices()


financial_data_import()
