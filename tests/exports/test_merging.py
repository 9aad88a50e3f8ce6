import hashlib
import itertools
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from decimal import Decimal
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daybook.errors import DaybookError, PermanentError
from daybook.sinks.exports.table import ExportTable
from daybook.storage.store import FolderStore
from tests.exports.conftest import DAY, keys, write
from tests.exports.files import csv_rows, manifest_of

IDS = pa.schema({"id": pa.int64()})
LINES = pa.schema({"order": pa.string(), "line": pa.string(), "note": pa.string()})


def merge(store, rows, run_id, **options):
    return write(store, rows, run_id, mode="merge", **options)


def draft(store, run_id, schema=IDS):
    return ExportTable(store, "c", "t").draft(schema, run_id=run_id, day=DAY, mode="merge", key=["id"])


def starting_state(store, run_id="next", schema=IDS):
    with draft(store, run_id, schema) as opened:
        return opened.state


def latest(store):
    return csv_rows(store.read_bytes("c/t/latest.csv"))


def test_merges_are_exact_across_changes_of_format_and_header(any_store):
    first = {"id": [1, 2, 3], "text": ["=1", "'=1", ""], "amount": [Decimal("0.10"), None, Decimal("-9.99")]}
    schema = pa.table(first).schema
    merge(any_store, first, "r1", header=False)
    second = pa.table({"id": [4, 3, 4], "text": ["old", None, "new"], "amount": [None] * 3}, schema)
    assert merge(any_store, second, "r2").rows == 2
    assert latest(any_store)[1:] == [["1", "'=1", "0.10"], ["2", "'=1", None], ["3", None, None], ["4", "new", None]]

    merge(any_store, schema.empty_table(), "r3", format="parquet")
    assert pq.read_table(any_store.open("c/t/latest.parquet"))["text"].to_pylist() == ["=1", "'=1", None, "new"]
    assert "c/t/latest.csv" not in keys(any_store)


PARENTS = st.sampled_from(["a", "ab", "a\0", "=a", ""])
PAGES = st.dictionaries(
    PARENTS, st.lists(st.tuples(st.sampled_from(["b", "", "\0b"]), st.none() | PARENTS), max_size=3)
)


@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(runs=st.lists(st.lists(PAGES, max_size=3), min_size=1, max_size=3))
def test_a_child_table_holds_the_last_reading_of_each_parent(runs, tmp_path_factory):
    root = tmp_path_factory.mktemp("exports")
    table, truth = ExportTable(FolderStore(root), "c", "t", format="csv-exact"), {}
    for number, pages in enumerate(runs):
        options = {"mode": "merge", "key": ["order", "line"], "parent_key": ["order"]}
        with table.draft(LINES, run_id=f"r{number}", day=DAY, **options) as opened:
            for page in pages:
                rows = [{"order": order, "line": line, "note": note} for order in page for line, note in page[order]]
                opened.add(pa.RecordBatch.from_pylist(rows, LINES), pa.record_batch({"order": list(page)}))
                truth |= {order: dict(lines) for order, lines in page.items()}
            opened.commit()
        expected = [[order, line, note] for order in truth for line, note in truth[order].items()]
        assert sorted(csv_rows(root / "c/t/latest.csv")[1:]) == sorted(expected)
        assert manifest_of(root / "c/t/latest.csv")["rows"] == len(expected)


def test_personal_data_on_then_off(store):
    with_names = pa.table({"id": [2], "name": ["Secret Name"]})
    merge(store, {"id": [1]}, "r1", state={"mark": 1})
    assert starting_state(store, schema=with_names.schema) is None  # old rows lack the column: read them again

    merge(store, with_names, "r2", state={"mark": 2})
    assert latest(store) == [["id", "name"], ["1", None], ["2", "Secret Name"]]
    assert starting_state(store) == {"mark": 2}

    merge(store, {"id": [3]}, "r3")
    assert latest(store) == [["id"], ["1"], ["2"], ["3"]]
    assert pq.read_schema(store.open("c/t/.merge-base")).names == ["id"]
    assert (starting_state(store), starting_state(store, schema=with_names.schema)) == ({"mark": 2}, None)


