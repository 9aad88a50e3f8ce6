"""JDBC exports of a 12-column PostgreSQL table, beside the tutorial and dlt.

Each contender runs in a new process with its Python libraries already imported, and reads over loopback from a server
on the same cores. Daybook's time includes starting Java, logging in, the SHA-256, the manifests and syncing to disk.
Daybook and dlt each get the better of two runs, taken in turns, and dlt gets the fastest of its connectorx and pyarrow
backends. Its time is extract and normalise, which leaves the file in its working folder; its load step is left out.
The tutorial is timed on a tenth of the rows, with Java already started, and that time is multiplied by ten.

PostgreSQL is read through COPY. The row "any other driver" turns that off, to show the path that other databases take.
The 100 rows are timed from where a task begins, with only Airflow imported.
Ten million rows are the same table ten times over, and may take a tenth more memory than one million.
The million rows are checked against psycopg's COPY, value for value, in the CSV and the Parquet file.
"""

import csv
import json
import os
import shutil
import time
from datetime import date
from pathlib import Path

from bench.harness import limit, measure, ratio, versioned
from tests import servers

ROWS = 1_000_000
ROUNDS = 2
AIRFLOW_IMPORTS = ("airflow.sdk.execution_time.task_runner",)
OUR_IMPORTS = (*AIRFLOW_IMPORTS, "daybook.jobs.export", "daybook.jobs.export_jdbc")
DLT_IMPORTS = ("dlt", "dlt.sources.sql_database", "connectorx", "pyarrow.csv", "pyarrow.parquet", "pandas")
DLT_BACKENDS = {
    "connectorx": ("connectorx", {"return_type": "arrow"}),
    "connectorx arrow_stream": ("connectorx", {"return_type": "arrow_stream"}),
    "pyarrow": ("pyarrow", {}),
}


def ours(table, format, copy=True):
    from daybook.jobs.export import export_tables
    from daybook.jobs.run import Run
    from daybook.sources.jdbc import postgres

    if not copy:
        postgres.describe = lambda *_: None
    return export_tables(conn_id="bench", tables=[table], format=format, run=Run("bench", date(2026, 1, 1)))


def tutorial(rows, target):
    """JdbcHook to a data frame, then to CSV and to a dict for XCom. Returns its own time, without Java's start."""
    from airflow.providers.jdbc.hooks.jdbc import JdbcHook

    hook = JdbcHook("bench", driver_class="org.postgresql.Driver", driver_path=str(servers.jar("postgresql")))
    hook.get_df("SELECT 1")
    started = time.perf_counter()
    frame = hook.get_df(f"SELECT * FROM sales LIMIT {rows}")
    frame.to_csv(target, header=False, index=False, quoting=csv.QUOTE_ALL)
    frame.to_dict()
    assert len(frame) == rows
    return time.perf_counter() - started


def with_dlt(url, backend, format, folder):
    import dlt
    from dlt.sources.sql_database import sql_table

    os.environ.update(DATA_WRITER__DISABLE_COMPRESSION="true", DLT_DATA_DIR=str(folder), RUNTIME__LOG_LEVEL="ERROR")
    name, options = DLT_BACKENDS[backend]
    pipeline = dlt.pipeline("bench", destination=dlt.destinations.filesystem(str(folder / "out")), pipelines_dir=folder)
    table = sql_table(url, "sales", backend=name, backend_kwargs=options, chunk_size=100_000)
    pipeline.extract(table, loader_file_format=format)
    return pipeline.normalize().row_counts["sales"]


