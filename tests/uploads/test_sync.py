"""What is sent, skipped and refused, on SeaweedFS."""

import io
import logging
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from boto3.s3.transfer import TransferConfig

from daybook.errors import PermanentError
from daybook.jobs.upload import upload_files
from daybook.sinks.uploads import tally
from tests.storage.proxy import Reply
from tests.uploads.samples import EVERY_SIZE, LARGE, SMALL_FILES, is_put


def test_keys_types_summary_and_progress(write, stored, seaweed, bucket, proxy, monkeypatch, caplog):
    names = [
        "a b.csv",
        "é/ü 日本.PDF",
        "1+1.json",
        "100%.txt",
        "%20",
        "#1?x=&y.xlsx",
        "~[a]{b}^`|<>\"'*;:.csv.gz",
        "n\nl",
    ]
    files = write({name: name.encode() for name in names} | {"empty": b""})
    size = sum(map(len, files.values()))
    monkeypatch.setattr(tally, "_PROGRESS_SECONDS", 0)
    monkeypatch.setenv("DAYBOOK_S3_BUCKET", f"s3://{bucket}/in box/")
    with caplog.at_level(logging.INFO):
        summary = upload_files(prefix="/é+/")
    assert stored() == {f"in box/é+/{name}": data for name, data in files.items()}
    assert (summary["count"], summary["locations"]) == (9, [f"s3://{bucket}/in box/é+/"])
    assert summary["details"] == {"sent": 9, "unchanged": 0, "bytes_sent": size, "bytes_unchanged": 0}
    assert "5 of 9 files done" in caplog.text
    # One request each, and by boto3 only the first and the name with a line break, which obstore refuses.
    assert ["Boto3" in put.headers["user-agent"] for put in proxy.sent("PUT")] == [True, *[False] * 7, True]
    types = [seaweed.client.head_object(Bucket=bucket, Key=f"in box/é+/{name}")["ContentType"] for name in names]
    assert types[:5] == ["text/csv", "application/pdf", "application/json", "text/plain", "application/octet-stream"]
    assert (types[5].endswith("spreadsheetml.sheet"), types[6]) == (True, "application/gzip")
    assert upload_files(prefix="é+")["details"]["unchanged"] == 9


@pytest.mark.parametrize("overwrite", [False, True])
def test_touched_files_are_not_sent_again_and_cost_no_request(root, write, upload, proxy, overwrite):
    write(EVERY_SIZE)
    assert upload() == (8, 0)
    for name in EVERY_SIZE:
        os.utime(root / name, (2e9, 2e9))
    proxy.requests.clear()
    assert upload(overwrite=overwrite) == (0, 8)
    assert [request.method for request in proxy.requests] == ["GET", "GET"]  # the listing and the index


def test_an_edit_that_keeps_size_and_time_is_sent_and_nothing_is_deleted(root, write, upload, stored):
    write(EVERY_SIZE)
    upload()
    edits = {name: EVERY_SIZE[name][:-1] + b"!" for name in ("small/3.txt", "medium", "large")}
    for name, data in edits.items():
        before = (root / name).stat()
        write({name: data})
        os.utime(root / name, ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "small/0.txt").unlink()
    assert upload() == (3, 4)
    assert stored() == EVERY_SIZE | edits


def test_another_writers_object_needs_overwrite(write, upload, stored, seaweed, bucket):
    theirs = {"small/1.txt": b"theirs", "large": b"shorter"}
    for key, data in (theirs | {"small/2.txt": SMALL_FILES["small/2.txt"]}).items():
        seaweed.client.put_object(Bucket=bucket, Key=key, Body=data)
    write(EVERY_SIZE)
    with pytest.raises(PermanentError, match=r"'large', 'small/1.txt'.* overwrite.* Sent 5, unchanged 1"):
        upload()
    assert stored() == EVERY_SIZE | theirs
    assert upload(overwrite=True) == (2, 6)
    assert stored() == EVERY_SIZE


