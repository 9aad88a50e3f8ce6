"""The JSON file that describes an export file."""

from datetime import date, datetime
from typing import Any, Literal

import msgspec

from daybook.errors import PermanentError
from daybook.sinks.exports.layout import Format
from daybook.storage.store import Store

VERSION = 1

Mode = Literal["replace", "merge", "partial"]
State = dict[str, Any]


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    type: str  # Arrow's name for it
    source_type: str | None = None  # the database's name for it


class Window(msgspec.Struct, frozen=True):
    """ISO 8601 dates or times. None is an open end."""

    start: str | None
    end: str | None


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    conn_id: str
    table: str
    dag_id: str | None = None  # whose readers may see it on the page
    run_id: str
    variant: str | None = None  # tells apart the dated files of different queries under one run id
    day: date
    written_at: datetime
    mode: Mode
    window: Window | None
    file: str  # its key in the store
    format: Format
    header: bool
    bytes: int
    sha256: str
    rows: int
    guarded_cells: int
    columns: list[Column]
    # Only beside `latest`: what the run left for the next one, and what it began from.
    state: State | None = None
    previous_state: State | None = None

    @property
    def generated(self) -> bool:
        """True for the data of a demo connection."""
        return self.conn_id.endswith("_demo")


class UnreadableManifestError(PermanentError):
    """The manifest is damaged, or comes from a later Daybook."""


class _Versioned(msgspec.Struct):
    version: int


def load(store: Store, key: str) -> Manifest | None:
    stored = store.read_bytes(key)
    if stored is None:
        return None
    try:
        version = msgspec.json.decode(stored, type=_Versioned).version
        if version == VERSION:
            return msgspec.json.decode(stored, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UnreadableManifestError(
            f"{store.location(key)} is damaged ({error}). Delete it, and the next run writes a new one."
        ) from error
    raise UnreadableManifestError(
        f"{store.location(key)} has format version {version}, and this Daybook knows {VERSION}. Upgrade Daybook."
    )


def save(store: Store, key: str, manifest: Manifest) -> None:
    store.write_bytes(key, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
