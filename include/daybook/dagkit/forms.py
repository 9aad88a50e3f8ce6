"""Fields of the trigger forms. Every one is optional, so a scheduled run needs none."""

from typing import Any

from airflow.sdk import Param

from daybook import settings


def text(title: str, help_text: str, default: str | None = None, **schema: Any) -> Param:
    return Param(default, type=["string", "null"], title=title, description_md=help_text, **schema)


def names(title: str, help_text: str) -> Param:
    """The form shows a box to type or paste names into. A conf may also give a list."""
    return Param(None, type=["array", "string", "null"], title=title, description_md=help_text)


def day(title: str, help_text: str) -> Param:
    return text(title, f"YYYY-MM-DD. {help_text}", format="date")


def switch(title: str, help_text: str, default: bool) -> Param:
    return Param(default, type="boolean", title=title, description_md=help_text)


def export(vendor: str, jdbc_conn_id: str) -> dict[str, Param]:
    """The form of a DAG that exports a vendor's tables, from its API or over JDBC."""
    demo = f"{vendor}_demo"
    return {
        "conn_id": text(
            "Connection",
            f"Empty: `{vendor}_api` if it is filled in, else `{jdbc_conn_id}`. Type `{demo}` to try generated data.",
            default=demo if settings.is_demo() else None,
        ),
        "tables": names(
            "Tables",
            "One a line, or separated by commas. Empty: every table of the API, or the default table over JDBC.",
        ),
        "sql": text("SQL", "JDBC only. A read-only query to export in place of tables.", format="multiline"),
        "format": Param(
            "csv",
            enum=["csv", "csv-exact", "parquet"],
            title="Format",
            description_md="`csv` is safe to open in a spreadsheet. `csv-exact` and `parquet` change no value.",
        ),
        "header": switch("Header row", "Start a CSV file with the column names.", default=True),
        "start": day("First day", "API only. Empty: whatever it takes to bring the table up to date."),
        "end": day("Last day", "API only, inclusive. Empty: up to now."),
    }
