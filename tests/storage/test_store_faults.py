"""Kills, full disks, outages and lost locks."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from daybook.errors import DaybookError, PermanentError
from daybook.storage.s3 import lease
from daybook.storage.s3 import store as s3_store
from daybook.storage.s3.content import PART_SIZE
from daybook.storage.store import InvalidKeyError, export_store
from tests.storage.proxy import ERROR_PAGE, Reply, refusal, signed_again

KILLED_WRITER = f"""
import os, sys
from daybook.storage.store import export_store
store = export_store()
with store.lock("table"), store.write("shop/table") as file:
    file.write(bytes({PART_SIZE + 1}))
    print("boto3" in sys.modules, flush=True)
    os.kill(os.getpid(), 9)
"""


def run(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.fixture
def on_s3(proxy, bucket, monkeypatch):
    monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", f"s3://{bucket}")
    return export_store()


def test_a_killed_writer_leaves_no_file_lock_or_litter_in_a_folder(export_root):
    killed = run(KILLED_WRITER)
    assert (killed.returncode, killed.stdout) == (-signal.SIGKILL, "False\n")
    store, drafts = export_store(), export_root / ".daybook/drafts"
    assert (list(store.list("")), len(list(drafts.iterdir()))) == ([], 1)
    with store.lock("table"), store.write("a") as file:
        store.write_bytes("b", b"2")  # must not take the live draft for litter
        file.write(b"1")
    assert (store.read_bytes("a"), list(drafts.iterdir())) == (b"1", [])


def test_a_killed_writer_leaves_no_file_lock_or_litter_on_s3(on_s3, seaweed, bucket, monkeypatch):
    assert run(KILLED_WRITER).returncode == -signal.SIGKILL
    assert (list(on_s3.list("")), len(seaweed.client.list_multipart_uploads(Bucket=bucket)["Uploads"])) == ([], 1)
    monkeypatch.setattr(lease, "SECONDS", 1)
    with on_s3.lock("table"):
        on_s3.write_bytes("shop/table", bytes(PART_SIZE + 1))
    assert "Uploads" not in seaweed.client.list_multipart_uploads(Bucket=bucket)


def test_old_unfinished_uploads_are_cleared_only_beside_our_files(moto, moto_bucket, monkeypatch):
    """On moto, which dates every upload to 2010. SeaweedFS gives no date."""
    for key in ("exports/shop/yesterday", "exports/theirs/file", "other"):
        moto.create_multipart_upload(Bucket=moto_bucket, Key=key)
    monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", f"s3://{moto_bucket}/exports")
    export_store().write_bytes("shop/today", bytes(PART_SIZE + 1))
    left = moto.list_multipart_uploads(Bucket=moto_bucket)["Uploads"]
    assert [upload["Key"] for upload in left] == ["exports/theirs/file", "other"]


def test_a_full_disk_is_explained_and_keeps_the_old_file(export_root):
    export_store().write_bytes("a", b"old")
    limited = run(
        "import resource; from daybook.storage.store import export_store\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); export_store().write_bytes('a', bytes(2000))"
    )
    assert "DaybookError: Cannot use the export folder" in limited.stderr
    assert "Free some space" in limited.stderr.splitlines()[-1]
    assert (export_store().read_bytes("a"), os.listdir(export_root / ".daybook/drafts")) == (b"old", [])  # noqa: PTH208


def test_a_link_cannot_lead_out_of_a_folder(export_root, tmp_path):
    (tmp_path / "secret").write_text("secret")
    export_root.mkdir()
    (export_root / "link").symlink_to(tmp_path)
    with pytest.raises(InvalidKeyError):
        export_store().open("link/secret")
    assert list(export_store().list("")) == []


@pytest.mark.parametrize("root", ["s3:/bucket", "gs://bucket", "s3://misspelt/x", "/dev/null/exports"])
def test_a_wrong_root_is_refused(bucket, monkeypatch, root):
    monkeypatch.setenv("DAYBOOK_EXPORT_ROOT", root)
    with pytest.raises(PermanentError):
        export_store().write_bytes("a", b"")


def test_a_lease_is_renewed_for_as_long_as_it_is_held(on_s3, monkeypatch):
    def wait_for_the_lock():
        with other.lock("table"):
            order.append("second")

    monkeypatch.setattr(lease, "SECONDS", 2)
    order, other, waiter = [], export_store(), threading.Thread(target=wait_for_the_lock)
    with on_s3.lock("table"):
        waiter.start()
        time.sleep(4.5)
        order.append("first")
    waiter.join()
    assert order == ["first", "second"]


def test_a_holder_that_lost_its_lease_writes_nothing(on_s3, proxy, reconnect, monkeypatch):
    def write_late():
        with on_s3.lock("table"):
            proxy.handle = lambda _: None
            with other.lock("table"):
                other.write_bytes("latest", b"newer")
            proxy.handle = proxy.forward
            on_s3.write_bytes("latest", b"stale")

    monkeypatch.setattr(lease, "SECONDS", 1)
    reconnect()
    other = export_store()
    with pytest.raises(DaybookError, match="another took over table"):
        write_late()
    assert other.read_bytes("latest") == b"newer"


def test_a_lease_survives_a_lost_reply(on_s3, proxy, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 2)
    monkeypatch.setattr(lease.Lease, "_keep", lambda _: None)
    with on_s3.lock("table"):
        time.sleep(1)  # so that the write renews it first
        proxy.on(lambda request: request.method == "PUT", lambda request: proxy.forward(request) and None, times=1)
        with pytest.raises(DaybookError, match="Cannot reach S3"):
            on_s3.write_bytes("latest", b"1")
        on_s3.write_bytes("latest", b"2")
    assert on_s3.read_bytes("latest") == b"2"


@pytest.mark.parametrize("ignored", ["if-match", "if-none-match", None])
def test_a_server_that_cannot_lock_is_refused(on_s3, proxy, seaweed, ignored):
    def ignore(request):
        request.headers.pop(ignored, None)
        return proxy.forward(signed_again(request, seaweed)) if ignored else refusal(501, "NotImplemented")

    proxy.on(lambda request: request.method == "PUT", ignore)
    with pytest.raises(PermanentError, match="no conditional writes"):
        on_s3.check()


@pytest.mark.parametrize("reply", [ERROR_PAGE, refusal(500, "InternalError"), None], ids=["html", "500", "hang-up"])
def test_a_bad_reply_is_never_taken_for_an_answer(on_s3, proxy, reply):
    on_s3.write_bytes("a", b"1")
    proxy.on(lambda request: request.method != "HEAD", lambda _: reply)
    uses = (on_s3.read_bytes, on_s3.list, on_s3.folders, on_s3.delete, lambda key: on_s3.copy(key, "b"))
    for use in (*uses, lambda key: on_s3.write_bytes(key, b"2")):
        with pytest.raises(DaybookError) as failure:
            use("a")
        assert not isinstance(failure.value, PermanentError)


def test_a_refusal_that_was_cut_short_is_retried(on_s3, proxy):
    proxy.on(lambda request: "locks" in request.target, lambda _: Reply(404, b"<Error><Code>NoSuch"), times=1)
    with pytest.raises(DaybookError) as failure:
        on_s3.check()
    assert not isinstance(failure.value, PermanentError)


def test_a_truncated_or_replaced_object_is_not_read_as_whole(on_s3, proxy):
    on_s3.write_bytes("a", bytes(1 << 20))
    proxy.on(lambda _: True, lambda request: replace(proxy.forward(request), body=bytes(500)), times=1)
    with pytest.raises(DaybookError, match="stopped answering"):
        on_s3.read_bytes("a")
    with on_s3.open("a") as file:
        on_s3.write_bytes("a", b"x" * (1 << 20))
        file.seek(900_000)
        with pytest.raises(DaybookError, match="Another writer changed"):
            file.read()


def test_an_object_too_large_for_one_copy(on_s3, monkeypatch):
    monkeypatch.setattr(s3_store, "LARGEST_COPY", 5 << 20)
    data = bytes(range(251)) * 25_000
    on_s3.write_bytes("a", data)
    on_s3.copy("a", "b")
    assert on_s3.read_bytes("b") == data


def test_a_listing_of_several_pages(on_s3, proxy, seaweed):
    def small_pages(request):
        return proxy.forward(signed_again(replace(request, target=f"{request.target}&max-keys=2"), seaweed))

    keys = [f"t/{day}/file" for day in range(5)]
    for key in keys:
        on_s3.write_bytes(key, b"")
    proxy.handle = small_pages
    assert ([entry.key for entry in on_s3.list("t")], on_s3.folders("t")) == (keys, list("01234"))
