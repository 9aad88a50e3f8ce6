"""Turns a Java exception into one line that says what to do."""

import re

import jpype

from daybook import settings
from daybook.errors import DaybookError, PermanentError
from daybook.sources.jdbc.address import Address
from daybook.sources.jdbc.jvm import HEAP_SETTING, Java

# SQLSTATE classes: unsupported, cardinality, data, read-only transaction, routine, schema, syntax or access.
_BAD_QUERY_STATES = ("0A", "21", "22", "25", "2F", "3F", "42")
_MAX_CAUSE = 230

ROW_TOO_LARGE = f"A row is too large for Java's memory. Raise {HEAP_SETTING}, or leave out the large column."


class TooWideError(PermanentError):
    """A batch of rows did not fit Java's memory. A smaller batch may."""


def explain(error: Java, address: Address) -> DaybookError:
    causes = [error]
    while (cause := causes[-1].getCause()) is not None and len(causes) < 20:
        causes.append(cause)
    if any("OutOfMemory" in cause.getClass().getName() for cause in causes):
        return TooWideError(ROW_TOO_LARGE)
    # Arrow and streams wrap the database's own error.
    sql = next((cause for cause in causes if isinstance(cause, jpype.JClass("java.sql.SQLException"))), None)
    said = " ".join(address.scrub(str(sql.getMessage() if sql else causes[-1].toString())).split())
    kind, advice = _advice(sql, said, address.conn_id)
    return kind(f"{address.conn_id}: {said[:_MAX_CAUSE].rstrip('.')}. {advice}")


def _advice(sql: Java, said: str, conn_id: str) -> tuple[type[DaybookError], str]:
    state = (sql and sql.getSQLState()) or ""
    check_url = f"Check the URL of {conn_id}, and that the database is up and reachable."
    check_query = "Correct the query, or the user's rights. It may only read."
    # SQLite has no SQLSTATE, and SaaS drivers give one for everything, so their words count too.
    if state.startswith(_BAD_QUERY_STATES) or re.search(r"\[SQLITE_(ERROR|READONLY)]", said):
        return PermanentError, check_query
    if state.startswith("28") or (state == "08004" and "password" in said):
        return PermanentError, f"Check the login and password of {conn_id}."
    if state.startswith("3D") or re.search(r"\[SQLITE_(CANTOPEN|NOTADB)]|^path to .* does not exist", said):
        return PermanentError, f"Check the database's name in the URL of {conn_id}."
    if re.search(r"\blicen[cs]e", said, re.IGNORECASE):
        return PermanentError, f"Put the .lic file beside the jar in {settings.drivers_folder()}, or set the RTK."
    if re.search(r"OAuth\w*.*\b(required|missing|invalid|expired)|invalid_grant", said, re.IGNORECASE):
        return PermanentError, "Authorise the driver once on a desktop, then set OAuthRefreshToken on the connection."
    if state.startswith("08") or _is(sql, "SQLNonTransientConnectionException"):
        return DaybookError, check_url
    if _is(sql, "SQLNonTransientException"):
        return PermanentError, check_query
    return DaybookError, f"If it happens again, check the database and the settings of {conn_id}."


def _is(sql: Java, kind: str) -> bool:
    return isinstance(sql, jpype.JClass(f"java.sql.{kind}"))
