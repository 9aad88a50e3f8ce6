"""The stand-in's v2 lists. Where the real behaviour is unknown it is the least forgiving, or can be switched."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from daybook.demo.workflowmax.identity import Identity
from daybook.demo.workflowmax.practice import STATUS, Json, Practice

DEFAULT_PAGE_SIZE = 25
CALLS_A_MINUTE = 60

_encode = msgspec.json.Encoder(decimal_format="number").encode


class _Rules(NamedTuple):
    size_param: str
    statuses: str  # only the first is listed unless others are asked for
    includes: dict[str, str]  # the fields that each adds
    filters: tuple[str, ...] = ()


_COMMON = {"notes": "", "documents": "", "custom-fields": "customFields"}
_RULES = {
    "clients": _Rules(
        "pageSize",
        "active archived",
        {"contacts": "contacts", "contact-details": "contactDetails", "addresses": "addresses"}
        | {"billing-details": "billingDetails", **_COMMON},
    ),
    "jobs": _Rules(
        "pageSize",
        "standard on-hold completed cancelled deleted",
        {"tasks": "tasks", "costs": "costs", "staff": "staffAssigned", **_COMMON},
    ),
    "timesheets": _Rules("pageSize", "", {"wip": "wip"}, ("dateFrom", "dateTo")),
    "invoices": _Rules("pagesize", "approved draft cancelled", {"jobs": "jobs", "details": "", "notes": ""}),
    "payments": _Rules("pagesize", "", {}),
    "quotes": _Rules("pageSize", "issued draft accepted declined revised", {"line-items": "tasks costs", **_COMMON}),
    "staff": _Rules("pageSize", "active deleted", {"contact-details": "contactDetails"}),
}


class WorkflowMax:
    """Its attributes may be changed while it runs. `before_page` is called ahead of every list reply."""

    def __init__(self, practice: Practice) -> None:
        self.practice = practice
        self.identity = Identity(practice.clock)
        self.envelope: Literal["total", "page-total", "meta"] = "total"
        self.largest_page = dict.fromkeys(_RULES, 100) | {"jobs": 200, "timesheets": 1000, "invoices": 1000}
        self.ignores_page_size = False
        self.has_wip = True
        self.needs_dates = False  # as v1 does
        self.before_page: Callable[[Request], None] = lambda request: None
        self.throttled = 0
        # For each grant rather than each organisation, so that unrelated demo runs do not slow one another.
        self._calls: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=CALLS_A_MINUTE))
        self.app = Starlette(
            routes=[
                Route("/oauth/authorize", self.identity.authorize),
                Route("/oauth/token", self.identity.token, methods=["POST"]),
                Route("/v2/me", self._me),
                Route("/v2/{resource}", self._list),
            ],
            exception_handlers={HTTPException: _refuse},
        )

    async def _me(self, request: Request) -> Response:
        self._admit(request)
        return JSONResponse(
            {"Organization": {"Name": "Generated Demo Practice"}, "User": {"Name": "Generated Staff 1"}}
        )

    async def _list(self, request: Request) -> Response:
        self._admit(request)
        resource, query = request.path_params["resource"], request.query_params
        if resource not in _RULES:
            raise HTTPException(404)
        self.before_page(request)
        rules = _RULES[resource]
        _among(
            "parameter",
            ",".join(query),
            ["page", "sort", "order", "status", "includes", rules.size_param, *rules.filters],
        )
        _among("sort", query.get("sort", ""), ["created"])
        descending = _among("order", query.get("order", "desc"), ["asc", "desc"]) == ["desc"]
        statuses = _among("status", query.get("status", ""), rules.statuses.split()) or rules.statuses.split()[:1]
        includes = _among("includes", query.get("includes", ""), list(rules.includes))
        if "wip" in includes and not self.has_wip:
            raise HTTPException(403, "Your plan does not include work in progress.")
        if self.needs_dates and not set(rules.filters) <= set(query):
            raise HTTPException(400, "A date range is required.")
        page = _number("page", query.get("page", "1"), math.inf)
        size = _number("page size", query.get(rules.size_param, str(DEFAULT_PAGE_SIZE)), self.largest_page[resource])
        size = DEFAULT_PAGE_SIZE if self.ignores_page_size else size
        records = [r for r in self.practice.records[resource] if not statuses or r[STATUS] in statuses]
        if rules.filters:
            records = [r for r in records if query.get("dateFrom", "") <= r["date"] <= query.get("dateTo", "9999")]
        hidden = {
            STATUS,
            *(f for name, fields in rules.includes.items() if name not in includes for f in fields.split()),
        }
        shown = (records[::-1] if descending else records)[(page - 1) * size : page * size]
        data = [{name: value for name, value in record.items() if name not in hidden} for record in shown]
        envelopes: dict[str, Json] = {
            "total": {"total": len(records)},
            "page-total": {"total": len(data)},
            "meta": {"meta": {"pagination": {"page": page, "total_pages": math.ceil(len(records) / size)}}},
        }
        return Response(_encode({"data": data, **envelopes[self.envelope]}), media_type="application/json")

    def _admit(self, request: Request) -> None:
        calls, now = self._calls[self.identity.admit(request)], self.practice.clock()
        if len(calls) == CALLS_A_MINUTE and now < calls[0] + 60:
            self.throttled += 1
            raise HTTPException(429, headers={"Retry-After": str(math.ceil(calls[0] + 60 - now))})
        calls.append(now)


def _among(what: str, typed: str, allowed: list[str]) -> list[str]:
    values = typed.split(",") if typed else []
    if unknown := set(values) - set(allowed):
        raise HTTPException(422, f"Invalid {what}: {', '.join(sorted(unknown))}")
    return values


def _number(what: str, typed: str, most: float) -> int:
    if not typed.isdecimal() or not 0 < int(typed) <= most:
        raise HTTPException(422, f"Invalid {what}")
    return int(typed)


async def _refuse(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"message": error.detail}, error.status_code, error.headers)