def test_an_edited_object_that_kept_our_metadata_is_not_ours(write, upload, stored, seaweed, bucket):
    write({"a": b"ours"})
    upload()
    metadata = seaweed.client.head_object(Bucket=bucket, Key="a")["Metadata"]
    seaweed.client.put_object(Bucket=bucket, Key="a", Body=b"edit", Metadata=metadata)
    with pytest.raises(PermanentError, match="Daybook did not write"):
        upload()
    assert stored() == {"a": b"edit"}


@pytest.mark.parametrize("key", ["small/0.txt", "small/4.txt", "large"])
def test_an_object_that_appears_during_the_run_is_kept(write, upload, stored, unfinished, seaweed, bucket, proxy, key):
    def get_there_first(request):
        seaweed.client.put_object(Bucket=bucket, Key=key, Body=b"theirs")
        return proxy.forward(request)

    write(EVERY_SIZE)
    proxy.on(lambda request: is_put(request) and key in request.target, get_there_first, times=1)
    with pytest.raises(PermanentError, match=f"'{key}'"):
        upload()
    assert (stored(), unfinished()) == (EVERY_SIZE | {key: b"theirs"}, [])


def test_the_same_content_in_other_parts_is_compared_once(write, upload, seaweed, bucket, proxy):
    parts = TransferConfig(multipart_chunksize=5 << 20)
    seaweed.client.upload_fileobj(io.BytesIO(LARGE), bucket, "large", Config=parts)
    write({"large": LARGE})
    assert upload() == (0, 1)
    proxy.requests.clear()
    assert upload() == (0, 1)
    assert len(proxy.requests) == 2


def test_names_that_s3_cannot_keep_are_red_after_the_rest(root, write, upload, stored):
    write({"fine": b"1", "back\\slash": b"", "/".join(["long" * 50] * 6): b"", os.fsdecode(b"latin\xe9"): b""})
    with pytest.raises(PermanentError, match="Rename it") as refused:
        upload()
    assert len(str(refused.value).encode()) < 500
    assert stored() == {"fine": b"1"}


def test_an_unreadable_file_is_red_after_the_rest(write, upload, stored, monkeypatch):
    def refuse_one(path, *args, **options):  # chmod would not stop root
        if str(path).endswith("/private"):
            raise PermissionError
        return really_open(path, *args, **options)

    really_open = os.open
    write({"fine": b"1", "private": b"2"})
    monkeypatch.setattr(os, "open", refuse_one)
    with pytest.raises(PermanentError, match="'private': Airflow may not read"):
        upload()
    assert stored() == {"fine": b"1"}


def test_two_runs_at_once_both_end_with_the_right_objects(write, upload, stored, unfinished):
    write(EVERY_SIZE)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: sum(upload()), range(2))) == [8, 8]
    assert (stored(), unfinished()) == (EVERY_SIZE, [])


def test_a_crowded_prefix_is_not_listed_to_its_end(write, upload, stored, seaweed, bucket, proxy):
    def endless_page(_):
        page = len(proxy.requests)
        entry = "<Contents><Key>{}</Key><Size>1</Size><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
        body = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{page}</NextContinuationToken>"
        body += "".join(entry.format(f"{page}-{number}") for number in range(1000))
        return Reply(200, f"<ListBucketResult>{body}</ListBucketResult>".encode())

    seaweed.client.put_object(Bucket=bucket, Key="b", Body=b"same")
    files = write({"a": b"new", "b": b"same"})
    proxy.on(lambda request: "list-type" in request.target, endless_page, times=50)
    assert (upload(), stored()) == ((1, 1), files)
    assert len(proxy.requests) < 12


def test_the_demos_server(write, moto, moto_bucket):
    write(EVERY_SIZE)
    assert upload_files(bucket=moto_bucket)["details"]["sent"] == 8
    edited = write({"small/1.txt": b"edited", "large": LARGE[::-1]})
    assert upload_files(bucket=moto_bucket)["details"]["sent"] == 2
    held = {key: moto.get_object(Bucket=moto_bucket, Key=key)["Body"].read() for key in EVERY_SIZE}
    assert held == EVERY_SIZE | edited
