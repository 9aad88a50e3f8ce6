"""S3's and boto3's failures, each as one line that says what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions as boto
from botocore.parsers import ResponseParserError

from daybook.errors import DaybookError, PermanentError


class DeniedError(PermanentError):
    """The keys are valid, but may not do this."""


class UnsupportedError(PermanentError):
    """The server lacks this part of S3."""


class ConflictError(DaybookError):
    """Another writer changed the object first."""


class DamagedError(DaybookError):
    """The server received or stored other bytes than were meant."""


class MissingError(DaybookError):
    """There is no such object."""


_WRONG_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidClientTokenId", "ExpiredToken"}
_WRONG_REGION = {"PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException"}
_CONFLICTS = {"PreconditionFailed", "ConditionalRequestConflict", "NoSuchUpload", "InvalidPart"}
_PASSING = {"RequestTimeout", "IncompleteBody", "OperationAborted", "Throttling", "408", "429"}


@contextmanager
def explained(conn_id: str, target: str) -> Iterator[None]:
    """`target` is the s3:// address that the block works on."""
    connection = f"connection {conn_id}"
    try:
        yield
    except boto.ClientError as error:
        raise _refusal(error, connection, target[:200]) from error
    except (boto.NoCredentialsError, boto.PartialCredentialsError) as error:
        raise PermanentError(
            f"Found no AWS keys for {connection}. Fill in its login and password, or give it a profile_name or role."
        ) from error
    except boto.SSLError as error:
        if "CERTIFICATE_VERIFY_FAILED" not in str(error):
            raise DaybookError(f"TLS failed for {connection}. Check its endpoint_url and verify.") from error
        raise PermanentError(
            f"The certificate of the server in {connection} is not trusted. Set its extra `verify` to your CA bundle."
        ) from error
    except (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError) as error:
        raise DaybookError(
            f"Cannot reach S3 for {target[:200]}, or it stopped answering ({type(error).__name__}). "
            f"Check that the server is up, and the endpoint_url of {connection}."
        ) from error
    except ResponseParserError as error:
        raise not_s3(conn_id) from error
    except boto.ParamValidationError:
        # boto3's message repeats the value, which may be an encryption key.
        raise PermanentError(f"An argument in the extra of {connection} is not valid for S3. Correct it.") from None
    except boto.BotoCoreError as error:
        raise PermanentError(f"Cannot use {connection}: {one_line(error)}. Correct its extra.") from error


def not_s3(conn_id: str) -> DaybookError:
    return DaybookError(
        f"The reply did not come from S3; it may be an error page. Check the endpoint_url of connection {conn_id} "
        "and any proxy."
    )


def one_line(cause: object) -> str:
    return " ".join(str(cause).split())[:150].rstrip(".")


def _refusal(error: boto.ClientError, connection: str, target: str) -> DaybookError:
    details = error.response.get("Error", {})
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    code = details.get("Code") or str(status)
    said = one_line(f"{code}: {details.get('Message') or 'no reason given'}")
    if code in ("NoSuchBucket", "InvalidBucketName"):
        bucket = target.split("/")[2]
        advice = "Create it, or correct the name" if bucket == bucket.lower() else "Write its name in lower case"
        return PermanentError(f"Bucket {bucket} does not exist on the server of {connection}. {advice}.")
    if code in _WRONG_KEYS:
        return PermanentError(f"The keys of {connection} were refused ({code}). Correct or renew them.")
    if code == "RequestTimeTooSkewed":
        return PermanentError("S3 refused the request because this machine's clock is wrong. Set the clock.")
    if code in _WRONG_REGION:
        return PermanentError(f"{target} is in another region. Set region_name in the extra of {connection}.")
    if code in _CONFLICTS or status == 412:
        return ConflictError(f"Another writer changed {target} at the same time. Run again.")
    if code in ("BadDigest", "XAmzContentSHA256Mismatch"):
        return DamagedError(f"{target} was damaged on its way and S3 refused it. Run again.")
    if status == 501 or code == "NotImplemented":
        return UnsupportedError(f"The server of {connection} lacks a part of S3 ({said}). Upgrade it, or use another.")
    if status >= 500 or status == 429 or code in _PASSING:
        return DaybookError(f"S3 failed on {target} ({said}). Check the server and its free space, and run again.")
    if error.operation_name.startswith("AssumeRole"):
        return PermanentError(f"Cannot assume the role of {connection} ({said}). Check role_arn and its trust policy.")
    if status == 403:
        return DeniedError(f"S3 denied {error.operation_name} on {target}. Allow it for the keys of {connection}.")
    if code == "NoSuchKey" or (status == 404 and error.operation_name == "HeadObject"):
        return MissingError(f"{target} is gone. Run again.")
    # Without S3's own code the reply was cut short, or came from something in between.
    kind = DaybookError if code.isdigit() else PermanentError
    return kind(f"S3 refused {target} ({said}). Check the endpoint_url and extra of {connection}.")
