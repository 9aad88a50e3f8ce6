"""Airflow connections that may be absent, or seeded with nothing but an id and a type."""

from airflow.sdk import BaseHook, Connection
from airflow.sdk.exceptions import AirflowNotFoundException


def find(conn_id: str) -> Connection | None:
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        return None


def is_filled_in(conn_id: str) -> bool:
    """Extras other than a token do not count: saving a form in the UI stores their defaults."""
    connection = find(conn_id)
    if connection is None:
        return False
    fields = (connection.host, connection.login, connection.password, connection.extra_dejson.get("refresh_token"))
    return any(str(field or "").strip() for field in fields)
