"""Servers that fail or differ from AWS, files that change, and runs that are killed."""

import hashlib
import os
import re
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from urllib.parse import unquote

import pytest

from daybook.errors import DaybookError, PermanentError
from daybook.sinks.uploads import sync
from tests.servers import wait_for
from tests.storage.proxy import ERROR_PAGE, Reply, refusal, signed_again
from tests.uploads.samples import EVERY_SIZE, LARGE, SMALL_FILES, is_part, is_put


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(sync, "_PAUSES", (0, 0.001, 0.002))


def is_retryable(failure):
    return not isinstance(failure.value, PermanentError)


def test_no_request_has_a_checksum_trailer_and_every_bodys_hash_is_signed(write, upload, proxy):
    write(EVERY_SIZE)
    upload()
    headers = "".join(str(request.headers) for request in proxy.requests)
    assert not re.search("aws-chunked|x-amz-trailer|x-amz-checksum|x-amz-sdk-checksum|STREAMING", headers)
    for put in proxy.sent("PUT"):
        signed_sha256 = put.headers["x-amz-content-sha256"] == hashlib.sha256(put.body).hexdigest()
        assert signed_sha256 or "content-md5" in put.headers["authorization"]
    assert sum(len(put.body) for put in proxy.sent("PUT")) == sum(map(len, EVERY_SIZE.values()))


@pytest.mark.parametrize("key", ["small/3.txt", "medium", "large"])
def test_bytes_damaged_on_the_way_are_sent_again(write, upload, stored, proxy, key):
    write(EVERY_SIZE)
    damage = lambda request: proxy.forward(replace(request, body=request.body[::-1]))  # noqa: E731
    proxy.on(lambda request: is_put(request) and key in request.target, damage, times=2)
    assert upload() == (8, 0)
    assert stored() == EVERY_SIZE


def test_a_server_that_stores_framing_is_found_out(write, upload, seaweed, bucket, proxy):
    def store_with_framing(request):
        key = unquote(request.target).removeprefix(f"/{bucket}/")
        written = seaweed.client.put_object(Bucket=bucket, Key=key, Body=b"6\r\n" + request.body + b"\r\n0\r\n")
        return Reply(200, headers={"etag": written["ETag"]})

    write(SMALL_FILES)
    proxy.on(lambda request: is_put(request) and "3.txt" in request.target, store_with_framing)
    with pytest.raises(DaybookError, match=r"'small/3.txt': the server did not store what was sent.* Sent 5"):
        upload(overwrite=True)


@pytest.mark.parametrize("headers", [{"x-amz-server-side-encryption": "aws:kms"}, {}], ids=["kms", "unannounced"])
def test_etags_that_are_no_md5(write, upload, stored, seaweed, bucket, proxy, headers):
    """As with KMS on AWS. SeaweedFS's own ETags are always MD5s, so the proxy writes each backwards."""

    def backwards(text):
        return re.sub(r"\b[0-9a-f]{32}\b", lambda found: found[0][::-1], text)

    def disguise(request):
        if "if-match" in request.headers:
            request.headers["if-match"] = backwards(request.headers["if-match"])
            request = signed_again(request, seaweed)
        reply = proxy.forward(request)
        if "list-type" in request.target or (request.method == "POST" and "uploadId" in request.target):
            reply.body = backwards(reply.body.decode()).encode()
        if "etag" in reply.headers and not is_part(request):
            reply.headers["etag"] = backwards(reply.headers["etag"])
        return replace(reply, headers=reply.headers | headers)

    proxy.handle = disguise
    write(EVERY_SIZE)
    assert upload() == (8, 0)
    read_back = [request for request in proxy.sent("GET") if "if-match" in request.headers]
    assert bool(read_back) != bool(headers)
    assert upload() == (0, 8)
    proxy.requests.clear()
    assert (upload(), len(proxy.requests)) == ((0, 8), 2)

    seaweed.client.delete_object(Bucket=bucket, Key=".daybook/fingerprints.json")
    edits = write({"small/1.txt": b"edited", "large": LARGE[::-1]})
    assert upload() == (2, 6)
    assert stored().items() > (EVERY_SIZE | edits).items()


def test_a_server_without_conditional_writes(write, upload, stored, proxy):
    proxy.on(lambda request: "if-none-match" in request.headers, lambda _: refusal(501, "NotImplemented"))
    write(EVERY_SIZE)
    assert upload() == (8, 0)
    assert stored() == EVERY_SIZE


def test_keys_that_may_only_write(write, upload, stored, proxy):
    proxy.on(lambda request: request.method in ("GET", "HEAD"), lambda _: refusal(403, "AccessDenied"))
    write(EVERY_SIZE)
    with pytest.raises(PermanentError, match=r"may not list.*overwrite"):
        upload()
    assert stored() == {}
    assert [upload(overwrite=True), upload(overwrite=True)] == [(8, 0), (8, 0)]
    assert stored() == EVERY_SIZE


