"""The log of `daybook run`, for someone who is watching: plain progress, no secret, and no needless traceback."""

import logging
import sys
from typing import Any

import structlog
from airflow.sdk._shared.secrets_masker import redact

from daybook.errors import DaybookError


def log_to_console() -> None:
    """Under a scheduler the task's supervisor masks secrets. There is none here."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Masking())
    logging.root.handlers = [handler]
    logging.getLogger("daybook").setLevel(logging.INFO)
    logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)  # Airflow's clean-up at exit logs an error there
    # Airflow's own lines. The list is changed in place, as its loggers hold it.
    processors = structlog.get_config()["processors"]
    processors[:] = [_drop_explained_failure, *processors, lambda _logger, _method, line: redact(line)]


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return str(redact(super().format(record)))


def _drop_explained_failure(_logger: object, _method: str, event: dict[str, Any]) -> dict[str, Any]:
    if event.get("exc_info") and isinstance(sys.exception(), DaybookError):
        raise structlog.DropEvent
    return event
