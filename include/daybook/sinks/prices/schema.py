"""Creates the tables of setup/financial_data_schema.sql, and adopts older ones by adding the columns they lack."""

import logging
import re
import sqlite3

import psycopg
import tenacity

from daybook import settings
from daybook.errors import PermanentError
from daybook.sinks.prices.dialects import Database

log = logging.getLogger(__name__)

PRICES = "doc.sp500"
COMPANIES = "doc.sp500_companies"
PROGRESS = "doc.sp500_progress"


def statements(file_name: str) -> list[str]:
    """The statements of a file in setup/, without comments."""
    text = re.sub(r"\s*--.*", "", (settings.PROJECT_ROOT / "setup" / file_name).read_text(encoding="utf-8"))
    return [statement.strip() for statement in text.split(";") if statement.strip()]


# Of two runs that create the same thing at once, one gets an error, and on a second look finds it there.
@tenacity.retry(
    retry=tenacity.retry_if_exception_type(
        (psycopg.IntegrityError, psycopg.ProgrammingError, sqlite3.OperationalError)
    ),
    stop=tenacity.stop_after_attempt(5),
    wait=tenacity.wait_random(0.05, 0.2),
    reraise=True,
)
def create_tables(database: Database) -> None:
    """Also makes all earlier writes visible."""
    database.create_schema()
    for statement in statements("financial_data_schema.sql"):
        table = re.findall(r"doc\.\w+", statement)[0]
        if present := database.columns(table):
            for column, kind in _missing_columns(table, statement, present).items():
                log.info("Adding the column %s to %s", column, table)
                database.execute(f"ALTER TABLE {table} ADD COLUMN {column} {kind}")
        else:
            log.info("Creating %s", table)
            database.execute(statement)
        database.refresh(table)
    database.create_index()


def check_key(database: Database) -> None:
    """Raise if another program's table has the name of the price table."""
    statement = next(each for each in statements("financial_data_schema.sql") if f"{PRICES} " in each)
    if present := database.columns(PRICES):
        _missing_columns(PRICES, statement, present)


def _missing_columns(table: str, statement: str, present: set[str]) -> dict[str, str]:
    declared = dict(re.findall(r"^\s+([a-z_]+) (.+),$", statement, re.MULTILINE))
    missing = {column: kind for column, kind in declared.items() if column not in present}
    if keys := [column for column, kind in missing.items() if "NOT NULL" in kind]:
        raise PermanentError(
            f"{table} exists, but has no column {keys[0]}, so it is not Daybook's or the tutorial's. Rename that "
            "table, or use another database."
        )
    return missing
