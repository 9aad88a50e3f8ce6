"""Params as people type them, turned into clean values."""

import re
from collections.abc import Iterable
from datetime import date

from daybook.errors import PermanentError

Names = str | Iterable[str] | None
Day = str | date | None

MAX_LIST_CHARACTERS = 1_000_000


def names(typed: Names) -> list[str]:
    """Split a list, or one pasted line, into names: in order, without blanks or repeats."""
    pasted = typed if isinstance(typed, str) else ",".join(map(str, typed or []))
    if len(pasted) > MAX_LIST_CHARACTERS:
        raise PermanentError(f"The list of names is over {MAX_LIST_CHARACTERS:,} characters long. Give fewer.")
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"[,;\r\n\t]", pasted)))))


def day(typed: Day, param: str) -> date | None:
    """A date written year first. Day-first and month-first spellings cannot be told apart, so they are refused."""
    if typed is None or isinstance(typed, date):
        return typed
    if not typed.strip():
        return None
    parts = re.fullmatch(r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})", typed.strip())
    try:
        parsed = date(*map(int, parts.groups())) if parts else date.fromisoformat(typed.strip())
    except ValueError:
        raise PermanentError(f"{param} is {typed!r}, which is not a date. Write it as YYYY-MM-DD.") from None
    if parsed.year < 1900:  # a browser's date field takes 26 for the year 26
        raise PermanentError(f"{param} is in the year {parsed.year}. Write the year with all four digits.")
    return parsed


def window(start: Day, end: Day) -> tuple[date | None, date | None]:
    """The `start` and `end` params, both inclusive and both optional."""
    first, last = day(start, "start"), day(end, "end")
    if first and last and first > last:
        raise PermanentError(f"start ({first}) is after end ({last}). Swap them.")
    return first, last
