"""An HTTP client that hides nothing: each chunk, when it came, and how the connection ended.

The usual clients drop the bytes that arrive together with a break, and cannot tell FIN from RST.
"""

import asyncio
import os
import re
import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Generator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal
from urllib.parse import unquote, urlsplit

from llmsim.wire.http import Headers

_CONNECT_SECONDS = 10


class UnreachableError(Exception):
    pass


class Target:
    """A server's root. Raises ValueError for a bad URL."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.query:
            raise ValueError("write a server's root, such as http://127.0.0.1:4000")
        self.tls = parts.scheme == "https"
        self.host, self.port = parts.hostname, parts.port or (443 if self.tls else 80)
        self.authority = parts.netloc.rpartition("@")[2]
        self.prefix = parts.path.rstrip("/").removesuffix("/v1")  # A client's base URL will do too.
        self.url = f"{parts.scheme}://{self.authority}{self.prefix}"
        login = unquote(f"{parts.username}:{parts.password or ''}").encode()
        self.headers: Headers = [("authorization", f"Basic {b64encode(login).decode()}")] * bool(
            parts.username
        )


@dataclass
class Received:
    """A response, or as much of it as has come. Times are seconds since the request."""

    status: int | None = None
    headers: Headers = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    ended: Literal["open", "clean", "close", "reset"] = "open"
    head_time: float = 0
    times: list[float] = field(default_factory=list)

    @property
    def body(self) -> bytes:
        return b"".join(self.chunks)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    @property
    def chunked(self) -> bool:
        return "chunked" in (self.header("transfer-encoding") or "").lower()


def parse_head(head: bytes) -> tuple[int, Headers]:
    first, *lines = re.split(r"\r?\n", head.decode("utf-8", "replace").strip())
    status = re.match(r"HTTP/[\d.]+ ([1-5]\d\d)\b", first)
    if status is None:
        raise ValueError(f"{first[:60]!r} is not an HTTP status line")
    fields = (line.partition(":") for line in lines)
    return int(status[1]), [(name.strip(), value.strip()) for name, colon, value in fields if colon]


class ResponseReader:
    """Fills in `received` from a connection's bytes. Raises ValueError if they are not HTTP."""

    def __init__(self, bodiless: bool = False) -> None:
        self.received = Received()
        self._buffer = bytearray()
        self._started = monotonic()
        self._in_data = self._until_close = False
        self._steps = self._read(bodiless)

    def feed(self, data: bytes) -> None:
        self._buffer += data
        next(self._steps, None)

    def close(self, reset: bool = False) -> None:
        if self.received.ended == "open":
            if self._in_data:
                self._take(len(self._buffer))
            self.received.ended = "reset" if reset else "clean" if self._until_close else "close"

    def _read(self, bodiless: bool) -> Generator[None, None, None]:
        received, status = self.received, 100
        while status < 200:
            status, received.headers = parse_head((yield from self._through(b"\r\n\r\n")))
        received.status, received.head_time = status, monotonic() - self._started
        length = received.header("content-length")
        if bodiless or status in (204, 304):
            pass
        elif received.chunked:
            while size := int((yield from self._through(b"\r\n")).partition(b";")[0], 16):
                yield from self._data(size)
                yield from self._through(b"\r\n")
            while (yield from self._through(b"\r\n")) != b"\r\n":
                pass
        elif length is not None:
            yield from self._data(int(length))
        else:
            self._until_close = True
            while True:
                self._take(len(self._buffer))
                yield
        received.ended = "clean"

    def _through(self, mark: bytes) -> Generator[None, None, bytes]:
        while (at := self._buffer.find(mark)) < 0:
            if self.received.status is None and not b"HTTP/".startswith(self._buffer[:5]):
                parse_head(bytes(self._buffer[:80]))
            yield
        found = bytes(self._buffer[: at + len(mark)])
        del self._buffer[: len(found)]
        return found

    def _data(self, size: int) -> Generator[None, None, None]:
        self._in_data = True
        while len(self._buffer) < size:
            yield
        self._in_data = False
        self._take(size)

    def _take(self, size: int) -> None:
        if size > 0:
            self.received.chunks.append(bytes(self._buffer[:size]))
            self.received.times.append(monotonic() - self._started)
            del self._buffer[:size]


class Connection(asyncio.Protocol):
    """One request's connection. Iterate over it for the raw bytes, or `finish` it."""

    def __init__(self, bodiless: bool) -> None:
        self._reader = ResponseReader(bodiless)
        self.received = self._reader.received
        self._arrivals: asyncio.Queue[bytes | Exception | None] = asyncio.Queue()

    def data_received(self, data: bytes) -> None:
        self._arrivals.put_nowait(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._arrivals.put_nowait(exc)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self.received.ended == "open":
            yield await self.read()

    async def read(self) -> bytes:
        arrival = await self._arrivals.get()
        if not isinstance(arrival, bytes):
            self._reader.close(reset=isinstance(arrival, ConnectionResetError))
            return b""
        try:
            self._reader.feed(arrival)
        except ValueError as error:
            raise UnreachableError(f"the answer is not HTTP/1.1: {error}") from None
        return arrival

    async def finish(self) -> Received:
        while self.received.ended == "open":
            await self.read()
        return self.received


@asynccontextmanager
async def request(
    target: Target, method: str, path: str, headers: Headers, body: bytes, version: str = "1.1"
) -> AsyncIterator[Connection]:
    """Send a request. Leaving the block hangs up."""
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            transport, connection = await asyncio.get_running_loop().create_connection(
                lambda: Connection(method == "HEAD"), target.host, target.port, ssl=target.tls or None
            )
    except (OSError, UnicodeError) as error:
        raise UnreachableError(f"cannot reach {target.url}: {_reason(error)}") from None
    given = {name.lower() for name, _ in headers}
    headers = [("host", target.authority), *(one for one in target.headers if one[0] not in given), *headers]
    if body or method not in ("GET", "HEAD"):
        headers.append(("content-length", str(len(body))))
    lines = [f"{method} {target.prefix}{path} HTTP/{version}", *(f"{k}: {v}" for k, v in headers), "", ""]
    try:
        transport.write("\r\n".join(lines).encode("utf-8", "surrogateescape") + body)
        yield connection
    finally:
        transport.abort()


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError) and (error.errno or 0) > 0:
        return os.strerror(error.errno or 0)
    return str(error) or f"no answer in {_CONNECT_SECONDS} s"
