"""The stand-in's getOrders, getTransactions and getPayouts: the filters and paging that Daybook uses, and no others."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import NamedTuple, TypeVar

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from daybook.demo.ebay import identity, records
from daybook.demo.ebay.identity import Identity, RefusalError
from daybook.demo.ebay.shop import DAY, Entry, Payout, Sale, Shop

T = TypeVar("T", Sale, Entry, Payout)

_MOMENT = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
_STATUS_PAIRS = ({"NOT_STARTED", "IN_PROGRESS"}, {"FULFILLED", "IN_PROGRESS"})


class _Rules(NamedTuple):
    """A list's limits, and the errorId for each breach."""

    array: str
    date_filter: str
    default_limit: int
    max_limit: int
    history: int
    bad_limit: int
    bad_offset: int
    bad_date: int
    too_old: int
    too_wide: int = 0


_ORDERS = _Rules("orders", "creationdate", 50, 200, 730 * DAY, 31100, 31000, 30810, 30830)
_TRANSACTIONS = _Rules("transactions", "transactionDate", 20, 1000, 1826 * DAY, 135003, 135003, 135008, 135015, 135016)
_PAYOUTS = _Rules("payouts", "payoutDate", 20, 200, 1826 * DAY, 135003, 135003, 135004, 135013, 135014)


class Ebay:
    """`signatures` makes the seller one from the EU or UK. `before_page` is called ahead of every list reply."""

    def __init__(self, shop: Shop, signatures: bool = False) -> None:
        self.shop, self.signatures = shop, signatures
        self.identity = Identity(shop.now)
        self.before_page: Callable[[Request], None] = lambda request: None
        self.finances_ends_inclusive = True  # eBay does not say
        self._encoded: dict[int, tuple[object, bytes]] = {}
        self.app = Starlette(
            routes=[
                Route("/oauth2/authorize", self.identity.authorize),
                Route("/identity/v1/oauth2/token", self.identity.token, methods=["POST"]),
                Route("/developer/key_management/v1/signing_key", self.identity.signing_key, methods=["POST"]),
                Route("/sell/fulfillment/v1/order", self._orders),
                Route("/sell/finances/v1/transaction", self._transactions),
                Route("/sell/finances/v1/payout", self._payouts),
            ],
            exception_handlers={RefusalError: _refuse},
        )

    async def _orders(self, request: Request) -> Response:
        self.identity.admit(request, identity.ORDERS)
        self.before_page(request)
        now, query = self.shop.now(), request.query_params
        if query.get("fieldGroups", "TAX_BREAKDOWN") != "TAX_BREAKDOWN":
            raise RefusalError(400, 32800, "Invalid field group")
        criteria = dict(part.partition(":")[::2] for part in query.get("filter", "").split(",") if part)
        if criteria.keys() - {"creationdate", "lastmodifieddate", "orderfulfillmentstatus"}:
            raise RefusalError(400, 30700, "Invalid filter name")
        dates = criteria.get("creationdate", criteria.get("lastmodifieddate"))
        start, end = (now - 90 * DAY, now) if dates is None else _range(dates, _ORDERS, now)
        if max(start, end) > now:
            raise RefusalError(400, 30850, "Start and end dates can't be in the future")
        if "lastmodifieddate" in criteria and "creationdate" not in criteria:
            offered = _between(self.shop.sales, now - _ORDERS.history, end)
            # Sales that can have changed since `start`, found cheaply first.
            recent = (sale for sale in offered if sale.edited or (sale.refunded or sale.shipped) >= start)
            sales = sorted((s for s in recent if start <= s.modified(now) <= end), key=lambda s: s.modified(now))
        else:
            sales = _between(self.shop.sales, start, end)
        if "orderfulfillmentstatus" in criteria:
            statuses = set(criteria["orderfulfillmentstatus"].strip("{}").split("|"))
            if statuses not in _STATUS_PAIRS:
                raise RefusalError(400, 30800, "Invalid filter value")
            sales = [sale for sale in sales if (sale.shipped <= now) == ("FULFILLED" in statuses)]
        tax_breakdown = "fieldGroups" in query
        return _page(request, _ORDERS, sales, lambda sale: self._order(sale, now, tax_breakdown))

    def _order(self, sale: Sale, now: int, tax_breakdown: bool) -> msgspec.Raw:
        """Kept encoded, so that a benchmark measures its client."""
        version = (sale.modified(now), records.fading(sale, now), tax_breakdown)
        if sale.number not in self._encoded or self._encoded[sale.number][0] != version:
            self._encoded[sale.number] = (version, msgspec.json.encode(records.order(sale, now, tax_breakdown)))
        return msgspec.Raw(self._encoded[sale.number][1])

    async def _transactions(self, request: Request) -> Response:
        return self._finances(request, _TRANSACTIONS, lambda: self.shop.entries, records.transaction)

    async def _payouts(self, request: Request) -> Response:
        return self._finances(request, _PAYOUTS, lambda: self.shop.payouts, records.payout)

    def _finances(
        self, request: Request, rules: _Rules, items: Callable[[], list[T]], render: Callable[[T, int], object]
    ) -> Response:
        self.identity.admit(request, identity.FINANCES)
        if self.signatures:
            self.identity.verify_signature(request)
        self.before_page(request)
        now, query = self.shop.now(), request.query_params
        start, end = now - rules.history, now
        for criterion in query.getlist("filter"):
            name, _, dates = criterion.partition(":")
            if name != rules.date_filter:
                raise RefusalError(400, rules.bad_date, "Invalid filter")
            start, end = _range(dates, rules, now)
            if end - start > 1096 * DAY:
                raise RefusalError(400, rules.too_wide, "The date range is over 36 months")
        if query.get("sort", rules.date_filter) != rules.date_filter:
            raise RefusalError(400, 135005, "Invalid sort")
        inset = not self.finances_ends_inclusive
        found = _between(items(), start + inset, min(end - inset, now))
        page = _page(request, rules, found if "sort" in query else found[::-1], lambda item: render(item, now))
        return page if found else Response(status_code=204)


