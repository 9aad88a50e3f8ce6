"""A connection's URL and driver properties, cleaned up, and the secrets in them."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote_plus

from airflow.sdk import Connection

from daybook.errors import PermanentError

log = logging.getLogger(__name__)

# Airflow hides everything below a key whose name contains "secret", in its UI, API and logs.
PROPERTIES_FIELD = "secret_properties"

_SECRET_NAME = r"[\w. -]{0,40}?(?:pass|pwd|secret|token|key|rtk|cert|credential|verifier)[\w. -]{0,40}"
_SECRETS_IN_URL = (
    rf"[?&]{_SECRET_NAME}=([^&]+)",
    rf"""[;:,("']{_SECRET_NAME}=\s*(?:"([^"]+)"|'([^']+)'|\{{((?:[^}}]|}}}})+)}}|([^;]+))""",
    r"//[^/:@;?]*:([^;?]+)@",  # //user:password@host
    r"^jdbc:oracle:\w+:[^/@]+/(.+)@",
)
_NEEDS_NO_BROWSER = r"OAuthGrantType\s*=\W*(CLIENT|PASSWORD)|AuthScheme\s*=\W*OAuth(Client|Password|JWT)"


@dataclass(frozen=True)
class Address:
    conn_id: str
    scheme: str  # such as jdbc:postgresql: and the only part of the URL that is ever shown
    url: str = field(repr=False)
    properties: dict[str, str] = field(repr=False)
    secrets: list[str] = field(repr=False)

    @classmethod
    def of(cls, connection: Connection) -> "Address":
        url = _cleaned(connection.host or "")
        scheme = re.match(r"jdbc:(cdata:)?[\w.+-]{1,40}:", url, re.IGNORECASE)
        if not scheme:
            raise PermanentError(
                f"The connection {connection.conn_id} has no JDBC URL. Put the whole URL, such as "
                "jdbc:postgresql://host:5432/database, into its Connection URL field (host)."
            )
        url = scheme[0].lower() + url[scheme.end() :]
        properties = _typed_properties(connection)
        secrets = {*properties.values(), connection.password or "", *_secrets_in(url)}
        url, properties = _without_browser_login(url, properties)
        # JdbcHook would send the user "None".
        login = {"user": (connection.login or "").strip(), "password": connection.password or ""}
        properties |= {name: value for name, value in login.items() if value}
        if url.startswith("jdbc:sqlite:"):
            properties["open_mode"] = "1"  # read-only, which this driver only takes as it opens the file
        hidden = sorted((s for s in secrets if s.lower() not in ("", "true", "false")), key=len, reverse=True)
        return cls(connection.conn_id, scheme[0].lower(), url, properties, hidden)

    def scrub(self, text: str) -> str:
        """Drivers repeat the URL, or pieces of it, in their errors."""
        text = text.replace(self.url, f"{self.scheme}...")
        return re.sub("|".join(map(re.escape, self.secrets)), "***", text, flags=re.I) if self.secrets else text


def _cleaned(pasted: str) -> str:
    url = "".join(line.strip() for line in pasted.strip("\ufeff\u200b").splitlines())
    if url[:1] in ("'", '"', "`") and url.endswith(url[0]):
        url = url[1:-1].strip()
    if url.endswith(";)") and url.count(")") > url.count("("):  # as CData's tutorials print it
        url = url[:-1]
    return url


def _typed_properties(connection: Connection) -> dict[str, str]:
    typed = connection.extra_dejson.get(PROPERTIES_FIELD) or {}
    if not isinstance(typed, dict) or not all(isinstance(value, str | int) for value in typed.values()):
        raise PermanentError(
            f"The extra of {connection.conn_id} has a {PROPERTIES_FIELD} that is not names with values. "
            f'Write it as {{"{PROPERTIES_FIELD}": {{"RTK": "..."}}}}.'
        )
    return {
        name.strip(): str(value).lower() if isinstance(value, bool) else str(value) for name, value in typed.items()
    }


def _secrets_in(url: str) -> Iterator[str]:
    for pattern in _SECRETS_IN_URL:
        for found in re.finditer(pattern, url, re.IGNORECASE):
            secret = found[found.lastindex or 0].strip()
            yield from (secret, unquote_plus(secret))


def _without_browser_login(url: str, properties: dict[str, str]) -> tuple[str, dict[str, str]]:
    """With no stored token, CData's GETANDREFRESH waits for a browser. REFRESH does the same work, but fails."""
    everything = ";".join([url, *(f"{name}={value}" for name, value in properties.items())])
    prompting = re.compile(r"\bGETANDREFRESH\b", re.IGNORECASE)
    if not prompting.search(everything) or re.search(_NEEDS_NO_BROWSER, everything, re.IGNORECASE):
        return url, properties
    log.info("Using InitiateOAuth=REFRESH in place of GETANDREFRESH, because a worker cannot open a browser")
    return prompting.sub("REFRESH", url), {name: prompting.sub("REFRESH", value) for name, value in properties.items()}
