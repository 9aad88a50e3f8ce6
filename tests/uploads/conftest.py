import pytest

from daybook.jobs.upload import upload_files
from tests.storage.conftest import moto, moto_bucket, proxy, reconnect  # noqa: F401


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("DAYBOOK_UPLOAD_ROOT", str(tmp_path / "uploads"))
    (tmp_path / "uploads").mkdir()
    return tmp_path / "uploads"


@pytest.fixture
def write(root):
    def write_files(files):
        for name, data in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        return files

    return write_files


@pytest.fixture
def upload(root, bucket):
    """Run the job, and return how many files were (sent, unchanged)."""

    def run(**params):
        details = upload_files(**{"bucket": bucket, **params})["details"]
        return details["sent"], details["unchanged"]

    return run


@pytest.fixture
def stored(seaweed, bucket):
    """Every object in the bucket, read by another client than ours."""

    def read():
        keys = [found["Key"] for found in seaweed.client.list_objects_v2(Bucket=bucket).get("Contents", [])]
        return {key: seaweed.client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}

    return read


@pytest.fixture
def unfinished(seaweed, bucket):
    return lambda: [found["Key"] for found in seaweed.client.list_multipart_uploads(Bucket=bucket).get("Uploads", [])]
