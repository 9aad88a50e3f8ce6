"""
### Files to S3

Sends files from the upload folder (`include/uploads/`) to a bucket and verifies each one. Unchanged files are
skipped, and nothing is ever deleted.

- **Set up:** the `s3_storage` connection, and a bucket in the form or in `DAYBOOK_S3_BUCKET`.
"""

from typing import Any

from airflow.sdk import Asset, dag, task

from daybook.dagkit import forms
from daybook.dagkit.defaults import dag_defaults


@dag(
    schedule="@daily",
    tags=["daybook", "s3"],
    doc_md=__doc__,
    params={
        "conn_id": forms.text("Connection", "An Amazon Web Services connection. Empty: `s3_storage`."),
        "source": forms.text("Source", "A file, folder or pattern (`**/*.pdf`) in the upload folder. Empty: all."),
        "bucket": forms.text("Bucket", "A name, or `s3://name/prefix/`. Empty: `DAYBOOK_S3_BUCKET`."),
        "prefix": forms.text("Prefix", "The folder in the bucket to upload into."),
        "overwrite": forms.switch("Overwrite", "Also replace objects that Daybook did not write.", default=False),
    },
    **dag_defaults(),
)
def upload_file_to_S3() -> None:
    @task(outlets=[Asset("s3_uploads")])
    def upload(params: Any = None) -> Any:
        from daybook.jobs.upload import upload_files

        return upload_files(**params)

    upload()


upload_file_to_S3()
