"""Lets through one reading statement only.

A read-only transaction is not enough: `SELECT 1; COMMIT; DELETE ...` leaves it, and many databases commit DDL by
themselves.
"""

from collections.abc import Iterator

from sqlparse import lexer, tokens

from daybook.errors import PermanentError

MAX_CHARACTERS = 1_000_000
_READING = {"SELECT", "WITH", "VALUES", "TABLE", "SHOW", "DESCRIBE"}


def single_query(sql: str) -> str:
    """The query without the semicolon at its end."""
    if len(sql) > MAX_CHARACTERS:
        raise PermanentError(f"sql is longer than {MAX_CHARACTERS:,} characters. Put the query into a view.")
    sql = sql.lstrip("\ufeff")
    # In standard SQL a backslash escapes nothing and # starts no comment. In some dialects they do.
    words = list(_words(sql.replace("\\", "/").replace("#", "^")))
    while words and words[-1][1] == ";":
        sql = sql[: words.pop()[0]]
    if any(word == ";" for _, word in (*words, *_words(sql))):
        raise PermanentError("sql holds more than one statement. Give a single query.")
    first = next((word for _, word in words if word != "("), "nothing")
    if first.upper() not in _READING:
        raise PermanentError(f"sql begins with {first[:30]}, but it may only read. Give a SELECT query.")
    return sql


def _words(sql: str) -> Iterator[tuple[int, str]]:
    """Each token that is not white space or a comment, with its position."""
    position = 0
    for kind, text in lexer.tokenize(sql):  # type: ignore[no-untyped-call]
        if kind not in tokens.Whitespace and kind not in tokens.Comment:
            yield position, text
        position += len(text)
