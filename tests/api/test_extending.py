"""The examples of docs/extending.md, run as they are printed."""

import sys
from datetime import date
from decimal import Decimal
from types import ModuleType

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from daybook.demo.server import serve
from daybook.jobs import export
from daybook.jobs.run import Run
from daybook.sources.api.rows import Flattener
from tests.api.support import read_csv
from tests.manual import python_examples


def example(number):
    module = ModuleType("example")
    exec(python_examples("extending.md")[number], vars(module))
    return module


def test_a_new_table():
    order = {"orderId": "1", "paymentSummary": {"refunds": [{"amount": {"value": "2.50", "currency": "GBP"}}]}}
    rows = Flattener(example(0).ORDER_REFUNDS, "eBay").flatten([order, {"orderId": "2"}])
    [row] = rows.batch.to_pylist()
    assert (row["order_id"], row["position"], row["amount"], row["amount_currency"]) == ("1", 1, Decimal("2.5"), "GBP")
    assert rows.parents.to_pydict() == {"order_id": ["1", "2"]}


def test_a_third_vendor(monkeypatch, connect, export_root):
    def bills(request):
        page = int(request.query_params["page"])
        return JSONResponse({"bills": [{"id": page, "total": 0.1}] if page < 3 else []})

    token = Route("/token", JSONResponse({"access_token": "acme-access"}))
    monkeypatch.setitem(sys.modules, "daybook.jobs.export_acme", example(1))
    monkeypatch.setitem(export.ROUTE_PARAMS, "acme", set())
    with serve(Starlette(routes=[token, Route("/bills", bills)])) as url:
        connect("acme_api", conn_type="acme", extra={"refresh_token": "acme-refresh", "api_url": url})
        summary = export.export_tables(conn_id="acme_api", run=Run("run", date(2026, 6, 1)))
    assert read_csv(summary["locations"][0]) == [{"id": "1", "total": "0.1000"}, {"id": "2", "total": "0.1000"}]
