"""The login that the vendors' stand-ins accept. airflow_settings.yaml gives it to the `*_demo` connections."""

from urllib.parse import parse_qsl, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse

CLIENT_ID, CLIENT_SECRET, REFRESH_TOKEN = "demo-client", "demo-client-secret", "demo-refresh-token"


async def form(request: Request) -> dict[str, str]:
    """A token request's fields; none unless they are form-encoded."""
    encoded = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    return dict(parse_qsl((await request.body()).decode())) if encoded else {}


def consented(request: Request, address: str, code: str) -> RedirectResponse:
    """Nobody is asked: the consent page agrees at once."""
    return RedirectResponse(f"{address}?{urlencode({'code': code, 'state': request.query_params.get('state', '')})}")
