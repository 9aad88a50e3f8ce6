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
class Files:
    """The keys of an export file and its manifest."""

    stem: str

    @property
    def manifest(self) -> str:
        return self.stem + MANIFEST_SUFFIX

    def data(self, format: Format) -> str:
        return f"{self.stem}.{EXTENSIONS[format]}"

    def in_any_format(self) -> set[str]:
        return {self.data(format) for format in EXTENSIONS}


@dataclass(frozen=True)
class Layout:
    folder: str

    @classmethod
    def of(cls, conn_id: str, table: str) -> "Layout":
        return cls(f"{safe_name(conn_id)}/{safe_name(table)}")

    @property
    def latest(self) -> Files:
        return Files(f"{self.folder}/latest")

    @property
    def merge_base(self) -> str:
        """The rows of `latest` with their types. CSV cannot be read back exactly, so merges start from this."""
        return f"{self.folder}/.merge-base"

    def dated(self, day: date, run_id: str, variant: str | None = None) -> Files:
        name = "-".join([self.folder.rpartition("/")[2], *map(safe_name, filter(None, (run_id, variant)))])
        return Files(f"{self.folder}/{day}/{name}")
