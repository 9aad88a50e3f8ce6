"""What every store promises, in a folder, on SeaweedFS and on the demo's server."""

import io
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daybook.storage.s3.content import PART_SIZE
from daybook.storage.store import InvalidKeyError, export_store

LARGE = random.Random(1).randbytes(PART_SIZE + 1000)


@pytest.fixture(params=["export_root", "bucket", "moto_bucket"])
def store(request, monkeypatch):
    place = request.getfixturevalue(request.param)
    if request.param != "export_root":
        monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", f"s3://{place}/my exports/")
    return export_store()


def test_files_are_written_listed_copied_and_deleted(store):
    odd = "shop/Résumé 100% + #1 ~[a]&b=c?.csv"
    store.check()
    assert (list(store.list("")), store.folders(""), store.read_bytes(odd)) == ([], [], None)
    for key, data in {odd: b"odd", "shop/a/b": b"", "shop/a.csv": b"1", "shop2/c": b"22"}.items():
        store.write_bytes(key, data)
    store.copy(odd, "shop/a.csv")
    assert [entry[:2] for entry in store.list("shop")] == [(odd, 3), ("shop/a.csv", 3), ("shop/a/b", 0)]
    assert all(abs(entry.modified - datetime.now(UTC)) < timedelta(hours=1) for entry in store.list(""))
    assert (store.folders(""), store.folders("shop/")) == (["shop", "shop2"], ["a"])
    assert store.location(odd).endswith(f"exports/{odd}")
    store.write_bytes(odd, b"new")
    store.delete(odd)
    store.delete(odd)
    assert [store.read_bytes(key) for key in (odd, "shop/a.csv", "shop/a/b", "shop")] == [None, b"odd", b"", None]
    for attempt in (lambda: store.open(odd), lambda: store.copy(odd, "x")):
        with pytest.raises(FileNotFoundError):
            attempt()


def test_a_large_file_streams_in_and_can_be_read_from_anywhere(store):
    with store.write("t/large") as file:
        file.write(LARGE[:10])
        file.write(pa.py_buffer(LARGE[10:]))
        assert file.tell() == len(LARGE)
        assert store.read_bytes("t/large") is None
    store.copy("t/large", "t/latest")
    store.delete("t/large")
    with store.open("t/latest") as file:
        assert file.read(5) == LARGE[:5]
        assert file.seek(-7, io.SEEK_END) == len(LARGE) - 7
        assert (file.read(100), file.read(1)) == (LARGE[-7:], b"")
        file.seek(3)
        assert file.read() == LARGE[3:]


@pytest.mark.parametrize("size", [3, len(LARGE)])
def test_a_failed_write_keeps_the_old_file_and_the_callers_error(store, size):
    def fail():
        with store.write("t/latest") as file:
            file.write(LARGE[:size])
            file.close()
            raise ConnectionResetError

    store.write_bytes("t/latest", b"old")
    with pytest.raises(ConnectionResetError):
        fail()
    assert [entry[:2] for entry in store.list("")] == [("t/latest", 3)]
    assert store.read_bytes("t/latest") == b"old"


def test_parquet_round_trip(store):
    table = pa.table({"n": range(200_000)})
    with store.write("t.parquet") as file:
        pq.write_table(table, file, row_group_size=50_000)
    with store.open("t.parquet") as file:
        assert pq.ParquetFile(file).read() == table


def test_keys_cannot_leave_the_root(store):
    uses = (store.read_bytes, store.delete, store.location, store.folders, lambda key: store.write_bytes(key, b""))
    for key in ("../x", "a/../../x", "/etc/x", "a//b", "./a", "a\0b", ".daybook/locks/x"):
        for use in uses:
            with pytest.raises(InvalidKeyError):
                use(key)


@pytest.mark.parametrize("store", ["export_root", "bucket"], indirect=True)
def test_a_lock_loses_no_update(store):
    def count(own):
        for _ in range(4):
            with own.lock("shop/orders"):
                seen = int(own.read_bytes("count") or 0)
                time.sleep(0.005)
                own.write_bytes("count", str(seen + 1).encode())

    with store.lock("shop orders"), ThreadPoolExecutor(4) as pool:
        list(pool.map(count, [store, store, export_store(), export_store()]))
    assert store.read_bytes("count") == b"16"
