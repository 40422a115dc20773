"""HTTP/1.1 and 1.0. aiohttp parses the requests, and llmsim writes every byte of the responses."""

from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from io import BytesIO
from itertools import accumulate
from operator import itemgetter
from typing import Protocol
from urllib.parse import unquote

from aiohttp import StreamReader
from aiohttp.http import HttpProcessingError, RawRequestMessage

from llmsim.server.transport.arrival import waited
from llmsim.server.transport.breaking import break_off
from llmsim.server.transport.channel import Channel, too_large
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.http1_parser import RequestPayloadError
from llmsim.wire.http import HeaderList, HttpRequest, Refusal, has_body, phrase
from llmsim.wire.sources import Batch, Chunks, StockBatch
from llmsim.wire.steps import End, Head
from llmsim.wire.stock import Stock


class Flow(Protocol):
    """What a channel needs from whoever reads and writes its connection."""

    async def read(self, body: StreamReader) -> bytes:
        """The next block of a body. Raises RequestPayloadError or HttpProcessingError."""

    async def drain(self) -> None: ...

    def invite_body(self) -> None:
        """Answer `Expect: 100-continue`."""


class Http1Channel(Channel):
    reusable = False  # The response is whole, and the connection can serve another request.
    is_reading = False  # It waits for more of the request's body.
    _head = b""  # Until it is sent.
    _chunked = _bodiless = _has_begun = False
    _probes = 0  # Bytes of the status line that went ahead of it.

    def __init__(
        self, message: RawRequestMessage, body: StreamReader, connection: Connection, flow: Flow
    ) -> None:
        url, is_current = message.url, message.version >= (1, 1)
        if url.absolute:
            url = url.relative()
        raw_path = url.raw_path
        path = unquote(raw_path) if "%" in raw_path else raw_path
        http = self.request = HttpRequest(message.method, path, raw_path, b"", message.headers)
        http.query, http.tls = url.raw_query_string, connection.is_encrypted
        http.connection, http.reused = connection.number, connection.reused
        if not is_current:
            http.version, http.chunked_replies = "1.0", False
        self.raw_headers, self.connection = message.raw_headers, connection
        self._body, self._flow, self._transport = body, flow, connection.transport
        self._keeps_alive = is_current and not message.should_close

    @property
    def is_closed(self) -> bool:
        return self._transport.is_closing()

    @property
    def unsent(self) -> int:
        return self._transport.get_write_buffer_size()

    def waited(self) -> float:
        return waited(self._transport)

    async def read_body(self, most: int, what: str) -> bytes:
        """One that says that it is too large is refused before it is read."""
        body, headers = self._body, self.request.headers
        if body.is_eof() and body.total_bytes <= most and "expect" not in headers:
            return body.read_nowait()
        if int(headers.get("content-length", 0)) <= most:
            if headers.get("expect", "").lower() == "100-continue" and self.request.version != "1.0":
                self._flow.invite_body()
            if len(data := await self._read_beyond(most)) <= most:
                return data
        self._keeps_alive = False  # What is left of the body would be taken for the next request.
        raise too_large(most, what)

    async def _read_beyond(self, most: int) -> bytes:
        """The whole body, or more than so many of its bytes."""
        data, self.is_reading = BytesIO(), True  # To join 64 MiB at the end would hold up the loop.
        try:
            while data.tell() <= most and not self._body.at_eof():
                data.write(await self._flow.read(self._body))
        except (RequestPayloadError, HttpProcessingError):
            self._keeps_alive = False
            raise Refusal(
                400, "The request body does not match its Content-Encoding or its chunks."
            ) from None
        finally:
            self.is_reading = False
        return data.getvalue()

    def send_head(self, head: Head) -> None:
        headers = head.headers if self._keeps_alive else _saying_close(head.headers)
        self._head = _head_of(head.status, tuple(headers))
        self._bodiless = not has_body(self.request.method, head.status)
        self._chunked = head.chunked and not self._bodiless
        self._keeps_alive = self._keeps_alive and not head.closes

    def send(self, batches: Iterable[Chunks]) -> None:
        self._write(batches, b"")

    async def drain(self) -> None:
        await self._flow.drain()

    def finish(self, batches: Iterable[Chunks] = ()) -> None:
        self._write(batches, b"0\r\n\r\n" if self._chunked else b"")
        self.reusable = self._keeps_alive

    def _write(self, batches: Iterable[Chunks], last: bytes) -> None:
        parts, self._head = [self._head[self._probes :]], b""
        if self._chunked:
            for batch in batches:
                if isinstance(batch, Batch):
                    parts += _chunks(batch)
                elif batch:
                    parts.append(b"%x\r\n%b\r\n" % (len(batch), batch))
        elif not self._bodiless:
            for batch in batches:
                parts.append(batch.joined() if isinstance(batch, Batch) else batch)
        parts.append(last)
        if data := b"".join(parts):
            self._has_begun = True
            self._transport.write(data)

    @property
    def has_arrived(self) -> bool:
        return self._body.is_eof()

    def probe(self) -> bool:
        """Every status line starts alike, and a chunk's size may have leading zeros."""
        if not self.has_arrived or (self._has_begun and not self._chunked):
            return False
        if self._has_begun:
            self._transport.write(b"0")
        else:
            self._transport.write(b"HTTP/1.1 "[self._probes : self._probes + 1])
            self._probes += 1
        return True

    async def break_off(self, end: End) -> None:
        await break_off(self._transport, end)

    def abort(self) -> None:
        self._transport.abort()

    # For the recorder, which passes on another server's response as it came.

    def relay(self, data: bytes) -> None:
        self._transport.write(data if self._has_begun else data[self._probes :])
        self._has_begun = True

    def finish_relay(self, *, closes: bool) -> None:
        self.reusable = self._keeps_alive and not closes


