"""Every part of the Airflow connection reaches every request, whether boto3 sends it or not."""

import ipaddress
import socket
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from daybook.errors import DaybookError, PermanentError
from daybook.jobs.upload import upload_files
from daybook.storage.s3.bucket import check_bucket
from tests.servers import free_port
from tests.storage.proxy import Reply, proxy_to, refusal, signed_again
from tests.uploads.samples import EVERY_SIZE, SMALL_FILES, is_part


@pytest.fixture
def trusting(proxy, seaweed):
    """A server that takes any keys, token, region and host."""

    def accept(request):
        headers = {name: value for name, value in request.headers.items() if name != "x-amz-security-token"}
        return proxy.forward(
            signed_again(type(request)(request.method, request.target, headers, request.body), seaweed)
        )

    proxy.handle = accept
    return proxy


def test_session_token_region_and_the_connections_bucket(write, trusting, reconnect, bucket, stored):
    s3 = {"endpoint_url": trusting.url, "bucket_name": bucket}
    reconnect(aws_session_token="token-1", region_name="eu-west-2", service_config={"s3": s3})
    write(SMALL_FILES)
    upload_files()
    assert stored() == SMALL_FILES
    assert {request.headers["x-amz-security-token"] for request in trusting.requests} == {"token-1"}
    assert all("/eu-west-2/s3/" in request.headers["authorization"] for request in trusting.requests)


@pytest.mark.parametrize("origin", ["profile", "environment"])
def test_profile_and_default_chain(write, upload, seaweed, connect, tmp_path, monkeypatch, origin):
    extra = seaweed.aws["extra"]
    if origin == "profile":
        keys = tmp_path / "credentials"
        keys.write_text(f"[shop]\naws_access_key_id={seaweed.key}\naws_secret_access_key={seaweed.secret}\n")
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(keys))
        extra = {**extra, "profile_name": "shop"}
    else:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", seaweed.key)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", seaweed.secret)
    connect("other", conn_type="aws", extra=extra)
    write(SMALL_FILES)
    assert upload(conn_id=" other ") == (6, 0)


def test_an_assumed_role_is_renewed_during_the_run(write, upload, trusting, reconnect):
    def assume_role(_):
        number, soon = len(trusting.sent("POST")), datetime.now(UTC) + timedelta(minutes=5)
        keys = f"<AccessKeyId>role-{number}</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"
        keys += f"<SessionToken>token-{number}</SessionToken><Expiration>{soon.isoformat()}</Expiration>"
        result = f"<AssumeRoleResult><Credentials>{keys}</Credentials></AssumeRoleResult>"
        return Reply(200, f"<AssumeRoleResponse>{result}</AssumeRoleResponse>".encode())

    trusting.on(lambda request: b"Action=AssumeRole" in request.body, assume_role)
    role = "arn:aws:iam::123456789012:role/uploader"
    reconnect(endpoint_url=trusting.url, role_arn=role, service_config={"sts": {"endpoint_url": trusting.url}})
    write({f"{number}.txt": b"x" for number in range(200)})
    assert upload() == (200, 0)
    assert all("Credential=role-" in put.headers["authorization"] for put in trusting.sent("PUT"))
    assert (
        len({put.headers["x-amz-security-token"] for put in trusting.sent("PUT")}) > 2
    )  # one for each client, and more

    trusting.on(lambda request: b"Action=AssumeRole" in request.body, lambda _: refusal(403, "AccessDenied"))
    with pytest.raises(PermanentError, match="Cannot assume the role"):
        upload()


def test_virtual_addressing(write, upload, trusting, reconnect, bucket, stored, monkeypatch):
    def to_path_style(request):
        request.target = f"/{bucket}{request.target}"
        request.headers["host"] = request.headers["host"].removeprefix(f"{bucket}.")
        return accept(request)

    resolve, accept = socket.getaddrinfo, trusting.handle
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))
    trusting.handle = to_path_style
    endpoint = trusting.url.replace("127.0.0.1", "localhost")
    reconnect(endpoint_url=endpoint, config_kwargs={"s3": {"addressing_style": "virtual"}})
    write(SMALL_FILES)
    assert (upload(), len(trusting.sent("PUT"))) == ((6, 0), 6)
    assert stored() == SMALL_FILES


