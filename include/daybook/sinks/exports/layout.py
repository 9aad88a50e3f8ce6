"""Where a table's files lie below the export root."""

import hashlib
import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

Format = Literal["csv", "csv-exact", "parquet"]
EXTENSIONS: dict[Format, str] = {"csv": "csv", "csv-exact": "csv", "parquet": "parquet"}
MANIFEST_SUFFIX = ".manifest.json"

_MAX_NAME_BYTES = 100  # a table and a run id together must fit a file name's 255


def safe_name(name: str) -> str:
    """One path segment that is valid on any disk and in S3. A name that had to change gets a hash, so none collide."""
    plain = re.sub(r"[^\w.-]+", "_", name).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip(".")
    if plain and plain == name:
        return name
    return f"{plain or '_'}-{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:8]}"


@dataclass(frozen=True)
class Layout:
    folder: str

    @classmethod
    def of(cls, conn_id: str, table: str) -> "Layout":
        return cls(f"{safe_name(conn_id)}/{safe_name(table)}")

    def latest(self, format: Format) -> str:
        return f"{self.folder}/latest.{EXTENSIONS[format]}"

    @property
    def latest_manifest(self) -> str:
        return f"{self.folder}/latest{MANIFEST_SUFFIX}"

    @property
    def merge_base(self) -> str:
        """The rows of `latest` with their types. CSV cannot be read back exactly, so merges start from this."""
        return f"{self.folder}/.merge-base"

    def dated(self, day: date, run_id: str, format: Format) -> str:
        return f"{self._dated_stem(day, run_id)}.{EXTENSIONS[format]}"

    def dated_manifest(self, day: date, run_id: str) -> str:
        return self._dated_stem(day, run_id) + MANIFEST_SUFFIX

    def _dated_stem(self, day: date, run_id: str) -> str:
        return f"{self.folder}/{day}/{self.folder.rpartition('/')[2]}-{safe_name(run_id)}"