def test_a_column_may_change_type_only_without_loss(store):
    merge(store, {"id": [1], "code": [7]}, "r1")
    merge(store, {"id": [2], "code": ["007"]}, "r2")
    with pytest.raises(PermanentError, match="do not fit the column code"):
        merge(store, {"id": [3], "code": [8]}, "r3")
    assert latest(store)[1:] == [["1", "7"], ["2", "007"]]


def test_a_row_without_its_key_is_refused(store):
    with pytest.raises(DaybookError, match="without its id"):
        merge(store, {"id": [1, None]}, "r1")


def test_a_retry_starts_where_its_first_attempt_did(store):
    merge(store, {"id": [1]}, "r1", state={"mark": 1})
    for _ in range(2):
        merge(store, {"id": [2]}, "r2", state={"mark": 2})
        assert (starting_state(store, "r2"), starting_state(store, "r3")) == ({"mark": 1}, {"mark": 2})


@pytest.mark.parametrize("lost", ["latest.csv", "latest.manifest.json"])
def test_the_state_goes_with_the_files_but_no_row_does(lost, store):
    merge(store, {"id": [1]}, "r1", state={"mark": 1})
    assert starting_state(store) == {"mark": 1}
    store.delete(f"c/t/{lost}")
    assert starting_state(store) is None
    merge(store, {"id": [2]}, "r2")
    assert latest(store)[1:] == [["1"], ["2"]]


def test_latest_never_shrinks_for_want_of_its_base(store):
    merge(store, {"id": [1]}, "r1")
    store.write_bytes("c/t/.merge-base", store.read_bytes("c/t/.merge-base")[:-9])
    with pytest.raises(PermanentError, match="is damaged"):
        merge(store, {"id": [2]}, "r2")
    store.delete("c/t/.merge-base")
    with pytest.raises(PermanentError, match=r"is missing.*move latest\.csv away"):
        merge(store, {"id": [2]}, "r2")
    assert latest(store)[1:] == [["1"]]


def test_a_replace_with_a_key_drops_earlier_rows_for_good(store):
    merge(store, {"id": [1]}, "r1")
    write(store, {"id": [2, 2]}, "r2", key=["id"])
    merge(store, {"id": [3]}, "r3")
    assert latest(store)[1:] == [["2"], ["3"]]


class Killed(BaseException):
    pass


class DyingStore(FolderStore):
    """Dies in place of its n-th change. Each change is atomic, so these are all the states a kill can leave."""

    def __init__(self, root, changes):
        super().__init__(root)
        self.changes = changes

    def _step(self, change, *arguments):
        self.changes -= 1
        if self.changes < 0:
            raise Killed
        return change(*arguments)

    def write(self, key):
        return self._step(super().write, key)

    def copy(self, src, dst):
        return self._step(super().copy, src, dst)

    def delete(self, key):
        return self._step(super().delete, key)


