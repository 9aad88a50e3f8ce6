"""What the first and later runs leave in the export folder."""

import shutil
from collections import Counter
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daybook.demo import logins
from daybook.demo.ebay import identity
from daybook.demo.ebay.shop import DAY, HOUR
from daybook.errors import DaybookError, PermanentError
from tests.api.support import read_csv
from tests.ebay.truth import COLUMNS, assert_true_to_shop
from tests.faults import Fault


def sums(rows, by, column, sign=lambda row: 1):
    totals = Counter()
    for row in rows:
        if row[by]:
            totals[row[by]] += Decimal(row[column]) * sign(row)
    return dict(totals)


def test_the_first_run_has_everything_and_it_adds_up(ebay):
    assert list(ebay.export()) == list(COLUMNS)
    assert_true_to_shop(ebay)
    orders, transactions = ebay.latest("orders"), ebay.latest("transactions")
    assert sums(ebay.latest("order_line_items"), "order_id", "total") == sums(orders, "order_id", "total")
    direction = lambda row: 1 if row["booking_entry"] == "CREDIT" else -1  # noqa: E731
    assert sums(transactions, "payout_id", "amount", direction) == sums(ebay.latest("payouts"), "payout_id", "amount")
    sale_fees = [fee for fee in ebay.latest("transaction_fees") if fee["transaction_type"] == "SALE"]
    assert sums(sale_fees, "order_id", "amount") == sums(orders, "order_id", "marketplace_fee")
    assert len({row["transaction_id"] for row in transactions}) < len(transactions), "ids repeat across types"
    assert all(Decimal(order["tax"]) > 0 for order in orders), "the tax breakdown was asked for"


def test_parquet_is_typed(ebay):
    orders = pq.read_table(ebay.export("orders", format="parquet")["orders"]["latest"])
    assert orders.schema.field("total").type == pa.decimal128(18, 4)
    assert orders.schema.field("created_at").type == pa.timestamp("us", "UTC")
    assert set(orders["total_currency"].to_pylist()) == {"USD"}


def test_a_seller_with_no_sales_gets_empty_tables(open_shop):
    ebay = open_shop(orders_per_day=0, days=1)  # Finances answers 204
    assert {table["rows"] for table in ebay.export().values()} == {0}
    assert (ebay.root / "payouts/latest.csv").read_text().startswith('"payout_id"')


def test_history_reaches_back_two_years_for_orders_and_five_for_money(open_shop):
    ebay = open_shop(orders_per_day=1, days=1900)
    ebay.export("orders", "transactions")
    age = lambda table, column: ebay.clock.now().date() - date.fromisoformat(ebay.latest(table)[0][column][:10])  # noqa: E731
    assert age("orders", "created_at").days in (729, 730)
    assert age("transactions", "transaction_at").days in (1825, 1826)


def test_a_routine_day_reads_only_what_changed(ebay):
    first = ebay.export()
    ebay.clock.advance(days=1)
    ebay.service.shop.sales[0].edited = ebay.service.shop.now() - HOUR
    ebay.requests.clear()
    second = ebay.export()
    assert_true_to_shop(ebay)
    assert len(ebay.calls("/sell/")) == 3
    assert 0 < second["orders"]["rows"] < 10 < first["orders"]["rows"]


def test_a_change_that_ebay_shows_late_is_caught_by_the_overlap(ebay):
    ebay.export("orders")
    ebay.service.shop.sales[0].edited = ebay.service.shop.now() - 2 * HOUR
    ebay.clock.advance(days=1)
    ebay.export("orders")
    assert_true_to_shop(ebay, "orders")


def test_money_held_for_longer_than_the_overlap_is_followed_until_it_is_paid_out(ebay):
    held = ebay.service.shop.entries[0]
    held.available = ebay.service.shop.now() + 3 * DAY
    ebay.clock.advance(days=1)
    ebay.export("transactions")
    assert ebay.latest("transactions")[0]["status"] == "FUNDS_ON_HOLD"
    ebay.clock.advance(days=12)
    ebay.export("transactions")
    assert held.payout.created < ebay.service.shop.now()
    assert_true_to_shop(ebay, "transactions")


def test_orders_outlive_ebays_two_years(open_shop):
    ebay = open_shop(orders_per_day=1, days=725)
    ebay.export("orders", "order_line_items")
    ebay.clock.advance(days=200)  # long enough for the next run to read all that eBay still offers
    written = ebay.export("orders", "order_line_items", format="parquet")["orders"]
    assert written["rows"] < written["latest_rows"]
    ebay.export("orders", "order_line_items")
    assert_true_to_shop(ebay, "orders", "order_line_items")


def test_all_history_is_read_again_once_a_month(ebay):
    everything = ebay.export("orders")["orders"]["rows"]
    sizes = []
    for _ in range(4):
        ebay.clock.advance(days=11)
        sizes.append(ebay.export("orders")["orders"]["rows"] > everything)
    assert sizes == [False, False, True, False]