def _range(text: str, rules: _Rules, now: int) -> tuple[int, int]:
    ends = re.fullmatch(rf"\[({_MOMENT})\.\.({_MOMENT})?\]", text)
    if not ends:
        raise RefusalError(400, rules.bad_date, "Invalid date format")
    start, end = (
        (datetime.fromisoformat(moment) - records.EPOCH) // timedelta(milliseconds=1) if moment else now
        for moment in ends.groups()
    )
    if start < now - rules.history:
        raise RefusalError(400, rules.too_old, "The start date is too long ago")
    if ends[2] and start > end:
        raise RefusalError(400, 30840 if rules is _ORDERS else rules.bad_date, "The start date is after the end date")
    return start, end


def _between(items: list[T], start: int, end: int) -> list[T]:
    created = attrgetter("created")
    return items[bisect_left(items, start, key=created) : bisect_right(items, end, key=created)]


def _page(request: Request, rules: _Rules, items: Sequence[T], render: Callable[[T], object]) -> Response:
    typed_limit = request.query_params.get("limit", str(rules.default_limit))
    typed_offset = request.query_params.get("offset", "0")
    if not typed_limit.isdecimal() or not 0 < int(typed_limit) <= rules.max_limit:
        raise RefusalError(400, rules.bad_limit, "Invalid limit")
    if not typed_offset.isdecimal():
        raise RefusalError(400, rules.bad_offset, "Invalid offset")
    limit, offset = int(typed_limit), int(typed_offset)
    body = {"href": str(request.url), "total": len(items), "limit": limit, "offset": offset}
    if offset + limit < len(items):
        body["next"] = str(request.url.include_query_params(offset=offset + limit))
    body[rules.array] = [render(item) for item in items[offset : offset + limit]]
    return Response(msgspec.json.encode(body), media_type="application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    assert isinstance(error, RefusalError)
    return error.response
