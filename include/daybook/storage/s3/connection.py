"""An Airflow `aws` connection as a boto3 client. The Amazon provider finds and refreshes the credentials."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from airflow.providers.amazon.aws.hooks.base_aws import SessionFactory
from airflow.providers.amazon.aws.utils.connection_wrapper import AwsConnectionWrapper
from botocore.config import Config
from botocore.utils import parse_timestamp

from daybook import connections
from daybook.errors import PermanentError
from daybook.storage.s3.failures import explained, one_line

_DEFAULTS = Config(
    connect_timeout=3,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # No checksum trailers: some stores refuse them, and others keep their framing. Content-MD5 works everywhere.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)

# boto3's names. The first group goes with every request, the second with any that moves an object's bytes.
ALWAYS = ("ExpectedBucketOwner", "RequestPayer")
CUSTOMER_KEY = ("SSECustomerAlgorithm", "SSECustomerKey", "SSECustomerKeyMD5")
_ON_CREATION = (
    *("ServerSideEncryption", "SSEKMSKeyId", "SSEKMSEncryptionContext", "BucketKeyEnabled"),
    *("ACL", "StorageClass", "Tagging", "CacheControl"),
)
_ARGUMENTS = (*ALWAYS, *CUSTOMER_KEY, *_ON_CREATION)


@dataclass(frozen=True)
class S3Connection:
    conn_id: str
    client: Any
    verify: bool | str  # as in requests: on, off, or the path of a CA bundle
    default_bucket: str | None
    credentials: Any = field(repr=False)
    arguments: dict[str, Any] = field(repr=False)


def connect(conn_id: str) -> S3Connection:
    stored = connections.find(conn_id)
    if stored is None:
        # S3Hook would carry on with whatever keys this machine has, and so perhaps in another account.
        raise PermanentError(
            f"There is no connection {conn_id}. Add it under Admin > Connections, with the type Amazon Web Services."
        )
    if stored.conn_type not in ("aws", None, ""):
        raise PermanentError(f"Connection {conn_id} has the type {stored.conn_type}. Use one of the type aws.")
    with explained(conn_id, "s3://"):
        try:
            return _connect(conn_id, AwsConnectionWrapper(stored))
        except (ValueError, TypeError, NotImplementedError) as error:
            raise PermanentError(f"Cannot use connection {conn_id}: {one_line(error)}. Correct its extra.") from error


def _connect(conn_id: str, aws: AwsConnectionWrapper) -> S3Connection:
    config = _DEFAULTS.merge(aws.botocore_config or Config())
    # The signature covers Content-MD5, so a second hash of the body would add only time.
    config = config.merge(Config(s3={"payload_signing_enabled": False, **(config.s3 or {})}))
    session = SessionFactory(conn=aws, config=config).create_session()
    core = session._session  # boto3 offers no other way to its botocore session
    core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_timestamp)
    endpoint = (aws.get_service_endpoint_url("s3") or "").strip() or None
    client = session.client("s3", endpoint_url=endpoint, config=config, verify=aws.verify)
    verify = aws.verify if aws.verify is not None else core.get_config_variable("ca_bundle") or True
    bucket = aws.get_service_config("s3").get("bucket_name")
    return S3Connection(conn_id, client, verify, bucket, session.get_credentials(), _arguments(aws))


def _timestamp(text: Any) -> datetime:
    """botocore's own parser takes most of a listing's time."""
    moment: datetime = datetime.fromisoformat(text) if str(text).endswith("Z") else parse_timestamp(text)
    return moment


def _arguments(aws: AwsConnectionWrapper) -> dict[str, Any]:
    """What S3Hook takes as `extra_args`. Read wherever people put them: to miss one is to store unencrypted."""
    arguments: dict[str, Any] = {}
    for section in (aws.extra_config, aws.get_service_config("s3")):
        arguments |= {name: section[name] for name in _ARGUMENTS if name in section} | section.get("extra_args", {})
    if unknown := sorted(set(arguments) - set(_ARGUMENTS)):
        raise ValueError(f"extra_args has the unknown {', '.join(unknown)} (docs/uploads.md lists the known ones)")
    return arguments