def test_rows_of_a_child_table_go_when_their_parent_loses_them(ebay):
    ebay.export("order_line_items")
    sale = next(sale for sale in ebay.service.shop.sales if len(sale.lines) > 1)
    sale.lines, sale.edited = sale.lines[:1], ebay.service.shop.now()
    ebay.clock.advance(hours=1)
    ebay.export("order_line_items")
    assert_true_to_shop(ebay, "order_line_items")


def test_a_run_for_some_tables_moves_no_other_watermark(ebay):
    ebay.export()
    before = ebay.state("order_line_items")
    for _ in range(2):
        ebay.clock.advance(days=4)
        assert list(ebay.export("orders")) == ["orders"]
    assert ebay.state("order_line_items") == before
    ebay.export()
    assert_true_to_shop(ebay)


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda folder: (folder / "latest.csv").unlink()])
def test_the_watermark_goes_with_the_files(ebay, lose):
    ebay.export()
    lose(ebay.root / "order_line_items")
    ebay.clock.advance(days=1)
    ebay.export()
    assert_true_to_shop(ebay)


def test_a_failed_list_keeps_its_watermark_and_costs_no_other(ebay):
    ebay.export()
    before = ebay.state("transactions")
    ebay.clock.advance(days=20)
    ebay.faults.append(Fault(500, "/transaction", times=5))
    with pytest.raises(DaybookError, match=r"transactions .*HTTP 500"):
        ebay.export()
    assert ebay.state("transactions") == before
    assert_true_to_shop(ebay, "orders", "payouts")
    ebay.export()
    assert_true_to_shop(ebay)


def test_a_new_consent_reads_all_history_again(ebay):
    everything = ebay.export("orders")["orders"]["rows"]
    ebay.service.identity.refresh_tokens["another-token"] = {identity.ORDERS}
    ebay.configure(refresh_token="another-token")
    assert ebay.export("orders")["orders"]["rows"] == everything


def test_sandbox_data_is_never_merged_with_real_data(ebay):
    ebay.configure(sandbox=True)
    ebay.export("orders")
    ebay.configure(sandbox="False")
    with pytest.raises(PermanentError, match="hold sandbox data"):
        ebay.export("orders")


@pytest.mark.parametrize("inclusive", [True, False])
def test_chosen_days_are_exact_at_midnight_and_leave_latest_alone(ebay, inclusive):
    ebay.service.finances_ends_inclusive = inclusive
    ebay.export("orders", "payouts")
    before = (ebay.latest("orders"), ebay.state("orders"))
    ebay.clock.advance(days=3)
    # Payouts fall on Tuesdays at midnight exactly: 26 May is inside, and 2 June is the first moment outside.
    written = ebay.export("orders", "payouts", start="2026-05-26", end="2026-06-01")
    assert [row["payout_at"][:10] for row in read_csv(written["payouts"]["file"])] == ["2026-05-26"]
    assert written["orders"]["rows"] == 7 * 2
    assert (ebay.latest("orders"), ebay.state("orders")) == before


def test_chosen_days_before_the_first_run_do_not_stand_in_for_it(ebay):
    ebay.export(start="2026-06-01", end="2099-01-01")
    ebay.export()
    assert_true_to_shop(ebay)


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ({"start": "2023-01-01"}, "offers orders only from 2024-06-11"),
        ({"end": "2023-01-01"}, "offers orders only from"),
        ({"start": "2026-06-11"}, "in the future"),
    ],
)
def test_days_that_ebay_cannot_give_are_refused(ebay, days, message):
    with pytest.raises(PermanentError, match=message):
        ebay.export("orders", **days)


def test_table_names_as_people_type_them(ebay):
    assert list(ebay.export("Order Line-Items", "PAYOUTS orders")) == ["orders", "order_line_items", "payouts"]
    with pytest.raises(PermanentError, match=r"no table 'Account'.*orders, order_line_items"):
        ebay.export("Account")


def test_no_personal_data_or_secret_is_stored_by_default(ebay):
    ebay.export()
    stored = ebay.everything_stored().lower()
    assert b"generated_demo_shop" in stored
    for text in ("generated buyer", "generated_buyer", "@example.com", "example street", "20255501", "austin"):
        assert text.encode() not in stored
    for secret in (logins.REFRESH_TOKEN, logins.CLIENT_SECRET, *ebay.service.identity.access_tokens):
        assert secret.encode() not in stored
    with pytest.raises(PermanentError, match="Set include_personal_data"):
        ebay.export("order_buyers")


def test_personal_data_outlives_its_fading_and_runs_without_it(ebay):
    ebay.export("orders")
    ebay.export("orders", include_personal_data=True)
    before = {row["order_id"]: row for row in ebay.latest("order_buyers")}
    assert len(before) == len(ebay.latest("orders")), "switching it on reads all history"
    assert any(row["ship_to_email"] for row in before.values())
    assert all(row["ship_to_name"] and row["ship_to_address_1"] and row["phone"] for row in before.values())
    for days, personal in ((20, True), (1, False), (100, True)):
        ebay.clock.advance(days=days)
        for sale in ebay.service.shop.sales:
            sale.edited = ebay.service.shop.now() - HOUR
        ebay.export("orders", include_personal_data=personal)
        after = {row["order_id"]: row for row in ebay.latest("order_buyers")}
        assert {order_id: after[order_id] for order_id in before} == before
