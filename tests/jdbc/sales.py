"""A table with the common kinds of column, and a comparison of its export with PostgreSQL's own COPY."""

import io

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

SALES = """
CREATE TABLE sales AS SELECT
    n::bigint * 7919 AS id,
    CASE WHEN n % 11 > 0 THEN n % 1000 END AS quantity,
    ((n::bigint * 104729 % 2000000 - 200000) / 100.0)::numeric(18, 2) AS amount,
    sqrt(n)::float8 AS ratio,
    'SKU-' || left(md5(n::text), 10) AS sku,
    (ARRAY['Zoë Müller', '山田 太郎', 'O''Brien, Pat', 'Ana 😀'])[1 + n % 4] || ' ' || n % 977 AS buyer,
    CASE WHEN n % 500 = 0 THEN '=1+1 ' ELSE '' END || 'Lamp, 12" ' || left(md5((-n)::text), 14) AS title,
    CASE WHEN n % 7 = 0 THEN NULL WHEN n % 7 = 1 THEN '' ELSE E'Leave at door.\\nRing ' || n % 89 END AS note,
    n % 3 = 0 AS paid,
    date '2020-01-01' + n % 2000 AS day,
    timestamp '2020-01-01' + n * interval '61.000137 seconds' AS created,
    CASE WHEN n % 13 > 0 THEN timestamptz '2020-01-01 00:00Z' + n * interval '59.25 seconds' END AS shipped
FROM generate_series(1, {rows}) AS n
"""
TYPES = {
    "id": pa.int64(),
    "quantity": pa.int64(),
    "amount": pa.decimal128(18, 2),
    "ratio": pa.float64(),
    **dict.fromkeys(["sku", "buyer", "title", "note"], pa.string()),
    "paid": pa.bool_(),
    "day": pa.date32(),
    "created": pa.timestamp("us"),
    "shipped": pa.timestamp("us", "UTC"),
}


def create_sales(database, rows):
    database.execute(SALES.format(rows=rows))
    database.execute("VACUUM ANALYZE sales")


def read_csv(source):
    return pyarrow.csv.read_csv(
        source,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=TYPES,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
            true_values=["t", "true"],
            false_values=["f", "false"],
        ),
    )


def differing_columns(database, file):
    """`file` is Parquet or the default CSV, in which the titles that begin with = must have their guard."""
    copied = io.BytesIO()
    with (
        psycopg.connect(database.url) as connection,
        connection.cursor().copy("COPY sales TO STDOUT CSV HEADER") as rows,
    ):
        copied.writelines(rows)
    expected = read_csv(pa.py_buffer(copied.getbuffer())).sort_by("id")
    if file.suffix == ".csv":
        expected = expected.set_column(6, "title", pc.replace_substring_regex(expected["title"], "^=", "'="))
    exported = (read_csv(file) if file.suffix == ".csv" else pq.read_table(file)).sort_by("id")
    return [name for name in TYPES if not exported[name].equals(expected[name])]
