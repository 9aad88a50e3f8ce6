"""Templates, which escape every value, and the headers that every reply carries."""

import re
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import jinja2
import pendulum
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from daybook import settings

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'self'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _ago(moment: datetime) -> str:
    return pendulum.instance(moment).diff_for_humans()


def _with_code(text: str) -> Markup:
    """A message with its `commands` marked up. The rest stays text."""
    parts = re.split("`([^`]+)`", text)
    return Markup().join(Markup("<code>%s</code>") % part if at % 2 else part for at, part in enumerate(parts))


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(ago=_ago, with_code=_with_code, thousands="{:,}".format, percent="{:+.2%}".format)
_templates.filters["segment"] = lambda text: quote(text, safe="")


def render(template: str, status: int = 200, **values: object) -> HTMLResponse:
    page = _templates.get_template(f"{template}.html").render(demo=settings.is_demo(), **values)
    return HTMLResponse(page, status, HEADERS)
