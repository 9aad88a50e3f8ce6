"""A stand-in for the Yahoo Finance hosts that yfinance asks for daily prices."""

import time
from collections.abc import Mapping

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from daybook.demo.yahoo_market import Market

_ERROR_STATUS = {"Not Found": 404, "Bad Request": 400}
_WEEK = 7 * 86400


def create_app(recorded: Mapping[str, bytes] | None = None, *, market: Market | None = None) -> Starlette:
    """A symbol in `recorded` gets that reply as it is, whatever days are asked for. Others get `market`'s bars."""
    replies = {} if recorded is None else recorded
    generated = market or Market()

    async def crumb(request: Request) -> Response:
        return PlainTextResponse("stand-in-crumb")

    async def chart(request: Request) -> Response:
        symbol, query = request.path_params["symbol"], request.query_params
        if symbol in replies:
            body = replies[symbol]
            error = msgspec.json.decode(body)["chart"]["error"]
        else:
            now = int(time.time())  # yfinance names no period when it only wants the time zone
            reply = generated.chart(symbol, int(query.get("period1", now - _WEEK)), int(query.get("period2", now)))
            body, error = msgspec.json.encode({"chart": reply}), reply["error"]
        return Response(body, _ERROR_STATUS.get(error["code"], 500) if error else 200, media_type="application/json")

    # The cookie page answers 404, as Yahoo's does.
    return Starlette(routes=[Route("/v1/test/getcrumb", crumb), Route("/v8/finance/chart/{symbol}", chart)])
