import hashlib
import json
import logging
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from daybook.errors import DaybookError, PermanentError
from daybook.sinks.exports import table
from tests.exports.conftest import keys, write
from tests.exports.files import csv_rows, manifest_of

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\tx", "\rx", "  =1", "\n=1", "\u00a0=1", "＝1", "-", "+4420"]
HARMLESS = ["-5", "-0.50", "-1e-07", "-Infinity", "-$1,234.50", "a=b", "'quoted", " spaced", "€5", "", None]


def test_layout_and_manifest(any_store):
    window = (date(2026, 2, 1), None)
    write(any_store, {"id": [1, -2], "name": ["=Zoë", None]}, window=window, state={"mark": 1})

    stems = ["c/t/2026-03-01/t-r1", "c/t/latest"]
    assert keys(any_store) - {"c/t/.merge-base"} == {
        stem + suffix for stem in stems for suffix in (".csv", ".manifest.json")
    }
    for stem in stems:
        data, manifest = any_store.read_bytes(f"{stem}.csv"), json.loads(any_store.read_bytes(f"{stem}.manifest.json"))
        assert data.decode() == '\ufeff"id","name"\n1,"\'=Zoë"\n-2,\n'
        expected = {
            "version": 1,
            "run_id": "r1",
            "file": f"{stem}.csv",
            "rows": 2,
            "guarded_cells": 1,
            "bytes": len(data),
            "sha256": hashlib.sha256(data).hexdigest(),
            "columns": [{"name": "id", "type": "int64"}, {"name": "name", "type": "string"}],
            "window": {"start": "2026-02-01", "end": None},
        }
        assert {name: manifest[name] for name in expected} == expected


def test_only_the_default_csv_guards_formulas(store, export_root):
    cells = [cell for pair in zip(FORMULAS, [*HARMLESS, "z"], strict=True) for cell in pair]
    latest = export_root / "c/t/latest.csv"

    assert write(store, {"=name": cells}).guarded_cells == len(FORMULAS) + 1
    assert csv_rows(latest) == [["'=name"], *([f"'{cell}" if cell in FORMULAS else cell] for cell in cells)]

    assert write(store, {"=name": cells}, format="csv-exact").guarded_cells == 0
    assert latest.read_bytes().startswith(b'"=name"\n')
    assert csv_rows(latest)[1:] == [[cell] for cell in cells]

    write(store, {"=name": cells}, format="parquet")
    assert pq.read_table(latest.with_suffix(".parquet")).to_pydict() == {"=name": cells}


def test_no_header(store):
    assert store.read_bytes(write(store, {"a": ["x"]}, header=False, format="csv-exact").file) == b'"x"\n'


def test_bytes_in_sliced_batches(store, export_root):
    write(store, {"b": [b"\x00", None, b"", b"\xff\x80", None]})
    assert csv_rows(export_root / "c/t/latest.csv")[1:] == [["\\x00"], [None], ["\\x"], ["\\xff80"], [None]]


def test_a_retry_makes_no_second_copy_and_no_other_format_stays(any_store):
    for format in ("csv", "csv", "parquet"):
        write(any_store, {"a": [1]}, format=format)
    assert {key for key in keys(any_store) if "manifest" not in key} == {
        "c/t/2026-03-01/t-r1.parquet",
        "c/t/latest.parquet",
    }


@pytest.mark.parametrize("format", ["csv", "parquet"])
@pytest.mark.parametrize("mode", ["replace", "merge"])
def test_a_failed_read_changes_nothing(mode, format, store):
    def batches():
        yield pa.record_batch({"id": [2]})
        raise DaybookError("The source went away.")

    write(store, {"id": [1]}, mode=mode, format=format)
    before = {key: store.read_bytes(key) for key in keys(store)}
    with pytest.raises(DaybookError, match="went away"):
        write(
            store, pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()), mode=mode, format=format
        )
    assert {key: store.read_bytes(key) for key in keys(store)} == before


def test_a_partial_run_leaves_latest_alone(store, export_root):
    write(store, {"a": [1, 2]})
    assert write(store, {"a": [1]}, "r2", mode="partial", format="parquet").rows == 1
    assert len(csv_rows(export_root / "c/t/latest.csv")) == 3


def test_any_name_gets_a_safe_folder_of_its_own(store):
    names = ["a b", "a_b", "a/b", "a\\b", "..", ".", "", ".hidden", "a\0", "订单", "长" * 300, "长" * 301]
    files = [write(store, {"a": [1]}, "manual__2026-03-01T10:00:00+00:00" * 9, name=name).file for name in names]
    assert len({file.split("/")[1] for file in files}) == len(names)
    assert all(file.count("/") == 3 and not set(file) & set(" :\\+") and "/." not in file for file in files)


def test_a_manifest_from_a_later_daybook_is_not_overwritten(store, export_root):
    write(store, {"a": [1]})
    store.write_bytes("c/t/latest.manifest.json", b'{"version": 2}')
    with pytest.raises(PermanentError, match=r"format version 2.*Upgrade"):
        write(store, {"a": [2]}, "r2")
    assert manifest_of(export_root / "c/t/latest.csv") == {"version": 2}


def test_progress_is_logged(store, monkeypatch, caplog):
    monkeypatch.setattr(table, "PROGRESS_SECONDS", 0)
    caplog.set_level(logging.INFO)
    write(store, {"a": [1, 2, 3]})
    assert "t: 2 rows so far, " in caplog.text
