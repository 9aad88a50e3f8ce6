"""Makes any stand-in slow or faulty on request, and records what it was asked."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


@dataclass
class Fault:
    """Strikes `times` requests whose path and query contain `match`, after letting `skip` of them pass.

    `kind` is an HTTP status, or: "html" (an error page with status 200), "truncate" (the request is
    handled, then half the body is sent), "stall" (no reply for `seconds`).
    """

    kind: int | Literal["html", "truncate", "stall"]
    match: str = ""
    times: int = 1
    skip: int = 0
    seconds: float = 600
    body: str = ""
    headers: dict[str, str] = field(default_factory=dict)


class Faulty:
    """Wraps an ASGI app. Append to `faults`; read `requests` for each path and query received."""

    def __init__(self, app: ASGIApp, latency: float = 0) -> None:
        self.app = app
        self.latency = latency
        self.faults: list[Fault] = []
        self.requests: list[str] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        target = f"{scope['path']}?{scope['query_string'].decode()}"
        self.requests.append(target)
        fault = self._due(target)
        await asyncio.sleep(self.latency)
        if fault is None:
            await self.app(scope, receive, send)
        elif isinstance(fault.kind, int):
            await Response(fault.body, fault.kind, fault.headers)(scope, receive, send)
        elif fault.kind == "html":
            await HTMLResponse("<html><body><h1>We will be right back</h1></body></html>")(scope, receive, send)
        elif fault.kind == "stall":
            await asyncio.sleep(fault.seconds)
            await Response(status_code=504)(scope, receive, send)
        else:
            await self.app(scope, receive, _cutting(send))

    def _due(self, target: str) -> Fault | None:
        for fault in self.faults:
            if fault.times and fault.match in target:
                if fault.skip:
                    fault.skip -= 1
                    continue
                fault.times -= 1
                return fault
        return None


def _cutting(send: Send) -> Send:
    async def send_half(message: Message) -> None:
        if message["type"] == "http.response.body":
            # The server drops the connection when an app returns without finishing its reply.
            message = {**message, "body": message["body"][: len(message["body"]) // 2], "more_body": True}
        await send(message)

    return send_half
