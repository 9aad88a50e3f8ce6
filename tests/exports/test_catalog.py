import io
import os
import shutil
from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from daybook.errors import DaybookError
from daybook.sinks.exports import catalog
from daybook.storage.store import FolderStore
from tests.exports.conftest import DAY, write


class CountingStore(FolderStore):
    bytes_read = opened = 0

    def open(self, key):
        store = self

        class Counting(io.FileIO):
            def read(self, size=-1):
                data = super().read(size)
                store.bytes_read += len(data)
                return data

        self.opened += 1
        return Counting(self.location(key))

    def list(self, prefix=""):
        raise AssertionError("a listing grows with every dated file")


@pytest.mark.parametrize(("format", "header"), [("csv", True), ("csv-exact", False), ("parquet", True)])
def test_list_and_preview(format, header, any_store):
    rows = {"text": ['é\n"', "x" * 200_000, "c"], "amount": [Decimal("1.50")] * 3, "raw": [b"\xff"] * 3}
    write(any_store, rows, name="Order lines", format=format, header=header)
    write(any_store, {"id": [1]}, name="only dated", mode="partial")

    [manifest] = catalog.latest_exports(any_store).exports
    assert (manifest.conn_id, manifest.table, manifest.rows) == ("c", "Order lines", 3)
    assert catalog.find_export(any_store, "c", "Order lines") == manifest
    assert catalog.find_export(any_store, "..", "../c") is None
    assert catalog.preview(any_store, manifest, rows=2) == catalog.Preview(
        ["text", "amount", "raw"], [['é\n"', "1.50", "\\xff"], ["x" * 500 + "…", "1.50", "\\xff"]]
    )


def test_the_listing_reads_one_file_for_each_table(store):
    for days in range(5):
        write(store, {"a": [1]}, f"r{days}", day=DAY + timedelta(days))
    counting = CountingStore(store.root)
    assert [manifest.run_id for manifest in catalog.latest_exports(counting).exports] == ["r4"]
    assert counting.opened == 1


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_preview_reads_only_the_start(format, store):
    texts = [os.urandom(50).hex() for _ in range(100_000)]
    write(store, pa.table({"a": texts}).to_reader(), format=format)
    counting = CountingStore(store.root)
    assert catalog.preview(counting, catalog.find_export(store, "c", "t")).rows == [[text] for text in texts[:20]]
    assert 0 < counting.bytes_read < 2 << 20


def test_one_damaged_table_hides_no_other(store):
    for name in "abc":
        write(store, {"x": [1]}, name=name, format="parquet")
    store.write_bytes("c/a/latest.manifest.json", b"<html>")
    store.write_bytes("c/b/latest.parquet", b"<html>")
    shutil.copytree(store.root / "c/c", store.root / "c/c copy")

    found = catalog.latest_exports(store)
    assert [manifest.table for manifest in found.exports] == ["b", "c"]
    assert ["a/latest.manifest.json is damaged" in problem for problem in found.problems] == [True]
    with pytest.raises(DaybookError, match="missing or damaged"):
        catalog.preview(store, found.exports[0])
