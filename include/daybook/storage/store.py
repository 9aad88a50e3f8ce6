"""The store that DAYBOOK_EXPORT_ROOT names."""

import re
from pathlib import Path

from daybook import settings
from daybook.errors import PermanentError
from daybook.storage.base import Entry, InvalidKeyError, Store
from daybook.storage.folder import FolderStore
from daybook.storage.s3.address import parse_address

__all__ = ["Entry", "FolderStore", "InvalidKeyError", "Store", "export_store"]


def export_store() -> Store:
    """On S3 this builds a client, which takes a tenth of a second: keep the store for as long as the work lasts."""
    root = settings.export_root()
    if root.lower().startswith(("s3://", "s3a://")):
        from daybook.storage.s3.bucket import Bucket
        from daybook.storage.s3.connection import connect
        from daybook.storage.s3.store import S3Store

        address = parse_address(root)
        return S3Store(Bucket(connect(settings.S3_CONN_ID), address.bucket), address.prefix)
    if re.match(r"[A-Za-z][A-Za-z0-9+]+:", root):  # or a mistyped s3:/bucket would become a local folder
        raise PermanentError("DAYBOOK_EXPORT_ROOT is an unknown kind of address. Use a folder or s3://bucket/prefix.")
    return FolderStore(Path(root))
