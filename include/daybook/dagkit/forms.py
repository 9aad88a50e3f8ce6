"""Fields of the trigger forms. Every one is optional, so a scheduled run needs none."""

from typing import Any

from airflow.sdk import Param

from daybook import settings
from daybook.dagkit.inventory import API_TABLES


def text(title: str, help_text: str, default: str | None = None, **schema: Any) -> Param:
    return Param(default, type=["string", "null"], title=title, description_md=help_text, **schema)


def names(title: str, help_text: str) -> Param:
    """The form shows a box to type or paste names into. A conf may also give a list."""
    return Param(None, type=["array", "string", "null"], title=title, description_md=help_text)


def day(title: str, help_text: str) -> Param:
    """The form shows the browser's date field, in the browser's own order of day, month and year."""
    return text(title, help_text, format="date")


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
            "One a line, or separated by commas. Empty: the default table over JDBC, or all of the API's"
            + (f": {API_TABLES[vendor]}." if vendor in API_TABLES else "."),
        ),
        "sql": text(
            "SQL",
            "JDBC only. A read-only query, in place of tables. Its rows replace the last query's in `query/latest`.",
            format="multiline",
        ),
        "format": Param(
            "csv",
            enum=["csv", "csv-exact", "parquet"],
            title="Format",
            description_md="`csv` is safe to open in a spreadsheet. `csv-exact` and `parquet` change no value. "
            "A table has one `latest`, in the format of its last run.",
        ),
        "header": switch("Header row", "Start a CSV file with the column names.", default=True),
        "start": day("Start", "API only. The first day; Logical Date has no effect. Empty: bring `latest` up to date."),
        "end": day("End", "API only. The last day, inclusive. Empty: up to now."),
    }
