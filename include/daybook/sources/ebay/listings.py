"""The three lists that eBay offers, their limits, and the tables that each fills."""

from dataclasses import dataclass, field
from datetime import timedelta

from daybook.sources.api.tables import Table
from daybook.sources.ebay import hook, tables


@dataclass(frozen=True, kw_only=True)
class Listing:
    path: str
    array: str
    key: tuple[str, ...]
    tables: tuple[Table, ...]
    params: dict[str, str]
    page_size: int
    history: timedelta  # how far back eBay lets a range begin
    date_field: str
    date_filter: str  # selects by `date_field`
    changed_filter: str  # finds what may have changed
    overlap: timedelta  # how much of the last run's window is read again
    ends_inclusive: bool
    # Statuses that will change, with no filter to find the change: such records are read again until they settle.
    unsettled: dict[str, tuple[str, ...]] = field(default_factory=dict)


LISTINGS = (
    Listing(
        path=hook.ORDERS,
        array="orders",
        key=("orderId",),
        tables=(tables.ORDERS, tables.ORDER_LINE_ITEMS, tables.ORDER_BUYERS),
        params={"fieldGroups": "TAX_BREAKDOWN"},  # without it, totals lack the tax that eBay collects
        page_size=200,
        history=timedelta(days=2 * 365),
        date_field="creationDate",
        date_filter="creationdate",
        changed_filter="lastmodifieddate",
        overlap=timedelta(hours=3),
        ends_inclusive=True,
    ),
    Listing(
        path=hook.TRANSACTIONS,
        array="transactions",
        key=("transactionId", "transactionType"),
        tables=(tables.TRANSACTIONS, tables.TRANSACTION_FEES),
        params={"sort": "transactionDate"},
        page_size=1000,
        history=timedelta(days=5 * 365 + 1),
        date_field="transactionDate",
        date_filter="transactionDate",
        changed_filter="transactionDate",
        overlap=timedelta(days=14),
        ends_inclusive=False,
        unsettled={"transactionStatus": ("FUNDS_ON_HOLD", "FUNDS_PROCESSING", "FUNDS_AVAILABLE_FOR_PAYOUT")},
    ),
    Listing(
        path=hook.PAYOUTS,
        array="payouts",
        key=("payoutId",),
        tables=(tables.PAYOUTS,),
        params={"sort": "payoutDate"},
        page_size=200,
        history=timedelta(days=5 * 365 + 1),
        date_field="payoutDate",
        date_filter="payoutDate",
        changed_filter="payoutDate",
        overlap=timedelta(days=30),
        ends_inclusive=False,
        unsettled={"payoutStatus": ("INITIATED", "RETRYABLE_FAILED")},
    ),
)

TABLES = tuple(table for listing in LISTINGS for table in listing.tables)
