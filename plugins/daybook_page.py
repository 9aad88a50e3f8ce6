"""Puts the Daybook page in Airflow's navigation. Every task loads plugins, so the page is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from airflow.sdk import conf
from airflow.sdk.plugins_manager import AirflowPlugin

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="{}" stroke-width="2" '
    'stroke-linecap="round" stroke-linejoin="round"><rect x="4" y="3" width="16" height="18" rx="2"/>'
    '<path d="M8 3v18M12 8h4M12 12h4"/></svg>'
)


async def _page(scope: "Scope", receive: "Receive", send: "Send") -> None:
    from starlette.concurrency import run_in_threadpool

    # In a thread, or the first import would hold up every other request to the API server.
    module = await run_in_threadpool(import_module, "daybook.web.app")
    await module.app(scope, receive, send)


def _icon(colour: str) -> str:
    return f"data:image/svg+xml,{quote(_ICON.format(colour))}"


class DaybookPlugin(AirflowPlugin):
    name = "daybook"
    fastapi_apps = [{"name": "Daybook", "app": _page, "url_prefix": "/daybook"}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            "name": "Daybook",
            "href": f"{urlsplit(conf.get('api', 'base_url', fallback='') or '').path.rstrip('/')}/daybook/",
            "destination": "nav",
            "nav_top_level": True,
            "url_route": "daybook",
            "icon": _icon("#6c88bd"),
            "icon_dark_mode": _icon("#d5deee"),
        }
    ]
