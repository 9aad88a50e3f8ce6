"""Compares `latest` with the stand-in's own records, without the code that flattens them."""

import json
from datetime import datetime
from decimal import Decimal

from daybook.demo.ebay import records
from daybook.sources.ebay.watermark import CLOCK_SLACK


def _money(amount):
    return Decimal(amount["value"])


def _expected(shop):
    now = shop.now()
    cutoff = now - CLOCK_SLACK.total_seconds() * 1000
    orders = [records.order(sale, now) for sale in shop.sales if sale.created < cutoff]
    entries = [records.transaction(entry, now) for entry in shop.entries if entry.created < cutoff]
    payouts = [records.payout(payout, now) for payout in shop.payouts if payout.created < cutoff]
    return {
        "orders": [
            (
                order["orderId"],
                datetime.fromisoformat(order["lastModifiedDate"]),
                order["orderPaymentStatus"],
                order["fulfillmentStartInstructions"][0]["shippingStep"]["shippingServiceCode"],
                _money(order["pricingSummary"]["total"]),
                order["paymentSummary"]["refunds"],
            )
            for order in orders
        ],
        "order_line_items": [
            (
                order["orderId"],
                item["lineItemId"],
                item["title"],
                item["lineItemFulfillmentStatus"],
                _money(item["total"]),
            )
            for order in orders
            for item in order["lineItems"]
        ],
        "transactions": [
            (
                t["transactionId"],
                t["transactionType"],
                t["transactionStatus"],
                t.get("payoutId", ""),
                _money(t["amount"]),
            )
            for t in entries
        ],
        "transaction_fees": [
            (t["transactionId"], t["transactionType"], item["lineItemId"], fee["feeType"], _money(fee["amount"]))
            for t in entries
            for item in t.get("orderLineItems", ())
            for fee in item["marketplaceFees"]
        ],
        "payouts": [(payout["payoutId"], payout["payoutStatus"], _money(payout["amount"])) for payout in payouts],
    }


COLUMNS = {
    "orders": "order_id modified_at payment_status shipping_service total refunds",
    "order_line_items": "order_id line_item_id title fulfillment_status total",
    "transactions": "transaction_id transaction_type status payout_id amount",
    "transaction_fees": "transaction_id transaction_type line_item_id fee_type amount",
    "payouts": "payout_id status amount",
}
_PARSE = {"modified_at": datetime.fromisoformat, "total": Decimal, "amount": Decimal, "refunds": json.loads}


def assert_true_to_shop(ebay, *tables):
    expected = _expected(ebay.service.shop)
    for table in tables or COLUMNS:
        found = [tuple(_PARSE.get(c, str)(row[c]) for c in COLUMNS[table].split()) for row in ebay.latest(table)]
        assert expected[table], table
        assert sorted(found) == sorted(expected[table]), table
