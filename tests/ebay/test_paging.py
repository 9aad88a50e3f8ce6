"""Lists that are long, that change while they are read, or that come back broken."""

import json
from urllib.parse import parse_qs

import pytest

from daybook.demo.ebay import records
from daybook.demo.ebay.shop import HOUR
from daybook.errors import DaybookError
from daybook.sources.ebay import reader
from tests.ebay.truth import assert_true_to_shop
from tests.faults import Fault


@pytest.fixture
def busy(open_shop):
    return open_shop(orders_per_day=25, days=20)


def page(ebay, sales, total, change=lambda order: None):
    orders = [records.order(sale, ebay.service.shop.now()) for sale in sales]
    if orders:
        change(orders[0])
    return json.dumps({"total": total, "orders": orders})


@pytest.mark.parametrize("inclusive", [True, False])
def test_long_lists_are_split_so_that_offsets_stay_small(busy, monkeypatch, inclusive):
    monkeypatch.setattr(reader, "LARGEST_OFFSET", 250)
    busy.service.finances_ends_inclusive = inclusive
    busy.export("orders", "transactions")
    assert_true_to_shop(busy, "orders", "transactions")
    assert max(int(parse_qs(call)["offset"][0]) for call in busy.calls("/sell/")) < 250


def test_an_order_that_leaves_the_window_between_pages_hides_no_other(busy):
    busy.export("orders")
    shop = busy.service.shop
    for number, sale in enumerate(shop.sales[:450]):
        sale.edited = shop.now() + HOUR + number * 10_000
    busy.clock.advance(days=1)

    def edit_again(request):
        if request.query_params["offset"] != "0":
            shop.sales[0].edited = shop.now()

    busy.service.before_page = edit_again
    busy.export("orders")
    services = {row["sales_record_reference"]: row["shipping_service"] for row in busy.latest("orders")}
    assert {services[str(sale.number)] for sale in shop.sales[1:450]} == {"USPSPriority"}
    busy.service.before_page = lambda request: None
    busy.clock.advance(hours=1)
    busy.export("orders")
    assert_true_to_shop(busy, "orders")


def test_a_repeated_page_is_red(busy):
    busy.faults.append(Fault(200, "/order", times=99, body=page(busy, busy.service.shop.sales[:200], total=400)))
    with pytest.raises(DaybookError, match="the same page twice"):
        busy.export("orders")
    assert not list(busy.root.rglob("*.csv"))


@pytest.mark.parametrize(
    ("total", "change", "message"),
    [
        (5, lambda order: None, "3 distinct records on a page where it promised 5"),
        (0, lambda order: None, "3 distinct records on a page where it promised 0"),
        (None, lambda order: None, "without its total"),
        (3, lambda order: order.pop("orderId"), "without its orderId"),
        (3, lambda order: order.pop("lineItems"), "without a list of lineItems"),
        (3, lambda order: order["lineItems"][0].pop("lineItemId"), "without its lineItemId"),
        (3, lambda order: order["lineItems"][0]["total"].update(value="1.00005"), "total.value that is no decimal"),
        (3, lambda order: order.update(pricingSummary=[]), "pricingSummary in an unexpected shape"),
    ],
)
def test_a_broken_page_is_red_and_writes_nothing(ebay, total, change, message):
    ebay.faults.append(Fault(200, "/order", body=page(ebay, ebay.service.shop.sales[:3], total, change)))
    with pytest.raises(DaybookError, match=message):
        ebay.export("orders", "order_line_items")
    assert not list(ebay.root.rglob("*.csv"))


@pytest.mark.parametrize("body", ['{"total": 3}', "{}", "[]", "null", '{"total": 1, "orders": [7]}'])
def test_a_missing_array_is_red(ebay, body):
    ebay.faults.append(Fault(200, "/order", body=body))
    with pytest.raises(DaybookError, match="without its list of 'orders'"):
        ebay.export("orders")


def test_no_orders_may_come_without_the_array(ebay):
    ebay.faults.append(Fault(200, "/order", body='{"total": 0}'))
    assert ebay.export("orders")["orders"]["rows"] == 0


def test_a_filter_that_is_ignored_does_not_split_for_ever(busy):
    busy.faults.append(Fault(200, "/order", times=999, body=page(busy, busy.service.shop.sales[:200], total=12_000)))
    with pytest.raises(DaybookError, match="records for one second"):
        busy.export("orders")


def test_next_is_never_followed(busy):
    body = json.loads(page(busy, busy.service.shop.sales[:3], total=3)) | {"next": f"{busy.url}/elsewhere"}
    busy.faults.append(Fault(200, "/order", body=json.dumps(body)))
    busy.export("orders")
    assert not busy.calls("elsewhere")


def test_an_access_token_that_dies_among_parallel_pages_is_renewed_once(busy):
    def revoke_once(request):
        busy.service.identity.access_tokens.clear()
        busy.service.before_page = lambda request: None

    busy.service.before_page = revoke_once
    busy.export("orders")
    assert_true_to_shop(busy, "orders")
    assert len(busy.calls("/oauth2/token")) == 2