def test_keys_that_may_only_read_fail_without_trying_every_file(write, upload, proxy):
    proxy.on(is_put, lambda _: refusal(403, "AccessDenied"))
    write({str(number): b"" for number in range(100)})
    with pytest.raises(PermanentError, match="denied PutObject"):
        upload()
    assert len(proxy.sent("PUT")) < 10


@pytest.mark.parametrize("fault", [refusal(503, "SlowDown"), ERROR_PAGE, None, "stall", "lost reply"])
def test_one_bad_reply_among_small_files_costs_nothing(write, upload, stored, proxy, reconnect, fault):
    def misbehave(request):
        if fault == "stall":
            finished.wait()
        elif fault == "lost reply":
            proxy.forward(request)
        return fault if isinstance(fault, Reply) else None

    finished = threading.Event()
    reconnect(endpoint_url=proxy.url, config_kwargs={"read_timeout": 2} if fault == "stall" else {})
    proxy.on(lambda request: "3.txt" in request.target, misbehave, times=1)
    write(SMALL_FILES)
    assert sum(upload()) == 6
    finished.set()
    assert stored() == SMALL_FILES


@pytest.mark.parametrize("step", ["GET .*list-type", "PUT .*txt", "POST .*uploads", "PUT .*part", "POST .*uploadId"])
def test_an_error_page_with_status_200_is_red(write, upload, unfinished, proxy, step):
    proxy.on(lambda request: re.match(step, f"{request.method} {request.target}"), lambda _: ERROR_PAGE)
    write(EVERY_SIZE)
    with pytest.raises(DaybookError, match="did not come from S3") as failure:
        upload()
    assert (is_retryable(failure), unfinished()) == (True, [])


def test_a_failed_multipart_upload_is_aborted_and_the_retry_sends_what_is_missing(
    write, upload, stored, unfinished, proxy
):
    proxy.on(lambda request: "partNumber=2" in request.target, lambda _: refusal(500, "InternalError"), times=1)
    write(SMALL_FILES | {"large": LARGE})
    with pytest.raises(DaybookError, match="InternalError") as failure:
        upload()
    assert (is_retryable(failure), stored(), unfinished()) == (True, SMALL_FILES, [])
    assert upload() == (1, 6)


def test_a_file_that_changes_between_its_parts_is_never_mixed(write, upload, stored, unfinished, proxy, root):
    def edit_and_forward(request):
        with (root / "large").open("r+b") as file:
            file.write(mark := hashlib.sha256(str(len(proxy.requests)).encode()).digest())
            file.seek(len(LARGE) - len(mark))
            file.write(mark)
        return proxy.forward(request)

    write({"large": LARGE})
    proxy.on(lambda request: request.target.endswith("?uploads") and request.method == "POST", edit_and_forward, 4)
    with pytest.raises(DaybookError, match="'large': the file kept changing") as failure:
        upload()
    assert (is_retryable(failure), stored(), unfinished()) == (True, {}, [])
    assert upload() == (1, 0)  # it changes once more, and then stands still
    assert stored() == {"large": (root / "large").read_bytes()}


def test_a_small_file_that_changes_while_it_is_read_is_never_mixed(write, upload, stored, monkeypatch):
    pread, edits = os.pread, [{"a": b"new new"}]

    def torn_read(descriptor, size, offset):
        start = pread(descriptor, 3, offset)
        write(edits.pop() if edits else {})
        return start + pread(descriptor, size - 3, offset + 3)

    write({"a": b"old old"})
    monkeypatch.setattr(os, "pread", torn_read)
    assert upload() == (1, 0)
    assert stored() == {"a": b"new new"}


def test_a_kill_in_mid_upload_and_a_retry(write, upload, stored, unfinished, bucket, proxy):
    def kill(_):
        process.kill()

    write(EVERY_SIZE)
    proxy.on(lambda request: "partNumber=2" in request.target, kill, times=1)
    script = f"from daybook.jobs.upload import upload_files; upload_files(bucket={bucket!r})"
    process = subprocess.Popen([sys.executable, "-c", script])
    assert process.wait() == -signal.SIGKILL
    assert ("large" in stored(), unfinished()) == (False, ["large"])
    assert upload()[1] >= len(SMALL_FILES)
    assert (stored(), unfinished()) == (EVERY_SIZE, [])


def test_a_time_out_aborts_the_upload(write, upload, stored, unfinished, proxy):
    """Airflow ends a task by raising in its main thread, from a signal handler."""

    def interrupt(request):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        wait_for(raised.is_set)
        return proxy.forward(request)

    def time_out(*_):
        raised.set()
        raise TimeoutError

    raised, before = threading.Event(), signal.signal(signal.SIGUSR1, time_out)
    write({"large": LARGE})
    proxy.on(lambda request: request.method == "POST", interrupt, times=1)
    with pytest.raises(TimeoutError):
        upload()
    signal.signal(signal.SIGUSR1, before)
    assert (stored(), unfinished()) == ({}, [])
