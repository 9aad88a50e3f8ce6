"""The members of the S&P 500, from Wikipedia's list."""

import re
from collections import Counter

import pyarrow as pa
import requests
import tenacity
from bs4 import BeautifulSoup, Tag
from bs4.filter import SoupStrainer

from daybook import settings
from daybook.errors import DaybookError

PAGE_URL = "https://en.wikipedia.org/wiki/List_of_S%26P_500_companies"
TIMEOUT_SECONDS = 20.0
RETRY_PAUSE_SECONDS = 1.0
MAX_PAGE_MIB = 8
PLAUSIBLE_SIZES = range(495, 516)

# Headers past and present, in lower case and without anything but letters.
_COLUMNS = {
    "symbol": "ticker",
    "tickersymbol": "ticker",
    "security": "name",
    "company": "name",
    "gicssector": "sector",
    "gicssubindustry": "sub_industry",
    "cik": "cik",
}
_REQUIRED = {"ticker", "name", "sector"}
_MEMBERS = pa.schema(dict.fromkeys(_COLUMNS.values(), pa.string()))
_US_SYMBOL = re.compile(r"[A-Z]{1,5}(-[A-Z])?")


def fetch_members() -> pa.Table:
    """Ticker, name, sector, sub_industry and cik. The DaybookError of a failure holds only its cause."""
    attempts = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(DaybookError),
        stop=tenacity.stop_after_attempt(3),
        wait=tenacity.wait_exponential(RETRY_PAUSE_SECONDS),
        reraise=True,
    )
    return attempts(lambda: parse_members(_download()))


def _download() -> bytes:
    # Wikimedia's policy asks a client for its name and a way to reach whoever runs it.
    contact = settings.text("DAYBOOK_CONTACT") or "self-hosted Apache Airflow job"
    headers = {"User-Agent": f"Daybook/0.1 ({contact}; reads the S&P 500 list once a day)".encode()}
    url = settings.text("DAYBOOK_CONSTITUENTS_URL") or PAGE_URL
    page = bytearray()
    try:
        with requests.get(url, headers=headers, timeout=TIMEOUT_SECONDS, stream=True) as reply:
            if reply.status_code != 200:
                raise DaybookError(f"HTTP {reply.status_code}")
            for chunk in reply.iter_content(2**16):
                page += chunk
                if len(page) > MAX_PAGE_MIB * 2**20:
                    raise DaybookError(f"the page is larger than {MAX_PAGE_MIB} MiB")
    except requests.RequestException as error:
        # Its text would repeat the address, which for a mirror may hold a key.
        raise DaybookError(f"the request failed with {type(error).__name__}") from None
    return bytes(page)


def parse_members(page: bytes) -> pa.Table:
    tables = BeautifulSoup(page, "lxml", from_encoding="utf-8", parse_only=SoupStrainer("table"))
    for hidden in tables.find_all(["sup", "style"]):  # footnote marks and inline style sheets
        hidden.decompose()
    for table in sorted(tables.find_all("table"), key=lambda table: table.get("id") != "constituents"):
        header, *rows = [_cells(row) for row in table.find_all("tr")] or [[]]
        columns = [_COLUMNS.get(re.sub("[^a-z]", "", title.lower())) for title in header]
        if _REQUIRED.issubset(columns):
            members = [_member(columns, row) for row in rows if any(row) and row != header]
            _check_list([member["ticker"] for member in members], any_size=table.has_attr("data-generated"))
            return pa.Table.from_pylist(members, _MEMBERS)
    raise DaybookError("the page has no table with the columns Symbol, Security and GICS Sector")


def _cells(row: Tag) -> list[str]:
    return [" ".join(cell.get_text().split()) for cell in row.find_all(["th", "td"], recursive=False)]


def _member(columns: list[str | None], row: list[str]) -> dict[str, str]:
    member = {column: text for column, text in zip(columns, row, strict=False) if column and text}
    member["ticker"] = member.get("ticker", "").replace(".", "-")  # a share class, as Yahoo spells it
    if not _REQUIRED.issubset(member) or not _US_SYMBOL.fullmatch(member["ticker"]):
        raise DaybookError(f"the row {' | '.join(row)[:60]!r} does not describe a member")
    return member


def _check_list(tickers: list[str], any_size: bool) -> None:
    if not tickers or not (any_size or len(tickers) in PLAUSIBLE_SIZES):
        raise DaybookError(f"the page lists {len(tickers)} members, where about 503 are expected")
    ticker, times = Counter(tickers).most_common(1)[0]
    if times > 1:
        raise DaybookError(f"the page lists {ticker} {times} times")
