"""HTTP/1.1 and 1.0. aiohttp parses the requests, and llmsim writes every byte of the responses."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from itertools import count
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from aiohttp import web
from aiohttp.http import HttpProcessingError

from llmsim.server.transport.arrival import waited
from llmsim.server.transport.breaking import break_off
from llmsim.server.transport.channel import Channel, too_large
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.hang_ups import until_hung_up
from llmsim.server.transport.http1_connection import Http1Connection
from llmsim.wire.http import HeaderList, HttpRequest, Refusal, has_body, phrase
from llmsim.wire.sources import Batch
from llmsim.wire.steps import End, Head


class Http1Channel(Channel):
    def __init__(self, request: web.BaseRequest, connection: Connection) -> None:
        url, is_current = request.rel_url, request.version >= (1, 1)
        self.request = HttpRequest(
            method=request.method,
            path=unquote(url.raw_path),
            raw_path=url.raw_path,
            headers=request.headers,
            query=url.raw_query_string,
            chunked_replies=is_current,
            version="1.1" if is_current else "1.0",
            tls=connection.is_encrypted,
            connection=connection.number,
            reused=connection.reused,
        )
        self.raw_headers, self.connection = request.raw_headers, connection
        self.reusable = False  # The response is whole, and the connection can serve another request.
        self._parsed, self._transport = request, connection.transport
        self._keeps_alive = is_current and request.keep_alive
        self._head = b""  # Until it is sent.
        self._chunked = self._bodiless = self._has_begun = False
        self._probes = 0  # Bytes of the status line that went ahead of it.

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
        request, blocks = self._parsed, []
        size = request.content_length or 0
        if size <= most:
            size, content = 0, request.content
            if "expect" in request.headers and _awaits_continue(request):
                self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            try:
                while size <= most and not content.at_eof():
                    blocks.append(await content.readany())
                    size += len(blocks[-1])
            except (web.RequestPayloadError, HttpProcessingError):
                self._keeps_alive = False
                raise Refusal(
                    400, "The request body does not match its Content-Encoding or its chunks."
                ) from None
        if size > most:
            self._keeps_alive = False  # What is left of the body would be taken for the next request.
            raise too_large(most, what)
        return b"".join(blocks)

    def send_head(self, head: Head) -> None:
        headers = head.headers if self._keeps_alive else _saying_close(head.headers)
        lines = [f"HTTP/1.1 {head.status} {phrase(head.status)}", *map(": ".join, headers), "", ""]
        if not "".join(lines).isprintable():  # A dialect may repeat a client's text in a header.
            lines = [" ".join(line.replace("\0", " ").splitlines()) for line in lines]
        self._head = "\r\n".join(lines).encode("utf-8", "replace")
        self._bodiless = not has_body(self.request.method, head.status)
        self._chunked = head.chunked and not self._bodiless
        self._keeps_alive = self._keeps_alive and not head.closes

    def send(self, batches: Iterable[Batch]) -> None:
        self._write(batches, b"")

    async def drain(self) -> None:
        await self._parsed.writer.drain()

    def finish(self, batches: Iterable[Batch] = ()) -> None:
        self._write(batches, b"0\r\n\r\n" if self._chunked else b"")
        self.reusable = self._keeps_alive

    def _write(self, batches: Iterable[Batch], last: bytes) -> None:
        body = () if self._bodiless else map(_chunks if self._chunked else Batch.joined, batches)
        data, self._head = b"".join([self._head[self._probes :], *body, last]), b""
        if data:
            self._has_begun = True
            self._transport.write(data)

    @property
    def has_arrived(self) -> bool:
        return self._parsed.content.is_eof()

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


def _awaits_continue(request: web.BaseRequest) -> bool:
    """HTTP/1.0 has no such response, and an aiohttp application has sent it already."""
    asks = request.headers["expect"].lower() == "100-continue"
    return asks and request.version >= (1, 1) and type(request) is web.BaseRequest


def _saying_close(headers: HeaderList) -> HeaderList:
    """Or the client would send its next request on a connection that is closing."""
    kept = [
        (name, value) for name, value in headers if f"{name}: {value}".lower() != "connection: keep-alive"
    ]
    return kept if any(name.lower() == "connection" for name, _ in kept) else [*kept, ("connection", "close")]


def _chunks(batch: Batch) -> bytes:
    prefix, middles, suffix = batch.prefix, batch.middles, batch.suffix
    if len(middles) == 1:
        return b"%x\r\n%b%b%b\r\n" % (batch.size, prefix, middles[0], suffix) if batch.size else b""
    # What stands between two middles depends only on the second one's length, so it is built once for each.
    sizes, shared = batch.sizes, len(prefix) + len(suffix)
    joints = {size: b"%b\r\n%x\r\n%b" % (suffix, size + shared, prefix) for size in set(sizes)}
    parts = [suffix + b"\r\n"] * (2 * len(middles) + 1)
    parts[:-1:2] = map(joints.__getitem__, sizes)
    parts[1::2] = middles
    parts[0] = parts[0][len(suffix) + 2 :]
    return b"".join(parts)


Handler = Callable[[Http1Channel], Awaitable[None]]


class _Written(web.StreamResponse):
    """Tells aiohttp that the response has been written."""

    reusable = False

    async def prepare(self, request: web.BaseRequest) -> None:
        pass

    async def write_eof(self, data: bytes = b"") -> None:
        pass

    @property
    def keep_alive(self) -> bool:
        return self.reusable


async def serve_request(handler: Handler, request: web.BaseRequest) -> web.StreamResponse:
    """An aiohttp handler, given llmsim's."""
    written = _Written()
    if request.transport is not None:
        own = request.protocol if type(request.protocol) is Http1Connection else None
        connection = _hosted(request.task, request.transport) if own is None else own.connection
        channel = Http1Channel(request, connection)
        connection.begin_request()
        try:
            if own is None:
                await _until_client_leaves(handler, channel)
            else:
                own.in_flight = channel
                await handler(channel)
        finally:
            if own is not None:
                own.in_flight = None
            connection.end_request(connection.transport.close)
        written.reusable = channel.reusable
    return written


async def _until_client_leaves(handler: Handler, channel: Http1Channel) -> None:
    """Another program's aiohttp may not cancel the handler of a client that has left."""
    serving = asyncio.current_task()
    assert serving is not None

    async def watch() -> None:
        await until_hung_up(channel.connection.transport)
        serving.cancel()

    watching = asyncio.create_task(watch())
    try:
        await handler(channel)
    finally:
        watching.cancel()


_HOSTED: WeakKeyDictionary[asyncio.Task[None], Connection] = WeakKeyDictionary()
_HOSTED_NUMBERS = count(1)


def _hosted(task: asyncio.Task[None], transport: asyncio.Transport) -> Connection:
    """A connection to an aiohttp application that another program runs. Each has one task."""
    if task not in _HOSTED:
        _HOSTED[task] = Connection(next(_HOSTED_NUMBERS), transport)
    return _HOSTED[task]


def application(handler: Handler, on_shutdown: Callable[[], None]) -> web.Application:
    async def shut_down(_: web.Application) -> None:
        on_shutdown()

    app = web.Application()
    app.router.add_route("*", "/{path:(?s:.*)}", partial(serve_request, handler))
    app.on_shutdown.append(shut_down)
    return app