def race(database, scratch, format):
    """Daybook's best run, and dlt's with the name of its backend."""

    def dlt_run(backend):
        url = database.url.replace("postgresql:", "postgresql+psycopg2:") if backend == "pyarrow" else database.url
        run = measure(with_dlt, url, backend, format, scratch / "dlt", imports=DLT_IMPORTS)
        shutil.rmtree(scratch / "dlt")
        assert run.result == ROWS
        return run.seconds

    first = {backend: dlt_run(backend) for backend in DLT_BACKENDS}
    fastest = min(first, key=first.get)
    our_runs, dlt_seconds = [measure(ours, "sales", format, imports=OUR_IMPORTS)], [first[fastest]]
    for _ in range(ROUNDS - 1):
        dlt_seconds.append(dlt_run(fastest))
        our_runs.append(measure(ours, "sales", format, imports=OUR_IMPORTS))
    return min(our_runs, key=lambda run: run.seconds), min(dlt_seconds), f"{versioned('dlt')}, {fastest}"


def run(scratch: Path):
    # Not at the top: every contender imports this module, and must not carry these libraries.
    from tests.jdbc.sales import create_sales, differing_columns

    (scratch / "drivers").mkdir()
    (scratch / "drivers/postgresql.jar").symlink_to(servers.jar("postgresql"))
    with servers.Postgres() as server:
        database = server.new_database()
        create_sales(database, ROWS)
        database.execute("CREATE VIEW small AS SELECT * FROM sales LIMIT 100")
        database.execute(f"CREATE VIEW large AS {' UNION ALL '.join(['SELECT * FROM sales'] * 10)}")
        database.execute(
            "CREATE VIEW wide AS SELECT n, repeat(md5(n::text), 3200) AS body FROM generate_series(1, 5000) n"
        )
        os.environ.update(
            AIRFLOW_CONN_BENCH=json.dumps(database.jdbc),
            AIRFLOW__LOGGING__LOGGING_LEVEL="ERROR",
            DAYBOOK_DRIVERS=str(scratch / "drivers"),
            DAYBOOK_EXPORT_ROOT=str(scratch / "exports"),
        )
        tutorial_seconds = 10 * measure(tutorial, ROWS // 10, scratch / "tutorial.csv").result
        hook = f"JdbcHook {versioned('apache-airflow-providers-jdbc').split()[1]} and {versioned('pandas')}"

        peaks = {}
        for format, at_least in (("csv", 2), ("parquet", 1.5)):
            best, dlt_seconds, peer = race(database, scratch, format)
            case = f"JDBC, {ROWS:,} rows to {format}"
            if format == "csv":
                yield ratio(f"{case}, against the tutorial", best.seconds, tutorial_seconds, hook, 30)
            yield ratio(f"{case}, against dlt", best.seconds, dlt_seconds, peer, at_least)
            yield limit(f"{case}, peak memory", best.peak_mib, 450, "MiB")
            peaks[format] = best.peak_mib
            wrong = differing_columns(database, Path(best.result["locations"][0]))
            yield limit(f"{case}, differing from COPY", len(wrong), 0, "columns")

        other = measure(ours, "sales", "csv", False, imports=OUR_IMPORTS)
        case = f"JDBC as for any other driver, {ROWS:,} rows to csv"
        yield ratio(f"{case}, against the tutorial", other.seconds, tutorial_seconds, hook, 30)
        yield limit(f"{case}, peak memory", other.peak_mib, 450, "MiB")

        large = measure(ours, "large", "csv", imports=OUR_IMPORTS).peak_mib
        yield limit(f"JDBC, {10 * ROWS:,} rows to csv, peak memory", large, min(450, round(peaks["csv"] * 1.1)), "MiB")
        for copy, route in ((True, "JDBC"), (False, "JDBC as for any other driver")):
            wide = measure(ours, "wide", "parquet", copy, imports=OUR_IMPORTS).peak_mib
            yield limit(f"{route}, 5,000 rows of 100 kB to parquet, peak memory", wide, 450, "MiB")
        small = min(measure(ours, "small", "csv", imports=AIRFLOW_IMPORTS).seconds for _ in range(ROUNDS))
        yield limit("JDBC, 100 rows, with Daybook's imports and Java's start", small, 1.5, "s")
