"""Much of JDBC is optional, and drivers for web services leave most of that out."""

from collections.abc import Callable

import jpype

from daybook.sources.jdbc.jvm import Java


def optional(method: Callable[..., Java], *arguments: object) -> Java:
    """The method's result, or None if the driver refuses it. Drivers refuse with any kind of exception."""
    try:
        return method(*arguments)
    except jpype.JException:
        return None
