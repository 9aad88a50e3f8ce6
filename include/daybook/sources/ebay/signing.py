"""HTTP message signatures (RFC 9421), which eBay demands of EU and UK sellers on every Finances call."""

import base64
import re
import time
from urllib.parse import urlsplit

import requests
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import load_der_private_key

from daybook.errors import PermanentError


class SigningKey:
    def __init__(self, private_key: str, jwe: str) -> None:
        """`private_key` is PKCS#8: bare base64 as eBay returns it, or PEM, whatever became of its line breaks."""
        self._jwe = "".join(jwe.split())
        try:
            key = load_der_private_key(base64.b64decode(re.sub(r"-----[A-Z ]+-----|\\n", "", private_key)), None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            key = None
        if not isinstance(key, ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey):
            raise PermanentError(
                "The connection's signing key is not an Ed25519 or RSA private key. "
                "Paste it again, or clear both signing fields and run `daybook connect ebay`."
            )
        self._key = key

    def sign(self, request: requests.PreparedRequest) -> None:
        """For a request without a body."""
        url = urlsplit(str(request.url))
        covered = {
            "x-ebay-signature-key": self._jwe,
            "@method": str(request.method),
            "@path": url.path,
            "@authority": url.netloc,
        }
        request.headers["x-ebay-signature-key"] = self._jwe
        request.headers.update(self.headers(covered, f"created={int(time.time())}"))

    def headers(self, covered: dict[str, str], parameters: str) -> dict[str, str]:
        names = " ".join(f'"{name}"' for name in covered)
        signature_input = f"({names});{parameters}"
        lines = {**covered, "@signature-params": signature_input}
        base = "\n".join(f'"{name}": {value}' for name, value in lines.items()).encode()
        if isinstance(self._key, rsa.RSAPrivateKey):
            signature = self._key.sign(base, padding.PKCS1v15(), hashes.SHA256())  # eBay rejects PSS
        else:
            signature = self._key.sign(base)
        return {
            "Signature-Input": f"sig1={signature_input}",
            "Signature": f"sig1=:{base64.b64encode(signature).decode()}:",
        }
