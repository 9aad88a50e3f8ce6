"""Prunes dated exports. A file goes only if a manifest beside it proves that Daybook wrote it."""

import logging
import math
from contextlib import suppress
from datetime import UTC, date, datetime

from daybook import settings
from daybook.errors import DaybookError
from daybook.sinks.exports import manifest as manifests
from daybook.sinks.exports.layout import MANIFEST_SUFFIX, Layout
from daybook.storage.store import Store

log = logging.getLogger(__name__)


def oldest_day_to_keep() -> date | None:
    """None when retention is off."""
    days = math.ceil(settings.number("DAYBOOK_RETENTION_DAYS", 0))
    return date.fromordinal(max(datetime.now(UTC).toordinal() - days, 1)) if days else None


def prune(store: Store, layout: Layout, before: date) -> None:
    try:
        for name in store.folders(layout.folder):
            with suppress(ValueError):  # not a day's folder
                if date.fromisoformat(name) < before:
                    _prune_day(store, layout, f"{layout.folder}/{name}")
    except DaybookError as error:
        # The export itself is complete, and the next one tries again.
        log.warning("Old exports were not pruned: %s", error)


def _prune_day(store: Store, layout: Layout, folder: str) -> None:
    sizes = {entry.key: entry.size for entry in store.list(folder)}
    for key in sizes:
        try:
            manifest = manifests.load(store, key) if key.endswith(MANIFEST_SUFFIX) else None
        except manifests.UnreadableManifestError:
            continue
        if not manifest or key != (files := layout.dated(manifest.day, manifest.run_id, manifest.variant)).manifest:
            continue
        file = files.data(manifest.format)
        if sizes.get(file, manifest.bytes) == manifest.bytes:  # otherwise somebody saved their own work over it
            store.delete(file)
            store.delete(key)
            log.info("Pruned %s", store.location(file))