@lru_cache(16)  # A stream's head is often that of the one before.
def _head_of(status: int, headers: tuple[tuple[str, str], ...]) -> bytes:
    lines = [f"HTTP/1.1 {status} {phrase(status)}", *map(": ".join, headers), "", ""]
    if not "".join(lines).isprintable():  # A dialect may repeat a client's text in a header.
        lines = [" ".join(line.replace("\0", " ").splitlines()) for line in lines]
    return "\r\n".join(lines).encode("utf-8", "replace")


def _saying_close(headers: HeaderList) -> HeaderList:
    """Or the client would send its next request on a connection that is closing."""
    kept = [
        (name, value) for name, value in headers if f"{name}: {value}".lower() != "connection: keep-alive"
    ]
    return kept if any(name.lower() == "connection" for name, _ in kept) else [*kept, ("connection", "close")]


def _chunks(batch: Batch) -> list[bytes]:
    """In parts, so that their bytes are copied only once."""
    if type(batch) is StockBatch:
        return _stock_chunks(batch)
    prefix, middles, suffix = batch.prefix, batch.middles, batch.suffix
    if len(middles) == 1:
        return [b"%x\r\n" % batch.size, prefix, middles[0], suffix, b"\r\n"] if batch.size else []
    # What stands between two middles depends only on the second one's length, so it is built once for each.
    sizes, shared = batch.sizes, len(prefix) + len(suffix)
    joints = {size: b"%b\r\n%x\r\n%b" % (suffix, size + shared, prefix) for size in set(sizes)}
    parts = [suffix + b"\r\n"] * (2 * len(middles) + 1)
    parts[:-1:2] = itemgetter(*sizes)(joints) if sizes else ()
    parts[1::2] = middles
    parts[0] = parts[0][len(suffix) + 2 :]
    return parts


def _stock_chunks(batch: StockBatch) -> list[bytes]:
    stretch, prefix, suffix = batch.stretch, batch.prefix, batch.suffix
    shared = len(prefix) + len(suffix)
    outline, edges = _outline(stretch.stock, shared)
    ours = outline[edges[stretch.start] : edges[stretch.stop]]
    own = [b"%x\r\n%b%b%b\r\n" % (shared + len(middle), prefix, middle, suffix) for middle in stretch.own]
    return [*own, ours.replace(b"\2", suffix + b"\r\n").replace(b"\1", prefix)]


@lru_cache(64)
def _outline(stock: Stock, shared: int) -> tuple[bytes, list[int]]:
    """The chunks of a whole stock and their edges, with bytes that no JSON has for the prefix and suffix."""
    chunks = [b"%x\r\n\1%b\2" % (len(value) + shared, value) for value in stock.values]
    return b"".join(chunks), [*accumulate(map(len, chunks), initial=0)]


Handler = Callable[[Http1Channel], Awaitable[None]]