@pytest.mark.parametrize("next_run", ["r2", "r3"], ids=["retry", "next day"])
@pytest.mark.parametrize("earlier_format", [None, "csv", "parquet"])
def test_death_at_every_step_is_mended_by_the_next_run(earlier_format, next_run, tmp_path):
    source = [(1, "a"), (2, "b"), (1, "changed"), (3, "c")]

    def catch_up(store, run_id, upto, format="csv"):
        schema = pa.schema({"id": pa.int64(), "v": pa.string()})
        table = ExportTable(store, "c", "t", format=format)
        with table.draft(schema, run_id=run_id, day=DAY, mode="merge", key=["id"]) as opened:
            rows = source[(opened.state or {"read": 0})["read"] : upto]
            opened.add(pa.RecordBatch.from_pylist([{"id": id, "v": v} for id, v in rows], schema))
            opened.commit(state={"read": upto})

    truth = [["1", "changed"], ["2", "b"], ["3", "c"]]
    for step in itertools.count():
        store = FolderStore(tmp_path / str(step))
        if earlier_format:
            catch_up(store, "r1", 2, earlier_format)
        try:
            catch_up(DyingStore(store.root, step), "r2", 4)
            break
        except Killed:
            pass
        if "c/t/latest.csv" in keys(store):
            assert sorted(latest(store)[1:]) in (truth, [["1", "a"], ["2", "b"]])
        catch_up(store, next_run, 4)
        assert sorted(latest(store)[1:]) == truth
        assert "c/t/latest.parquet" not in keys(store)
        file = store.root / "c/t/latest.csv"
        assert manifest_of(file)["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert step >= 6


def test_a_death_while_dropping_a_column_leaves_no_state_that_vouches_for_it(tmp_path):
    wide = pa.table({"id": [1], "name": ["n"]})
    for step in range(9):
        store = FolderStore(tmp_path / str(step))
        merge(store, wide, "r1", state={"mark": 1})
        with suppress(Killed):
            merge(DyingStore(store.root, step), {"id": [2]}, "r2")
        has_names = "name" in pq.read_schema(store.open("c/t/.merge-base")).names
        assert has_names or starting_state(store, schema=wide.schema) is None


def test_a_real_kill_frees_the_table_and_leaves_no_scratch_file(store, tmp_path):
    merge(store, {"id": [1]}, "r1")
    script = (
        "import os, pyarrow as pa; from datetime import date\n"
        "from daybook.sinks.exports.table import ExportTable; from daybook.storage.store import export_store\n"
        "rows = pa.record_batch({'id': range(2, 200000)}); table = ExportTable(export_store(), 'c', 't')\n"
        "with table.draft(rows.schema, run_id='r2', day=date.today(), mode='merge', key=['id']) as draft:\n"
        "    draft.add(rows); os.kill(os.getpid(), 9)"
    )
    (tmp_path / "scratch").mkdir()
    killed = subprocess.run([sys.executable, "-c", script], env={**os.environ, "TMPDIR": str(tmp_path / "scratch")})
    assert killed.returncode == -signal.SIGKILL
    assert not list((tmp_path / "scratch").iterdir())
    merge(store, {"id": [2]}, "r2")
    assert latest(store)[1:] == [["1"], ["2"]]


def test_runs_at_once_take_turns(any_store):
    together = threading.Barrier(3)

    def count_up(run_id):
        together.wait()
        with draft(any_store, run_id) as opened:
            count = (opened.state or {"count": 0})["count"] + 1
            opened.add(pa.record_batch({"id": [count]}))
            opened.commit(state={"count": count})

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(count_up, "abc"))
    assert latest(any_store)[1:] == [["1"], ["2"], ["3"]]


def test_a_merge_holds_neither_the_table_nor_the_run_in_memory(store):
    def rows(first):
        for start in range(first, first + 10_000, 100):
            peaks.append(pa.total_allocated_bytes())
            yield pa.record_batch({"id": range(start, start + 100), "text": [f"{start:10000}"] * 100})

    class Watched(FolderStore):
        @contextmanager
        def write(self, key):
            with super().write(key) as file:
                yield SimpleNamespace(write=lambda data: (peaks.append(pa.total_allocated_bytes()), file.write(data)))

    peaks, before = [], pa.total_allocated_bytes()
    for first in (0, 9000):  # 100 MB each
        reader = pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64(), "text": pa.string()}), rows(first))
        merge(Watched(store.root), reader, f"r{first}", format="parquet")
    assert manifest_of(store.root / "c/t/latest.parquet")["rows"] == 19_000
    assert max(peaks) - before < 50 << 20
