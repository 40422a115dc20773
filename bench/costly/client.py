"""Send a request to a server on loopback, and read its reply for a limited time."""

import re
import socket
import time
from contextlib import suppress
from dataclasses import dataclass

from llmsim.protocols.registry import client_headers

_HEADERS = "".join([f"{name}: {value}\r\n" for name, value in client_headers("dummy").items()])
_KEPT = 4096


@dataclass
class Reply:
    start: bytes = b""  # The rest is thrown away.
    size: int = 0  # With the head and the chunks' framing.
    ended: bool = False
    seconds: float = 0

    @property
    def status(self) -> int | None:
        found = re.match(rb"HTTP/1.1 (\d{3})", self.start)
        return int(found[1]) if found else None

    @property
    def text(self) -> str:
        return " ".join(self.start.partition(b"\r\n\r\n")[2].decode(errors="replace").split())


def send(port: int, method: str, path: str, body: bytes = b"") -> socket.socket:
    """The server closes the connection behind its reply."""
    sock = socket.create_connection(("127.0.0.1", port), timeout=10)
    head = f"{method} {path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\nconnection: close\r\n{_HEADERS}"
    sock.sendall(f"{head}content-length: {len(body)}\r\n\r\n".encode() + body)
    return sock


def read(sock: socket.socket, seconds: float) -> Reply:
    reply, buffer, began = Reply(), bytearray(1 << 20), time.monotonic()
    with suppress(TimeoutError):
        while not reply.ended and (left := began + seconds - time.monotonic()) > 0:
            sock.settimeout(left)
            try:
                size = sock.recv_into(buffer)
            except ConnectionError:
                size = 0
            reply.start += buffer[: min(size, _KEPT - len(reply.start))]
            reply.size, reply.ended = reply.size + size, not size
    reply.seconds = time.monotonic() - began
    return reply


def fetch(port: int, method: str, path: str, body: bytes = b"", *, seconds: float) -> Reply:
    try:
        with send(port, method, path, body) as sock:
            return read(sock, seconds)
    except OSError:  # The server is gone, or takes nothing in.
        return Reply()
