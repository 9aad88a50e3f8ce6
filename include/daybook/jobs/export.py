"""Exports tables from a vendor's API or any JDBC database. The connection's type picks the route."""

import importlib
from datetime import UTC, datetime, timedelta
from typing import Any

from daybook import connections, inputs, settings
from daybook.errors import PermanentError
from daybook.jobs.export_request import ExportRequest
from daybook.jobs.run import Run
from daybook.jobs.summary import Summary
from daybook.sinks.exports import manifest as manifests
from daybook.sinks.exports.layout import EXTENSIONS, Format
from daybook.sinks.exports.manifest import Manifest
from daybook.storage.store import export_store

# Each route is the module daybook.jobs.export_<connection type>. These are the params that only some take.
ROUTE_PARAMS = {
    "jdbc": {"sql"},
    "ebay": {"start", "end", "include_personal_data"},
    "workflowmax": {"start", "end"},
}
JDBC_CONN_IDS = {"ebay": "ebay_jdbc", "workflowmax": "xeroworkflowmax_jdbc"}
_API_FIELDS = {"ebay": "App ID, Cert ID and refresh token", "workflowmax": "client id, client secret and refresh token"}


def export_tables(
    *,
    vendor: str | None = None,
    conn_id: str | None = None,
    tables: inputs.Names = None,
    sql: str | None = None,
    format: str = "csv",
    header: bool = True,
    start: inputs.Day = None,
    end: inputs.Day = None,
    include_personal_data: bool = False,
    run: Run | None = None,
) -> Summary:
    first, last = inputs.window(start, end)
    if first and first > datetime.now(UTC).date() + timedelta(days=1):  # in New Zealand it may be tomorrow
        raise PermanentError(f"start ({first}) is in the future. Choose an earlier day, or leave it empty.")
    conn_id, route = _choose_connection(vendor, (conn_id or "").strip())
    request = ExportRequest(
        vendor=vendor,
        conn_id=conn_id,
        run=run or Run.current(),
        store=export_store(),
        tables=inputs.names(tables),
        sql=(sql or "").strip() or None,
        start=first,
        end=last,
        include_personal_data=_switch(include_personal_data, "include_personal_data"),
        format=_format(format),
        header=_switch(header, "header"),
    )
    _refuse_params_of_other_routes(request, route)
    return _summary(request, route, importlib.import_module(f"daybook.jobs.export_{route}").export(request))


def _format(typed: str) -> Format:
    name = str(typed).strip().lower().replace("_", "-").replace(" ", "-")
    if name not in EXTENSIONS:
        raise PermanentError(f"format is {typed!r}. Use one of: {', '.join(EXTENSIONS)}.")
    return name


def _switch(typed: object, param: str) -> bool:
    # The text "false" is true to Python, and would switch personal data on.
    word = str(typed).strip().lower()
    if word not in ("true", "false"):
        raise PermanentError(f"{param} is {typed!r}. Use true or false.")
    return word == "true"


def _choose_connection(vendor: str | None, conn_id: str) -> tuple[str, str]:
    """The connection's id and its route."""
    if vendor is not None and vendor not in JDBC_CONN_IDS:
        raise PermanentError(f"vendor is {vendor!r}. Use {' or '.join(JDBC_CONN_IDS)}, or leave it out for JDBC.")
    if vendor and conn_id.lower() in (f"{vendor}_api", f"{vendor}_demo", JDBC_CONN_IDS[vendor]):
        conn_id = conn_id.lower()
    conn_id = conn_id or _default_conn_id(vendor)
    connection = connections.find(conn_id)
    if connection is None:
        raise PermanentError(f"There is no connection {conn_id!r}. Check the spelling, or add it under Connections.")
    routes = [vendor, "jdbc"] if vendor else list(ROUTE_PARAMS)
    if connection.conn_type not in routes:
        raise PermanentError(
            f"The connection {conn_id} has the type {connection.conn_type}. Use one of type {' or '.join(routes)}."
        )
    return conn_id, str(connection.conn_type)


def _default_conn_id(vendor: str | None) -> str:
    if vendor is None:
        raise PermanentError("No connection was named. Pass conn_id, the id of a connection of type jdbc.")
    api_id, jdbc_id = f"{vendor}_api", JDBC_CONN_IDS[vendor]
    if filled_in := next(filter(connections.is_filled_in, (api_id, jdbc_id)), None):
        return filled_in
    raise PermanentError(
        f"Neither {api_id} nor {jdbc_id} is filled in. Give {api_id} its {_API_FIELDS[vendor]} "
        f"(`daybook connect {vendor}` does that), or {jdbc_id} its connection URL. "
        f"To try generated data first, run with conn_id {vendor}_demo."
    )


def _refuse_params_of_other_routes(request: ExportRequest, route: str) -> None:
    foreign = set().union(*ROUTE_PARAMS.values()) - ROUTE_PARAMS[route]
    if given := sorted(param for param in foreign if getattr(request, param)):
        advice = "choose rows and columns with sql" if route == "jdbc" else "choose what to export with tables"
        raise PermanentError(
            f"{' and '.join(given)} cannot be used with {request.conn_id}, a connection of type {route}. "
            f"Leave {'it' if len(given) == 1 else 'them'} out, and {advice}."
        )
    if request.sql and request.tables:
        raise PermanentError("Both tables and sql are given. Leave one of them out.")


def _summary(request: ExportRequest, route: str, written: list[Manifest]) -> Summary:
    tables: dict[str, dict[str, Any]] = {}
    for dated in written:
        layout = request.table(dated.table).layout
        latest = None if dated.mode == "partial" else manifests.load(request.store, layout.latest.manifest)
        tables[dated.table] = {
            "rows": dated.rows,
            "guarded_cells": dated.guarded_cells,
            "file": request.store.location(dated.file),
            "latest": request.store.location(latest.file) if latest else None,
            "latest_rows": latest.rows if latest else None,
        }
    count = sum(dated.rows for dated in written)
    what = written[0].table if len(written) == 1 else f"{len(written)} tables"
    headline = f"Exported {count:,} {'row' if count == 1 else 'rows'} of {what} from {request.conn_id}"
    if request.start or request.end:
        headline += f", for {request.start or 'the first day'} to {request.end or 'now'}; latest is as it was"
    elif (stored := sum(table["latest_rows"] or 0 for table in tables.values())) != count:
        headline += f"; with those of earlier runs, latest has {stored:,}"
    return Summary(
        count=count,
        unit="rows",
        headline=f"{headline}.",
        locations=[str(table["latest"] or table["file"]) for table in tables.values()],
        generated=settings.is_demo() or any(dated.generated for dated in written),
        details={"conn_id": request.conn_id, "route": route, "format": request.format, "tables": tables},
    )
