"""Ticker symbols as people write them, turned into Yahoo's spelling."""

import re
import unicodedata

from daybook import inputs
from daybook.errors import PermanentError

MAX_TICKERS = 10_000

_SYMBOL = re.compile(r"\^?[A-Z0-9]([A-Z0-9.&=-]{0,18}[A-Z0-9])?")
_US_EXCHANGE = re.compile(r"\b(?:NYSE|NASDAQ):")
# Other endings after a dot name an exchange, as in WSU.DE and VOD.L.
_SHARE_CLASS = re.compile(r"[./](?=[ABC]$)")
_DASHES = dict.fromkeys(map(ord, "‐‑‒–—−"), "-")


def typed_symbols(typed: inputs.Names) -> list[str]:
    """The `tickers` param: in order and without repeats. `brk.b` becomes `BRK-B`."""
    pasted = unicodedata.normalize("NFKC", " ".join(inputs.names(typed))).upper().translate(_DASHES)
    words = re.findall(r"""[^\s,;$"'‘’“”\[\]\u200b\ufeff]+""", _US_EXCHANGE.sub("", pasted))
    symbols = list(dict.fromkeys(_SHARE_CLASS.sub("-", word) for word in words))
    if len(symbols) > MAX_TICKERS:
        raise PermanentError(
            f"tickers has {len(symbols):,} symbols, and the limit is {MAX_TICKERS:,}. Split them over several runs."
        )
    for symbol in symbols if words or not pasted else [pasted]:
        if not _SYMBOL.fullmatch(symbol):
            raise PermanentError(
                f"tickers has {symbol[:40]!r}, which is not a ticker symbol. Write symbols as in AAPL, BRK.B or WSU.DE."
            )
    return symbols


def trades_abroad(symbol: str) -> bool:
    """True for a symbol that names its exchange, so New York's calendar says nothing of its trading days."""
    return "." in symbol
