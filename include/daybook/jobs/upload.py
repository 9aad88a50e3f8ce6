"""The upload_file_to_S3 job."""

import logging

from airflow.sdk.exceptions import AirflowSkipException

from daybook import settings
from daybook.errors import PermanentError
from daybook.jobs.summary import Summary
from daybook.sinks.uploads.selection import select
from daybook.sinks.uploads.sync import sync
from daybook.storage.s3.address import parse_address
from daybook.storage.s3.bucket import Bucket
from daybook.storage.s3.connection import connect

log = logging.getLogger(__name__)


def upload_files(
    *,
    conn_id: str | None = None,
    source: str | None = None,
    bucket: str | None = None,
    prefix: str | None = None,
    overwrite: bool = False,
) -> Summary:
    root = settings.upload_root()
    files = select(root, source or "")
    if not files:
        raise AirflowSkipException(f"Nothing to send: the upload folder {root} is empty.")

    connection = connect((conn_id or "").strip() or settings.S3_CONN_ID)
    bucket = (bucket or "").strip() or settings.text("DAYBOOK_S3_BUCKET") or connection.default_bucket
    if not bucket:
        raise PermanentError("No bucket is named. Fill in bucket, or set DAYBOOK_S3_BUCKET.")
    address = parse_address(bucket, prefix or "")

    log.info("Comparing %d files (%.1f MB) with %s", len(files), sum(file.size for file in files) / 1e6, address)
    tally = sync(Bucket(connection, address.bucket), address.prefix, files, overwrite=overwrite)
    sent = f"{tally.sent:,} {'file' if tally.sent == 1 else 'files'} ({tally.bytes_sent:,} bytes)"
    headline = f"Sent {sent} to {address}; {tally.unchanged:,} unchanged."
    log.info("%s", headline)
    return Summary(
        count=tally.total,
        unit="files",
        headline=headline,
        locations=[str(address)],
        generated=settings.is_demo(),
        details={
            "sent": tally.sent,
            "unchanged": tally.unchanged,
            "bytes_sent": tally.bytes_sent,
            "bytes_unchanged": tally.bytes_unchanged,
        },
    )
