"""The shop's records as eBay's JSON, as they stand at the moment `now`."""

from datetime import UTC, datetime, timedelta
from typing import Any

from daybook.demo.ebay.shop import DAY, PRODUCTS, Entry, Line, Payout, Sale

Json = dict[str, Any]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PLACES = (("Austin", "TX", "78701"), ("Boston", "MA", "02108"), ("Denver", "CO", "80202"), ("Tacoma", "WA", "98402"))


def stamp(moment: int) -> str:
    return (EPOCH + timedelta(milliseconds=moment)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def fading(sale: Sale, now: int) -> int:
    """0: all of the buyer's details. 1: no e-mail. 2: no name, phone or street either."""
    return (now - sale.created > 14 * DAY) + (now - sale.created > 90 * DAY)


def order(sale: Sale, now: int, tax_breakdown: bool = True) -> Json:
    lines, refunded = sale.lines, sale.refunded if sale.refunded and sale.refunded <= now else None
    revenue, tax = sum(line.revenue for line in lines), sum(line.tax for line in lines)
    status = "FULFILLED" if sale.shipped <= now else "NOT_STARTED"
    contact = _contact(sale, fading(sale, now))
    pricing = {
        "priceSubtotal": sum(line.cost for line in lines),
        "priceDiscount": -sum(line.discount for line in lines),
        "deliveryCost": sum(line.shipping for line in lines),
        "tax": tax * tax_breakdown,
        "total": revenue + tax * tax_breakdown,
    }
    payment = {"paymentMethod": "EBAY", "paymentStatus": "PAID", "paymentReferenceId": str(sale.number)}
    service = "USPSPriority" if sale.edited and sale.edited <= now else "USPSGroundAdvantage"
    return {
        "orderId": _order_id(sale),
        "creationDate": stamp(sale.created),
        "lastModifiedDate": stamp(sale.modified(now)),
        "orderFulfillmentStatus": status,
        "orderPaymentStatus": "FULLY_REFUNDED" if refunded else "PAID",
        "sellerId": "generated_demo_shop",
        "salesRecordReference": str(sale.number),
        "buyer": {
            "username": _username(sale),
            "taxAddress": {key: contact["contactAddress"][key] for key in ("stateOrProvince", "countryCode")},
            "buyerRegistrationAddress": contact,
        },
        "pricingSummary": {name: _amount(cents) for name, cents in pricing.items() if cents or name == "deliveryCost"},
        "cancelStatus": {"cancelState": "NONE_REQUESTED", "cancelRequests": []},
        "paymentSummary": {
            "totalDueSeller": _amount(0 if refunded else sale.net),
            "payments": [{**payment, "paymentDate": stamp(sale.created), "amount": _amount(sale.net)}],
            "refunds": [{"refundDate": stamp(refunded), "amount": _amount(sale.net), "refundStatus": "REFUNDED"}]
            if refunded
            else [],
        },
        "fulfillmentStartInstructions": [
            {
                "fulfillmentInstructionsType": "SHIP_TO",
                "shippingStep": {"shipTo": contact, "shippingCarrierCode": "USPS", "shippingServiceCode": service},
            }
        ],
        "lineItems": [_line_item(sale, line, status, refunded, tax_breakdown) for line in lines],
        "ebayCollectAndRemitTax": True,
        "totalFeeBasisAmount": _amount(revenue + tax),
        "totalMarketplaceFee": _amount(revenue - sale.net),
    }


def transaction(entry: Entry, now: int) -> Json:
    sale, paid_out = entry.sale, entry.payout if entry.payout and entry.payout.created <= now else None
    if entry.available <= now:
        status = "PAYOUT" if paid_out else "FUNDS_AVAILABLE_FOR_PAYOUT"
    else:
        status = "FUNDS_ON_HOLD" if entry.available - entry.created > 2 * DAY else "FUNDS_PROCESSING"
    record: Json = {
        "transactionId": _order_id(sale),  # shared by a sale, its label and its refund
        "transactionType": entry.type,
        "transactionDate": stamp(entry.created),
        "transactionStatus": status,
        "bookingEntry": "CREDIT" if entry.cents > 0 else "DEBIT",
        "amount": _amount(abs(entry.cents)),
        "orderId": _order_id(sale),
        "salesRecordReference": str(sale.number),
        "paymentsEntity": "eBay Commerce Inc.",
        "buyer": {"username": _username(sale)},
    }
    if paid_out:
        record["payoutId"] = _payout_id(paid_out)
    if entry.type != "SHIPPING_LABEL":
        record["totalFeeAmount"] = _amount(sum(line.revenue for line in sale.lines) - sale.net)
        record["totalFeeBasisAmount"] = _amount(sum(line.revenue + line.tax for line in sale.lines))
        record["eBayCollectedTaxAmount"] = _amount(sum(line.tax for line in sale.lines))
        record["orderLineItems"] = [
            {
                "lineItemId": _line_id(sale, line),
                "feeBasisAmount": _amount(line.revenue + line.tax),
                "marketplaceFees": [{"feeType": name, "amount": _amount(cents)} for name, cents in line.fees.items()],
            }
            for line in sale.lines
        ]
    return record


def payout(paid: Payout, now: int) -> Json:
    arrived = now - paid.created > 2 * DAY
    return {
        "payoutId": _payout_id(paid),
        "payoutDate": stamp(paid.created),
        "payoutStatus": "SUCCEEDED" if arrived else "INITIATED",
        "payoutStatusDescription": "Funds sent" if arrived else "Payout in progress",
        "amount": _amount(sum(entry.cents for entry in paid.entries)),
        "transactionCount": len(paid.entries),
        "payoutInstrument": {"instrumentType": "BANK", "nickname": "Generated Bank", "accountLastFourDigits": "0042"},
    }


def _line_item(sale: Sale, line: Line, status: str, refunded: int | None, tax_breakdown: bool) -> Json:
    tax = {"taxType": "STATE_SALES_TAX", "amount": _amount(line.tax)}
    return {
        "lineItemId": _line_id(sale, line),
        "legacyItemId": str(110_000_000_000 + line.product),
        "sku": f"DEMO-{line.product:03}",
        "title": PRODUCTS[line.product][0],
        "quantity": line.quantity,
        "soldFormat": "FIXED_PRICE",
        "listingMarketplaceId": "EBAY_US",
        "purchaseMarketplaceId": "EBAY_US",
        "lineItemFulfillmentStatus": status,
        "lineItemCost": _amount(line.cost),
        **({"discountedLineItemCost": _amount(line.cost - line.discount)} if line.discount else {}),
        "deliveryCost": {"shippingCost": _amount(line.shipping)},
        "total": _amount(line.revenue + line.tax * tax_breakdown),
        "lineItemFulfillmentInstructions": {"shipByDate": stamp(sale.created + 3 * DAY), "guaranteedDelivery": False},
        "properties": {"buyerProtection": True},
        "refunds": [{"refundDate": stamp(refunded), "amount": _amount(line.net)}] if refunded else [],
        "taxes": [tax] if tax_breakdown else [],
        "ebayCollectAndRemitTaxes": [{**tax, "collectionMethod": "NET"}],
        "appliedPromotions": [{"promotionId": "5", "discountAmount": _amount(line.discount)}] if line.discount else [],
    }


def _contact(sale: Sale, faded: int) -> Json:
    buyer = _buyer(sale)
    city, state, postal_code = _PLACES[buyer % len(_PLACES)]
    contact: Json = {
        "contactAddress": {"city": city, "stateOrProvince": state, "postalCode": postal_code, "countryCode": "US"}
    }
    if faded < 2:
        contact |= {
            "fullName": f"Generated Buyer {buyer}",
            "primaryPhone": {"phoneNumber": f"20255501{buyer % 100:02}"},
        }
        contact["contactAddress"]["addressLine1"] = f"{buyer} Example Street"
    if faded < 1:
        contact["email"] = f"buyer{buyer}@example.com"
    return contact


def _amount(cents: int) -> Json:
    return {"value": f"{cents / 100:.2f}", "currency": "USD"}


def _buyer(sale: Sale) -> int:
    return sale.created % 997 + 1


def _username(sale: Sale) -> str:
    return f"generated_buyer_{_buyer(sale)}"


def _order_id(sale: Sale) -> str:
    return f"17-{sale.number // 100_000:05}-{sale.number % 100_000:05}"


def _line_id(sale: Sale, line: Line) -> str:
    return f"10{sale.number}{line.product:02}"


def _payout_id(paid: Payout) -> str:
    return str(6_000_000_000 + paid.created // DAY)
