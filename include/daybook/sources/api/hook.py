"""What the vendors' hooks share: reading the connection as people fill it in, and the Test button."""

from functools import cached_property
from typing import Any, ClassVar
from urllib.parse import urlsplit

from airflow.sdk import BaseHook, Connection

from daybook.errors import DaybookError, PermanentError
from daybook.sources.api.http import ATTEMPTS, Http
from daybook.sources.api.oauth import Client


class ApiHook(BaseHook):
    conn_name_attr = "conn_id"
    conn_type: ClassVar[str]
    hook_name: ClassVar[str]
    default_conn_name: ClassVar[str]
    login_label: ClassVar[str]
    password_label: ClassVar[str]
    quota_advice: ClassVar[str]

    def __init__(self, conn_id: str, connection: Connection | None = None) -> None:
        """Pass `connection` for one that is not stored yet."""
        super().__init__()
        self.conn_id = conn_id
        self._connection = connection
        self.http = Http(self.hook_name, self.quota_advice, ATTEMPTS)

    @cached_property
    def _fields(self) -> dict[str, Any]:
        connection = self._connection or self.get_connection(self.conn_id)
        return {**connection.extra_dejson, "login": connection.login, "password": connection.password}

    def field(self, name: str) -> str:
        """`login`, `password` or an extra, without the spaces and quotes that come along when it is pasted."""
        value = self._fields.get(name)
        return "" if value is None else str(value).strip().strip("\"'")

    def required(self, name: str) -> str:
        value = self.field(name)
        label = {"login": self.login_label, "password": self.password_label}.get(name, name)
        if not value:
            raise PermanentError(f"The connection has no {label}. Fill it in, or run {self.connect_command}.")
        if value == "***":
            raise PermanentError(f"The connection's {label} is ***, Airflow's mask. Type the real value again.")
        return value

    @property
    def connect_command(self) -> str:
        return f"`daybook connect {self.conn_type}`"

    def url(self, host: str, path: str) -> str:
        """Where `path` lies: on the vendor's host, unless the connection's `api_url` replaces it."""
        base = self.field("api_url").rstrip("/") or f"https://{host}"
        try:
            parts = urlsplit(base)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.query
        except ValueError:
            usable = False
        if not usable:
            raise PermanentError("The connection's API URL is not an http(s):// address. Correct it, or clear it.")
        return base + path

    @cached_property
    def client(self) -> Client:
        raise NotImplementedError

    def sign_in(self) -> None:
        """Get a token now, so that a bad connection fails once rather than for every table."""
        self.client.tokens()

    def check(self) -> str:
        """Make real calls with the connection. Say what they reached, or raise."""
        raise NotImplementedError

    def test_connection(self) -> tuple[bool, str]:
        self.http = Http(self.hook_name, self.quota_advice, attempts=1)  # a person is waiting
        try:
            return True, self.check()
        except DaybookError as error:
            return False, str(error)
