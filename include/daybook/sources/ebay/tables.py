"""eBay's tables. After a change here, run `python -m daybook.sources.reference > docs/tables.md`."""

from daybook.sources.api.kinds import BOOLEAN, DECIMAL, INTEGER, JSON, TIMESTAMP
from daybook.sources.api.tables import POSITION, Column, Table


def money(name: str, path: str, note: str = "") -> tuple[Column, Column]:
    return Column(name, f"{path}.value", DECIMAL, note), Column(f"{name}_currency", f"{path}.currency")


def converted_money(name: str, path: str, note: str = "") -> tuple[Column, ...]:
    """An amount that eBay may have converted to the seller's payout currency."""
    return (
        *money(name, path, note),
        Column(f"{name}_converted_from", f"{path}.convertedFromValue", DECIMAL, "Only after a conversion."),
        Column(f"{name}_converted_from_currency", f"{path}.convertedFromCurrency"),
    )


_SHIPPING = "fulfillmentStartInstructions.0.shippingStep"
_ADDRESS = f"{_SHIPPING}.shipTo.contactAddress"
_REGISTERED = "buyer.buyerRegistrationAddress"

ORDERS = Table(
    "orders",
    "One row for each order.",
    key=("order_id",),
    columns=(
        Column("order_id", "orderId"),
        Column("created_at", "creationDate", TIMESTAMP),
        Column("modified_at", "lastModifiedDate", TIMESTAMP),
        Column("sales_record_reference", "salesRecordReference"),
        Column("seller_id", "sellerId"),
        Column("payment_status", "orderPaymentStatus"),
        Column("fulfillment_status", "orderFulfillmentStatus"),
        Column("cancel_state", "cancelStatus.cancelState"),
        Column("cancelled_at", "cancelStatus.cancelledDate", TIMESTAMP),
        *money("subtotal", "pricingSummary.priceSubtotal", "Items, before discounts."),
        *money("discount", "pricingSummary.priceDiscount", "Negative."),
        *money("delivery_cost", "pricingSummary.deliveryCost"),
        *money("delivery_discount", "pricingSummary.deliveryDiscount", "Negative."),
        *money("tax", "pricingSummary.tax"),
        *money("special_fees", "pricingSummary.fee", "Charged to the buyer, such as a recycling fee."),
        *money("adjustment", "pricingSummary.adjustment"),
        *money("total", "pricingSummary.total", "What the buyer paid, with the tax that eBay collects."),
        *money("fee_basis", "totalFeeBasisAmount"),
        *money("marketplace_fee", "totalMarketplaceFee", "What eBay charged the seller."),
        *converted_money("due_seller", "paymentSummary.totalDueSeller"),
        Column("ebay_collects_tax", "ebayCollectAndRemitTax", BOOLEAN),
        Column("paid_at", "paymentSummary.payments.0.paymentDate", TIMESTAMP, "Of the first payment."),
        Column("payments", "paymentSummary.payments", JSON),
        Column("refunds", "paymentSummary.refunds", JSON, "The seller's share, without tax that eBay collected."),
        Column("shipping_carrier", f"{_SHIPPING}.shippingCarrierCode"),
        Column("shipping_service", f"{_SHIPPING}.shippingServiceCode"),
        Column("ship_to_country", f"{_ADDRESS}.countryCode"),
        Column("tax_state", "buyer.taxAddress.stateOrProvince"),
        Column("tax_country", "buyer.taxAddress.countryCode"),
    ),
)

ORDER_LINE_ITEMS = Table(
    "order_line_items",
    "One row for each listing bought in an order.",
    key=("order_id", "line_item_id"),
    lists=("lineItems",),
    lists_required=True,
    columns=(
        Column("order_id", "../orderId"),
        Column("line_item_id", "lineItemId"),
        Column("order_created_at", "../creationDate", TIMESTAMP),
        Column("item_id", "legacyItemId", note="The listing's number."),
        Column("variation_id", "legacyVariationId"),
        Column("sku", "sku"),
        Column("title", "title"),
        Column("quantity", "quantity", INTEGER),
        Column("sold_format", "soldFormat"),
        Column("listing_marketplace", "listingMarketplaceId"),
        Column("purchase_marketplace", "purchaseMarketplaceId"),
        Column("fulfillment_status", "lineItemFulfillmentStatus"),
        *money("cost", "lineItemCost", "Unit price times quantity, before discounts."),
        *money("discounted_cost", "discountedLineItemCost"),
        *money("shipping_cost", "deliveryCost.shippingCost"),
        *money("handling_cost", "deliveryCost.handlingCost"),
        *money("import_charges", "deliveryCost.importCharges"),
        *money("delivery_discount", "deliveryCost.discountAmount"),
        *money("total", "total", "With the tax that eBay collects."),
        Column("taxes", "taxes", JSON),
        Column("ebay_collected_taxes", "ebayCollectAndRemitTaxes", JSON),
        Column("ebay_collected_charges", "ebayCollectedCharges", JSON),
        Column("refunds", "refunds", JSON),
        Column("promotions", "appliedPromotions", JSON),
        Column("variation_aspects", "variationAspects", JSON),
    ),
)

