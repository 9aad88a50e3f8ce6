"""Stands between the client and SeaweedFS, to count requests and to act like servers that we do not have."""

import http.client
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)


def refusal(status, code):
    return Reply(status, f"<Error><Code>{code}</Code><Message>refused by the test</Message></Error>".encode())


def signed_again(request, seaweed):
    """For a request that the test has changed."""
    outgoing = AWSRequest(request.method, seaweed.endpoint + request.target, request.headers, request.body)
    S3SigV4Auth(Credentials(seaweed.key, seaweed.secret), "s3", "us-east-1").add_auth(outgoing)
    return replace(request, headers=dict(outgoing.headers))


ERROR_PAGE = Reply(200, b"<html><body><h1>We will be right back</h1></body></html>", {"content-type": "text/html"})


class Proxy:
    """Set `handle` to a function of a Request. It returns a Reply, perhaps from `forward`, or None to hang up."""

    def __init__(self, port):
        self.port = port
        self.requests = []
        self.handle = self.forward

    def forward(self, request):
        upstream = http.client.HTTPConnection("127.0.0.1", self.port)
        upstream.request(request.method, request.target, request.body, request.headers)
        reply = upstream.getresponse()
        result = Reply(reply.status, reply.read(), {name.lower(): value for name, value in reply.getheaders()})
        upstream.close()
        return result

    def on(self, matches, action, times=10**9):
        """Use `action` for the first `times` requests that match, and the earlier rules for the others."""
        otherwise, turns = self.handle, iter(range(times))
        self.handle = lambda r: action(r) if matches(r) and next(turns, None) is not None else otherwise(r)

    def sent(self, method):
        return [request for request in self.requests if request.method == method]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        headers = {name.lower(): value for name, value in self.headers.items() if name.lower() != "expect"}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.proxy.requests.append(request)
        reply = self.server.proxy.handle(request)
        if reply is None:
            self.close_connection = True
            return
        headers = {"content-length": str(len(reply.body)), "date": self.date_time_string(), **reply.headers}
        headers.pop("transfer-encoding", None)
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)
            self.close_connection |= len(reply.body) < int(headers["content-length"])

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass  # clients that are killed or time out


@contextmanager
def proxy_to(port, tls=None):
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.proxy = Proxy(port)
        server.proxy.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.proxy
        finally:
            server.shutdown()
