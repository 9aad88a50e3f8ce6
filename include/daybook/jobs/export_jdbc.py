"""Exports tables, or one query, from a JDBC connection."""

import hashlib
from functools import partial

from daybook.errors import PermanentError
from daybook.jobs.export_request import ExportRequest
from daybook.sinks.exports.manifest import Manifest
from daybook.sources.jdbc.session import Session, open_session
from daybook.sources.jdbc.tables import find, what_exists

DEFAULT_TABLES = {"ebay": ["Orders"], "workflowmax": ["Clients"]}


def export(request: ExportRequest) -> list[Manifest]:
    if request.sql:
        return _export_query(request, request.sql)
    with open_session(request.conn_id) as session:
        existing = session.tables()  # a wrong password ends the run here, not once for every table
        wanted = request.tables or DEFAULT_TABLES.get(request.vendor or "")
        if not wanted:
            raise PermanentError(f"Nothing to export: give tables or sql. {what_exists(existing)}")
        seen = set()

        def export_table(typed: str) -> list[Manifest]:
            table = find(typed, existing)
            if table in seen:  # typed twice, in different ways
                return []
            seen.add(table)
            return [_write(request, session, table.name, table.select)]

        return request.export_each({typed: partial(export_table, typed) for typed in wanted})


def _export_query(request: ExportRequest, sql: str) -> list[Manifest]:
    from daybook.sources.jdbc.query import single_query

    query = single_query(sql)
    # Two DAGs on one schedule have the same run id, and their queries must not share a dated file.
    variant = hashlib.sha256(query.encode()).hexdigest()[:8]
    with open_session(request.conn_id) as session:
        return [_write(request, session, "query", query, variant)]


def _write(request: ExportRequest, session: Session, name: str, query: str, variant: str | None = None) -> Manifest:
    write = partial(request.table(name).replace, run_id=request.run.id, day=request.run.day, variant=variant)
    return session.read(query, write, typed=request.format == "parquet")