ORDER_BUYERS = Table(
    "order_buyers",
    "Who bought each order, and where it went. Written only with `include_personal_data`.",
    key=("order_id",),
    columns=(
        Column("order_id", "orderId"),
        Column("order_created_at", "creationDate", TIMESTAMP),
        Column("username", "buyer.username", note="For some US buyers, a fixed user id."),
        Column("name", f"{_REGISTERED}.fullName"),
        Column("email", f"{_REGISTERED}.email"),
        Column("phone", f"{_REGISTERED}.primaryPhone.phoneNumber"),
        Column("taxpayer_id", "buyer.taxIdentifier.taxpayerId"),
        Column("checkout_notes", "buyerCheckoutNotes"),
        Column("ship_to_name", f"{_SHIPPING}.shipTo.fullName"),
        Column("ship_to_company", f"{_SHIPPING}.shipTo.companyName"),
        Column("ship_to_email", f"{_SHIPPING}.shipTo.email"),
        Column("ship_to_phone", f"{_SHIPPING}.shipTo.primaryPhone.phoneNumber"),
        Column("ship_to_address_1", f"{_ADDRESS}.addressLine1"),
        Column("ship_to_address_2", f"{_ADDRESS}.addressLine2"),
        Column("ship_to_city", f"{_ADDRESS}.city"),
        Column("ship_to_county", f"{_ADDRESS}.county"),
        Column("ship_to_state", f"{_ADDRESS}.stateOrProvince"),
        Column("ship_to_postal_code", f"{_ADDRESS}.postalCode"),
        Column("ship_to_country", f"{_ADDRESS}.countryCode"),
    ),
)

TRANSACTIONS = Table(
    "transactions",
    "One row for each movement of money in the seller's eBay account.",
    key=("transaction_id", "transaction_type"),
    columns=(
        Column("transaction_id", "transactionId", note="Unique only together with the type."),
        Column("transaction_type", "transactionType"),
        Column("transaction_at", "transactionDate", TIMESTAMP),
        Column("status", "transactionStatus"),
        Column("booking_entry", "bookingEntry", note="CREDIT or DEBIT: the direction of `amount`."),
        *converted_money("amount", "amount", "As eBay gives it; Daybook adds no sign."),
        Column("exchange_rate", "amount.exchangeRate"),
        *money("total_fee", "totalFeeAmount"),
        *money("fee_basis", "totalFeeBasisAmount"),
        *money("ebay_collected_tax", "eBayCollectedTaxAmount"),
        Column("fee_type", "feeType", note="For a charge that belongs to no sale."),
        Column("order_id", "orderId"),
        Column("payout_id", "payoutId", note="Empty until the money is paid out."),
        Column("split_payout_ids", "payoutDetails.payoutIds", JSON, "Only where payouts are split."),
        Column("sales_record_reference", "salesRecordReference"),
        Column("payments_entity", "paymentsEntity"),
        Column("memo", "transactionMemo"),
        Column("references", "references", JSON),
        Column("taxes", "taxes", JSON),
        Column("line_items", "orderLineItems", JSON, "With charity donations, which `transaction_fees` lacks."),
    ),
)

TRANSACTION_FEES = Table(
    "transaction_fees",
    "One row for each marketplace fee within a transaction.",
    key=("transaction_id", "transaction_type", "position"),
    lists=("orderLineItems", "marketplaceFees"),
    columns=(
        Column("transaction_id", "../../transactionId"),
        Column("transaction_type", "../../transactionType", note="A REFUND's fees are given back."),
        Column("position", POSITION, INTEGER),
        Column("transaction_at", "../../transactionDate", TIMESTAMP),
        Column("order_id", "../../orderId"),
        Column("line_item_id", "../lineItemId"),
        Column("fee_type", "feeType"),
        *converted_money("amount", "amount"),
        *money("fee_basis", "../feeBasisAmount", "Of the line item, so it repeats for each of its fees."),
        Column("jurisdiction", "feeJurisdiction.regionName"),
        Column("memo", "feeMemo"),
    ),
)

PAYOUTS = Table(
    "payouts",
    "One row for each transfer to the seller's bank.",
    key=("payout_id",),
    columns=(
        Column("payout_id", "payoutId"),
        Column("payout_at", "payoutDate", TIMESTAMP),
        Column("status", "payoutStatus", note="A failed payout still shows its amount."),
        Column("status_description", "payoutStatusDescription"),
        Column("last_attempted_at", "lastAttemptedPayoutDate", TIMESTAMP),
        *converted_money("amount", "amount"),
        *money("total_amount", "totalAmount"),
        *money("total_fee", "totalFee"),
        Column("transaction_count", "transactionCount", INTEGER),
        Column("bank_reference", "bankReference"),
        Column("payout_reference", "payoutReference", note="Only where payouts are split."),
        Column("memo", "payoutMemo"),
        Column("instrument_type", "payoutInstrument.instrumentType"),
        Column("instrument_nickname", "payoutInstrument.nickname"),
        Column("account_last_four", "payoutInstrument.accountLastFourDigits"),
    ),
)
