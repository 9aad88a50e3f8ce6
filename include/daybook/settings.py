"""Settings from the environment, read when they are needed. docs/configuration.md describes each."""

import math
import os
from pathlib import Path

from daybook.errors import PermanentError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries dags/, setup/ and the rest inside the package; a checkout has them two levels up.
IS_CHECKOUT = not (_PACKAGE / "project").is_dir()
PROJECT_ROOT = _PACKAGE.parents[1] if IS_CHECKOUT else _PACKAGE / "project"

S3_CONN_ID = "s3_storage"
PRICES_CONN_ID = "cratedb_connection"


def text(name: str) -> str | None:
    """The variable's value without surrounding spaces, or None when it is unset or blank."""
    return os.environ.get(name, "").strip() or None


def number(name: str, default: float) -> float:
    """The variable as a number that is zero or more."""
    typed = text(name)
    if typed is None:
        return default
    try:
        value = float(typed)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise PermanentError(f"{name} is {typed!r}. Set it to a number that is zero or more, or remove it.")
    return value


def _folder(name: str, default: Path) -> Path:
    return Path(text(name) or default).expanduser().absolute()


def home() -> Path:
    """State folder of the `daybook` command."""
    return _folder("DAYBOOK_HOME", (PROJECT_ROOT if IS_CHECKOUT else Path.home()) / ".daybook")


def _user_files() -> Path:
    return PROJECT_ROOT / "include" if IS_CHECKOUT else home()


def upload_root() -> Path:
    """The only folder that uploads may read."""
    return _folder("DAYBOOK_UPLOAD_ROOT", _user_files() / "uploads")


def drivers_folder() -> Path:
    """Where JDBC jars and their licence files lie."""
    return _folder("DAYBOOK_DRIVERS", _user_files() / "drivers")


def export_root() -> str:
    """A folder, or s3://bucket/prefix."""
    root = text("DAYBOOK_EXPORT_ROOT")
    if root is None:
        # No silent default: a worker's own disk may vanish with the worker.
        raise PermanentError(
            "DAYBOOK_EXPORT_ROOT is not set. Set it to s3://bucket/prefix, or to a folder that every worker shares."
        )
    return root


def is_demo() -> bool:
    """True under `daybook demo` and `daybook start --demo`, where all data is generated."""
    return text("DAYBOOK_DEMO") == "1"
