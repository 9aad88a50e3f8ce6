"""The store that DAYBOOK_EXPORT_ROOT names."""

from pathlib import Path

from daybook import settings
from daybook.errors import PermanentError
from daybook.storage.base import Entry, InvalidKeyError, Store
from daybook.storage.folder import FolderStore

__all__ = ["Entry", "FolderStore", "InvalidKeyError", "Store", "export_store"]


def export_store() -> Store:
    root = settings.export_root()
    if "://" in root:
        raise PermanentError(
            "DAYBOOK_EXPORT_ROOT is an address of an unknown kind. Use a folder or s3://bucket/prefix."
        )
    return FolderStore(Path(root))
