"""llmsim's handler in an aiohttp application, whose connections belong to another program."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import count
from weakref import WeakKeyDictionary

from aiohttp import StreamReader, web
from aiohttp.http import RawRequestMessage

from llmsim.server.transport.connection import Connection
from llmsim.server.transport.hang_ups import until_hung_up
from llmsim.server.transport.http1 import Handler, Http1Channel
from llmsim.server.transport.http1_parser import RequestPayloadError

_CONNECTIONS: WeakKeyDictionary[asyncio.Task[None], Connection] = WeakKeyDictionary()  # Each has one task.
_NUMBERS = count(1)


def application(handler: Handler, on_shutdown: Callable[[], None]) -> web.Application:
    async def shut_down(_: web.Application) -> None:
        on_shutdown()

    app = web.Application()
    app.router.add_route("*", "/{path:(?s:.*)}", partial(_serve, handler))
    app.on_shutdown.append(shut_down)
    return app


class _Flow:
    def __init__(self, request: web.Request) -> None:
        self._writer = request.writer

    async def read(self, body: StreamReader) -> bytes:
        try:
            return await body.readany()
        except web.RequestPayloadError:
            raise RequestPayloadError from None

    async def drain(self) -> None:
        await self._writer.drain()

    def invite_body(self) -> None:
        """The application has done so."""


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


async def _serve(handler: Handler, request: web.Request) -> web.StreamResponse:
    written = _Written()
    if request.transport is not None:
        if request.task not in _CONNECTIONS:
            _CONNECTIONS[request.task] = Connection(next(_NUMBERS), request.transport)
        connection = _CONNECTIONS[request.task]
        channel = Http1Channel(_message(request), request.content, connection, _Flow(request))
        connection.begin_request()
        try:
            await _until_client_leaves(handler, channel)
        finally:
            connection.end_request(connection.transport.close)
        written.reusable = channel.reusable
    return written


def _message(request: web.Request) -> RawRequestMessage:
    """As the program's middleware has left it."""
    return RawRequestMessage(
        method=request.method,
        path=request.raw_path,
        version=request.version,
        headers=request.headers,
        raw_headers=request.raw_headers,
        should_close=not request.keep_alive,
        compression=None,
        upgrade=False,
        chunked=False,
        url=request.rel_url,
    )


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
