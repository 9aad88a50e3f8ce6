"""One bucket, through boto3. Every reply is checked, and every failure is a Daybook error."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from datetime import datetime
from typing import Any, NamedTuple

from daybook.storage.s3 import content
from daybook.storage.s3.address import parse_address
from daybook.storage.s3.connection import ALWAYS, CUSTOMER_KEY, S3Connection, connect
from daybook.storage.s3.content import ABSENT, MARK, Put, bare
from daybook.storage.s3.failures import DamagedError, DeniedError, MissingError, explained, not_s3

_CREATING = ("put_object", "create_multipart_upload", "copy_object")
_MOVING_BYTES = ("get_object", "head_object", "upload_part", "upload_part_copy", "complete_multipart_upload")
# A field that each true reply has. boto3 reads a proxy's error page with status 200 as an empty success.
_PROOF = {
    "copy_object": "CopyObjectResult",
    "create_multipart_upload": "UploadId",
    "list_multipart_uploads": "IsTruncated",
    "list_objects_v2": "IsTruncated",
    "upload_part_copy": "CopyPartResult",
}
_WITHOUT_BODY = ("delete_object", "abort_multipart_upload")


class Object(NamedTuple):
    key: str
    size: int
    etag: str
    modified: datetime
    mark: str | None = None  # listings do not have it


class Bucket:
    """Safe to share between threads."""

    def __init__(self, connection: S3Connection, name: str) -> None:
        self.connection = connection
        self.name = name

    def location(self, key: str) -> str:
        return f"s3://{self.name}/{key}"

    def explained(self, key: str) -> AbstractContextManager[None]:
        return explained(self.connection.conn_id, self.location(key))

    def call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """One of boto3's operations, with the connection's encryption and other arguments where they belong."""
        wanted = (*ALWAYS, *CUSTOMER_KEY) if operation in _MOVING_BYTES else ALWAYS
        for name, value in self.connection.arguments.items():
            if name in wanted or operation in _CREATING:
                arguments[name] = value
            if name in CUSTOMER_KEY and "CopySource" in arguments:
                arguments[f"CopySource{name}"] = value
        with self.explained(arguments.get("Key") or arguments.get("Prefix", "")):
            reply: dict[str, Any] = getattr(self.connection.client, operation)(Bucket=self.name, **arguments)
        if operation in _WITHOUT_BODY:
            genuine = (
                reply["ResponseMetadata"]["HTTPStatusCode"] == 204 or headers_of(reply).get("content-length") == "0"
            )
        else:
            genuine = reply.get(_PROOF.get(operation, "ETag")) not in (None, "", {})
        if not genuine:
            raise not_s3(self.connection.conn_id)
        if reply.get("ETag") == '""' and "Metadata" in reply:  # how SeaweedFS serves a folder
            raise MissingError(f"{self.location(arguments['Key'])} is a folder.")
        return reply

    def check(self, prefix: str = "") -> None:
        """One request that proves the endpoint, the keys and the bucket."""
        self.call("list_objects_v2", Prefix=prefix, MaxKeys=1)

    def objects(self, prefix: str) -> Iterator[Object]:
        for page in self._pages(Prefix=prefix):
            for found in page.get("Contents", ()):
                yield Object(found["Key"], found["Size"], bare(found.get("ETag", "")), found["LastModified"])

    def folders(self, prefix: str) -> Iterator[str]:
        for page in self._pages(Prefix=prefix, Delimiter="/"):
            for found in page.get("CommonPrefixes", ()):
                yield found["Prefix"][len(prefix) : -1]

    def _pages(self, **arguments: Any) -> Iterator[dict[str, Any]]:
        while True:
            page = self.call("list_objects_v2", **arguments)
            yield page
            if not page["IsTruncated"]:
                return
            if page.get("NextContinuationToken") in (None, arguments.get("ContinuationToken")):
                raise not_s3(self.connection.conn_id)
            arguments["ContinuationToken"] = page["NextContinuationToken"]

    def head(self, key: str) -> Object | None:
        try:
            reply = self.call("head_object", Key=key)
        except MissingError:
            return None
        marks = [value for name, value in reply["Metadata"].items() if name.lower() == MARK]
        return Object(key, reply["ContentLength"], bare(reply["ETag"]), reply["LastModified"], *marks)

    def read(self, key: str, body: Any, size: int | None = None) -> bytes:
        """From the Body of a get_object reply."""
        with self.explained(key):
            data: bytes = body.read(size)
        return data

    def put(self, put: Put) -> str:
        """Write and verify an object, and return its ETag."""
        reply = self.call(
            "put_object",
            Key=put.key,
            Body=put.data,
            ContentMD5=content.content_md5(put.digest),
            ContentType=content.content_type(put.key),
            Metadata={MARK: content.mark(put.digest.hex())},
            **condition(put.replaces),
        )
        return self.verified(put.key, reply, put.digest.hex(), hidden=content.hides_md5(headers_of(reply)))

    def verified(self, key: str, reply: dict[str, Any], fingerprint: str, *, hidden: bool) -> str:
        """The ETag of a finished write. Where it should be the fingerprint and is not, the object is read back."""
        etag = bare(reply["ETag"])
        if etag != fingerprint and not hidden and self.fingerprint(key, etag) != fingerprint:
            raise DamagedError(
                f"{self.location(key)[:200]} differs from what was sent. Check the server and any proxy, "
                "then send it again (uploads: with overwrite)."
            )
        return etag

    def fingerprint(self, key: str, etag: str) -> str:
        """Of the bytes that are really stored, by downloading them."""
        reply = self.call("get_object", Key=key, **condition(etag))
        left, digests = reply["ContentLength"], list[bytes]()
        size = content.part_size(left)
        with closing(reply["Body"]) as body:
            while left > 0 or not digests:
                digests.append(content.md5(self.read(key, body, size)))
                left -= size
        return content.fingerprint(digests)


def condition(replaces: str | None) -> dict[str, str]:
    if replaces is None:
        return {}
    return {"IfNoneMatch": "*"} if replaces == ABSENT else {"IfMatch": f'"{replaces}"'}


def headers_of(reply: dict[str, Any]) -> dict[str, str]:
    headers: dict[str, str] = reply["ResponseMetadata"]["HTTPHeaders"]
    return headers


def check_bucket(conn_id: str, bucket: str) -> str:
    """For the doctor: one request, and no write. Returns a sentence, or raises a Daybook error."""
    address = parse_address(bucket)
    try:
        Bucket(connect(conn_id), address.bucket).check(address.prefix)
    except DeniedError:
        return f"{address} answers, but the keys may not list it, so uploads need overwrite."
    return f"{address} answers and accepts the keys."
