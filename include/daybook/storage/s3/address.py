"""A bucket and a prefix, as people type or paste them."""

import re
from typing import NamedTuple

from daybook.errors import PermanentError


class Address(NamedTuple):
    bucket: str
    prefix: str  # ends with one slash, or is empty

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"


def parse_address(bucket: str, prefix: str = "") -> Address:
    """`bucket` is a name, s3://name/prefix or an ARN. `prefix` goes below any prefix that it has."""
    name, _, inner = re.sub(r"(?i)^(s3[an]?://|arn:aws[\w-]*:s3:::)", "", bucket.strip()).lstrip("/").partition("/")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,254}", name):
        # Not repeated in the message: a pasted address can hold keys.
        raise PermanentError(
            "The bucket is neither a name nor s3://name/prefix. A server's address belongs in the connection's "
            "endpoint_url, and keys in its login and password."
        )
    if "://" in prefix:
        raise PermanentError("prefix is a whole address. Put that in bucket, and leave prefix empty.")
    folders = [folder for folder in f"{inner}/{prefix.strip()}".replace("\\", "/").split("/") if folder]
    if any(folder in (".", "..") or re.search(r"[\x00-\x1f\x7f]", folder) for folder in folders):
        raise PermanentError("The prefix holds '.', '..' or a control character. Write it as plain folder names.")
    return Address(name, "".join(f"{folder}/" for folder in folders))