def test_no_request_goes_round_a_proxy(write, upload, proxy, reconnect):
    def relay(request):
        request.target = urlsplit(request.target)._replace(scheme="", netloc="").geturl()
        return proxy.forward(request)

    proxy.handle = relay
    reconnect(config_kwargs={"proxies": {"http": proxy.url}})
    write(SMALL_FILES)
    assert (upload(), len(proxy.sent("PUT"))) == ((6, 0), 6)


def test_server_side_encryption(write, upload, stored, proxy, reconnect):
    reconnect(endpoint_url=proxy.url, service_config={"s3": {"extra_args": {"ServerSideEncryption": "AES256"}}})
    write(EVERY_SIZE)
    assert [upload(), upload()] == [(8, 0), (0, 8)]
    creating = [request for request in proxy.sent("PUT") if not is_part(request)] + proxy.sent("POST")[:1]
    assert {request.headers.get("x-amz-server-side-encryption") for request in creating} == {"AES256"}
    assert stored().items() >= EVERY_SIZE.items()


def test_a_customers_key(write, upload, reconnect, seaweed, bucket):
    key = {"SSECustomerAlgorithm": "AES256", "SSECustomerKey": "k" * 32}
    reconnect(extra_args=key)
    write(EVERY_SIZE)
    upload()
    edits = write({"small/1.txt": b"edited"})
    assert upload() == (1, 7)
    for name, data in (EVERY_SIZE | edits).items():
        assert seaweed.client.get_object(Bucket=bucket, Key=name, **key)["Body"].read() == data
        with pytest.raises(seaweed.client.exceptions.ClientError):
            seaweed.client.get_object(Bucket=bucket, Key=name)


def test_certificates_are_checked_as_the_connection_says(write, upload, seaweed, reconnect, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, address = datetime.now(UTC), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, bundle = serialization.Encoding.PEM, tmp_path / "bundle.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    bundle.write_bytes(certificate.public_bytes(pem) + private)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(bundle)
    write(SMALL_FILES)
    with proxy_to(seaweed.port, tls) as server:
        reconnect(endpoint_url=server.url)
        with pytest.raises(PermanentError, match="not trusted"):
            upload()
        reconnect(endpoint_url=server.url, verify=str(bundle))
        assert upload(prefix="bundle") == (6, 0)
        reconnect(endpoint_url=server.url, verify=False)
        with pytest.warns(match="Unverified HTTPS"):
            assert upload(prefix="unchecked") == (6, 0)
        assert sum("Boto3" not in put.headers["user-agent"] for put in server.sent("PUT")) == 10


@pytest.mark.parametrize(
    ("fields", "extra", "message"),
    [
        ({"password": "wrong-secret"}, {}, "keys of connection s3_storage were refused"),
        ({"login": "unknown"}, {}, "keys of connection s3_storage were refused"),
        ({"login": None, "password": None}, {}, "Found no AWS keys"),
        ({"conn_type": "http"}, {}, "has the type http"),
        ({}, {"endpoint_url": "localhost 9000"}, "Invalid endpoint"),
        ({}, {"profile_name": "missing"}, "profile .missing. could not be found"),
        ({}, {"extra_args": {"ServerSideEncrypton": "AES256"}}, "unknown ServerSideEncrypton"),
    ],
)
def test_a_wrong_connection_is_one_line(write, upload, seaweed, bucket, connect, fields, extra, message):
    connect("s3_storage", **{**seaweed.aws, **fields, "extra": seaweed.aws["extra"] | extra})
    write(SMALL_FILES)
    for attempt in (upload, lambda: check_bucket("s3_storage", bucket)):
        with pytest.raises(PermanentError, match=message) as refused:
            attempt()
        assert not any(text in str(refused.value) for text in ("\n", seaweed.secret, "wrong-secret"))


def test_a_missing_connection_bucket_or_server(write, upload, seaweed, bucket, reconnect):
    write(SMALL_FILES)
    assert "accepts the keys" in check_bucket("s3_storage", f"s3://{bucket}/prefix")
    with pytest.raises(PermanentError, match="There is no connection nowhere"):
        upload(conn_id="nowhere")
    with pytest.raises(PermanentError, match="DAYBOOK_S3_BUCKET"):
        upload(bucket=" ")
    with pytest.raises(PermanentError, match="Bucket misspelt does not exist"):
        upload(bucket="misspelt", overwrite=True)
    assert "misspelt" not in str(seaweed.client.list_buckets()["Buckets"])  # a write would have created it
    reconnect(endpoint_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(DaybookError, match=r"Cannot reach S3.*endpoint_url") as failure:
        upload()
    assert not isinstance(failure.value, PermanentError)
