import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from tests.storage.proxy import proxy_to


@pytest.fixture
def reconnect(seaweed, connect):
    """Point `s3_storage` at SeaweedFS with more extras. One attempt a request, so that failures show at once."""

    def change(**extra):
        config = {"retries": {"total_max_attempts": 1}, **extra.pop("config_kwargs", {})}
        connect("s3_storage", **{**seaweed.aws, "extra": {**seaweed.aws["extra"], "config_kwargs": config, **extra}})

    return change


@pytest.fixture
def proxy(seaweed, bucket, reconnect):
    with proxy_to(seaweed.port) as proxy:
        reconnect(endpoint_url=proxy.url)
        yield proxy


@pytest.fixture(scope="session")
def moto():
    """A client of the demo's S3 server."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    yield boto3.client("s3", "us-east-1", endpoint_url=endpoint, aws_access_key_id="a", aws_secret_access_key="b")
    server.stop()


@pytest.fixture
def moto_bucket(moto, connect):
    name = f"bucket-{uuid.uuid4().hex[:12]}"
    moto.create_bucket(Bucket=name)
    connect("s3_storage", conn_type="aws", login="a", password="b", extra={"endpoint_url": moto.meta.endpoint_url})
    return name
