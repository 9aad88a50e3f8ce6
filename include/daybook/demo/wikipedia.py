"""A stand-in for Wikipedia's list of S&P 500 companies. Its members are generated, and are named so."""

from itertools import islice, product
from string import ascii_uppercase

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

SECTORS = (
    "Communication Services",
    "Consumer Discretionary",
    "Consumer Staples",
    "Energy",
    "Financials",
    "Health Care",
    "Industrials",
    "Information Technology",
    "Materials",
    "Real Estate",
    "Utilities",
)


def symbols(size: int) -> list[str]:
    """GENAA, GENAB and so on: the members of a generated index of that size."""
    endings = product("NOPQRSTUVW", ascii_uppercase, ascii_uppercase)
    return ["GE" + "".join(ending) for ending in islice(endings, size)]


def generated_page(tickers: list[str]) -> bytes:
    rows = []
    for number, ticker in enumerate(tickers):
        sector = SECTORS[number % len(SECTORS)]
        name = f"Generated {sector} {number // len(SECTORS) + 1}"
        cells = (ticker, name, sector, f"Generated {sector}", f"{number + 1:010}")
        rows.append("<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    titles = ("Symbol", "Security", "GICS Sector", "GICS Sub-Industry", "CIK")
    header = "<tr>" + "".join(f"<th>{title}</th>" for title in titles) + "</tr>"
    # data-generated tells the reader not to expect about 503 rows.
    table = f'<table id="constituents" data-generated>{header}{"".join(rows)}</table>'
    return f"<!doctype html><title>A generated index</title><p>None of these companies exists.</p>{table}".encode()


def create_app(size: int = 60, *, page: bytes | None = None) -> Starlette:
    """Serves a generated index of `size` members, or else the recorded `page`. `app.state.page` can be replaced."""

    async def show(request: Request) -> Response:
        if request.headers.get("user-agent", "python-").lower().startswith("python-"):
            return PlainTextResponse("Set a descriptive User-Agent.", 403)
        return HTMLResponse(app.state.page)

    app = Starlette(routes=[Route("/", show)])
    app.state.page = generated_page(symbols(size)) if page is None else page
    return app
