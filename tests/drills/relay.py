"""A TCP relay on loopback that can spoil one reply, whatever the protocol."""

import socket
import threading
from contextlib import suppress

PAGE = b"<html><body><h1>We will be right back</h1></body></html>"
HTML_REPLY = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (
    len(PAGE),
    PAGE,
)


class Relay:
    """Counts the pieces that the server sends. `arm` picks one of them, and what happens to it."""

    def __init__(self, server_port):
        self._server_port = server_port
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self.arm(None, 0)
        threading.Thread(target=self._accept, daemon=True).start()

    def arm(self, action, after):
        """`action` is "stall", "truncate", "html", or a function to call before the piece is passed on."""
        self._action, self._after, self.pieces, self.struck = action, after, 0, False

    def close(self):
        _end(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._server_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            requests = threading.Thread(target=_copy, args=[client, server], daemon=True)
            requests.start()
            try:
                while piece := server.recv(65536):
                    action = self._due(piece)
                    if action == "stall":
                        return requests.join()  # silent until the client gives up
                    if action in ("truncate", "html"):
                        return client.sendall(HTML_REPLY if action == "html" else piece[: len(piece) // 2])
                    if action:
                        action()
                    client.sendall(piece)
            finally:
                _end(client)

    def _due(self, piece):
        with self._lock:
            self.pieces += 1
            starts_reply = piece.startswith(b"HTTP/1.1 ")
            if (
                self._action
                and not self.struck
                and self.pieces > self._after
                and (starts_reply or self._action != "html")
            ):
                self.struck = True
                return self._action
        return None


def _copy(client, server):
    with suppress(OSError):
        while piece := client.recv(65536):
            server.sendall(piece)
    _end(server)


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
