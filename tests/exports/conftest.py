from datetime import date

import pyarrow as pa
import pytest

from daybook.sinks.exports.table import ExportTable
from daybook.storage.store import export_store

DAY = date(2026, 3, 1)


def write(store, rows, run_id="r1", *, mode="replace", format="csv", header=True, name="t", day=DAY, **options):
    """`rows` is a reader, a table or a dict of columns. A draft's key is the first column."""
    reader = rows if isinstance(rows, pa.RecordBatchReader) else pa.table(rows).to_reader(max_chunksize=2)
    table = ExportTable(store, options.pop("conn_id", "c"), name, format=format, header=header)
    if mode == "replace" and options.keys() <= {"variant"}:
        return table.replace(reader, run_id=run_id, day=day, **options)
    key = options.pop("key", reader.schema.names[:1])
    with table.draft(reader.schema, run_id=run_id, day=day, mode=mode, key=key) as draft:
        for batch in reader:
            draft.add(batch)
        return draft.commit(**options)


def keys(store):
    return {entry.key for entry in store.list()}


@pytest.fixture
def store(export_root):
    return export_store()


@pytest.fixture(params=["folder", "s3"])
def any_store(request, export_root, monkeypatch):
    if request.param == "s3":
        monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", f"s3://{request.getfixturevalue('bucket')}/exports")
    return export_store()
