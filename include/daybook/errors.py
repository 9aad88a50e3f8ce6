"""Daybook's failures. A message is one line: the cause, then what to do."""


class DaybookError(Exception):
    """A failure that a later attempt may not meet, such as an outage. Airflow retries the task."""


class PermanentError(DaybookError):
    """A failure that only a person can mend, such as a wrong password. The task fails at once."""
