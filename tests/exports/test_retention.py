from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from daybook.errors import DaybookError, PermanentError
from tests.exports.conftest import keys, write


def days_ago(days):
    return datetime.now(UTC).date() - timedelta(days)


def test_it_is_off_by_default(store):
    old = write(store, {"id": [1]}, day=days_ago(4000))
    write(store, {"id": [1]}, "r2", day=days_ago(0))
    assert old.file in keys(store)


def test_only_daybooks_own_old_dated_files_go(any_store, monkeypatch):
    def export(run_id, days, **options):
        return write(any_store, {"id": [days]}, run_id, day=days_ago(days), mode="merge", **options).file

    of_a_query = write(any_store, {"id": [1]}, "b", day=days_ago(12), variant="v").file
    any_store.delete("c/t/latest.csv")  # or the merges would refuse to shrink it
    doomed = [export("a:b", 40, format="parquet"), of_a_query]
    edited = export("edited", 40)
    export("recent", 9)
    export("other table", 40, name="u")
    folder = edited.rpartition("/")[0]
    for key, data in {
        edited: b"a spreadsheet saved over the export",
        f"{folder}/t-mine.csv": b"mine",
        f"{folder}/t-mine.manifest.json": b"{}",
        f"{folder}/copy.manifest.json": any_store.read_bytes(doomed[1].replace(".csv", ".manifest.json")),
        "c/t/notes/t-a.csv": b"mine",
    }.items():
        any_store.write_bytes(key, data)
    before = keys(any_store)

    monkeypatch.setenv("DAYBOOK_RETENTION_DAYS", " 10 ")
    export("today", 0)
    assert before - keys(any_store) == {*doomed, *(f"{file.rpartition('.')[0]}.manifest.json" for file in doomed)}


def test_a_late_run_keeps_its_own_file(store, monkeypatch):
    monkeypatch.setenv("DAYBOOK_RETENTION_DAYS", "1")
    assert write(store, {"id": [1]}, day=days_ago(30)).file in keys(store)


def test_a_failed_run_prunes_nothing(store, monkeypatch):
    def batches():
        raise DaybookError("The source went away.")
        yield

    old = write(store, {"id": [1]}, day=days_ago(30))
    monkeypatch.setenv("DAYBOOK_RETENTION_DAYS", "1")
    with pytest.raises(DaybookError):
        write(store, pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()), day=days_ago(0))
    monkeypatch.setenv("DAYBOOK_RETENTION_DAYS", "a week")
    with pytest.raises(PermanentError, match="DAYBOOK_RETENTION_DAYS is 'a week'"):
        write(store, {"id": [1]}, "r2", day=days_ago(0))
    assert old.file in keys(store)
