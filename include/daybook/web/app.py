"""The page's routes. Each panel is a request of its own, so a store that is down costs only its panel."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, BinaryIO, Literal
from urllib.parse import quote

from airflow.api_fastapi.core_api.security import get_user
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from daybook.errors import DaybookError
from daybook.sinks.exports import catalog
from daybook.sinks.exports.manifest import Manifest
from daybook.sinks.prices import reports
from daybook.storage.store import Store, export_store
from daybook.web import chart, history, todo
from daybook.web.access import Viewer
from daybook.web.rendering import HEADERS, render

PRICES_DAG = "financial_data_import"
YEARS = (1, 5, 10, 0)  # 0 is all of them

app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)


@app.exception_handler(DaybookError)
def unavailable(_request: Request, error: DaybookError) -> Response:
    return render("problem", 503, message=str(error))


@app.get("/")
def page(viewer: Viewer) -> Response:
    return render("page", shows_prices=viewer.may_see(PRICES_DAG))


@app.get("/static/{name}")
def static(name: Literal["page.css", "page.js"]) -> Response:
    return FileResponse(Path(__file__).with_name("static") / name, headers=HEADERS)


@app.get("/jobs")
def jobs(viewer: Viewer) -> Response:
    visible = history.jobs(viewer.may_see)
    return render("jobs", jobs=visible, steps=list(todo.steps(visible)), slots=history.RECENT_RUNS)


@app.get("/exports")
def exports(viewer: Viewer) -> Response:
    found = catalog.latest_exports(export_store())
    return render(
        "exports",
        exports=[manifest for manifest in found.exports if viewer.may_see(manifest.dag_id)],
        problems=found.problems if viewer.may_see(None) else [],
    )


def _export(
    viewer: Viewer, conn_id: str, table: str, day: date | None = None, run_id: str | None = None
) -> tuple[Store, Manifest]:
    """A request names a table and perhaps a run, never a path, so it can reach nothing but an export of Daybook's."""
    store = export_store()
    manifest = catalog.find_export(store, conn_id, table, (day, run_id) if day and run_id else None)
    if manifest is None:
        raise HTTPException(404, "There is no such export.")
    viewer.require(manifest.dag_id)
    return store, manifest


@app.get("/exports/preview")
def preview(export: Annotated[tuple[Store, Manifest], Depends(_export)]) -> Response:
    return render("preview", export=export[1], preview=catalog.preview(*export))


@app.get("/exports/download")
def download(export: Annotated[tuple[Store, Manifest], Depends(_export)]) -> Response:
    store, manifest = export
    try:
        file = store.open(manifest.file)
    except FileNotFoundError:
        raise HTTPException(404, "The file is gone. Run its export again.") from None
    name = "-".join(manifest.file.split("/")[:-1]) + Path(manifest.file).suffix
    headers = {
        **HEADERS,
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
        # Of the open file, as a run may have replaced the one in the manifest. It lets a browser notice a cut.
        "Content-Length": str(file.seek(0, 2)),
    }
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


@app.get("/prices")
def prices(viewer: Viewer, ticker: str = "", years: Annotated[int, Query(ge=0, le=100)] = 5) -> Response:
    viewer.require(PRICES_DAG)
    known = {entry.ticker: entry for entry in reports.tickers()}
    typed = ticker.strip().upper() or next(iter(known), "")
    chosen = known.get(typed) or known.get(typed.replace(".", "-"))
    days = reports.history(chosen.ticker) if chosen else []
    if days and years:
        since = days[-1].day - timedelta(days=years * 365.25)
        days = [price for price in days if price.day >= since]
    return render(
        "prices",
        known=known.values(),
        typed=typed,
        chosen=chosen,
        years=years,
        choices=YEARS,
        prices=days,
        chart=chart.draw(days) if days else None,
        frame=chart,
    )


@app.get("/sectors")
def sectors(viewer: Viewer) -> Response:
    viewer.require(PRICES_DAG)
    return render("sectors", sectors=reports.sector_moves())
