"""An HTTP/1.1 connection: what aiohttp does with one, and what it would get wrong for llmsim."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any, Protocol

from aiohttp import web

from llmsim.server.clock import let_others_run, sleep
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.hang_ups import INTERVAL, until_hung_up
from llmsim.server.transport.http1_parser import LenientParser, Parser

# Seconds after each probe. A proxy in between notices that its client has gone only by passing one on.
_PROBE_INTERVALS = (0.01, 0.05, 0.25, 1.0)
_TURNS_TO_BEGIN = 8  # Of the loop, from a request's last byte to its handler.
_BUFFER_BYTES = 64 << 10
# Where this version of aiohttp keeps a connection's parser, until the connection is lost.
_PARSER = "_request_parser" if hasattr(web.RequestHandler, "_request_parser") else "_parser"


class Probed(Protocol):
    @property
    def has_arrived(self) -> bool:
        """Whether the request's whole body has."""

    def probe(self) -> bool:
        """Send a byte that changes nothing in the response. False if it has no room for one."""


class Http1Connection(web.RequestHandler):
    def __init__(
        self,
        manager: web.Server,
        connection: Connection,
        on_unreadable: Callable[[str, str], None],
        **settings: Any,
    ) -> None:
        """`on_unreadable` is told the target of a POST that is not valid HTTP, and what is wrong with it."""
        super().__init__(manager, **settings)
        self.connection = connection
        self.in_flight: Probed | None = None
        self._on_unreadable, self._settings = on_unreadable, settings
        self._read_all = False
        self._watching: asyncio.Task[None] | None = None
        setattr(self, _PARSER, Parser(getattr(self, _PARSER), self._make_lenient_parser))

    def _make_lenient_parser(self) -> LenientParser:
        sizes = {name: value for name, value in self._settings.items() if name.startswith("max_")}
        failure = web.RequestPayloadError
        return LenientParser(self, self._loop, _BUFFER_BYTES, payload_exception=failure, **sizes)

    def data_received(self, data: bytes) -> None:
        self.connection.cancel_idle_timer()
        super().data_received(data)
        if len(self._messages) > (self.in_flight is None) and self._watching is None:
            self._watching = asyncio.create_task(self._watch_behind_queue())

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        start = b"" if (parser := getattr(self, _PARSER)) is None else parser.start[:300]
        if status == 400 and start.startswith(b"POST "):
            # aiohttp's message goes on to quote the request, credentials and all.
            cause = (message or "").strip().partition("\n")[0].split("b'")[0].split('b"')[0]
            self._on_unreadable(start.split(b" ")[1].decode("latin-1"), cause.rstrip(": "))
        return super().handle_error(request, status, exc, message)

    def eof_received(self) -> bool:  # type: ignore[override]
        """The client has left, or has only finished sending, as `nc` does. The two look the same."""
        if self._has_answered_all:
            return False
        self._read_all = True
        self._stop_watching()
        self._watching = asyncio.create_task(self._serve_what_has_arrived())
        return True

    @property
    def _has_answered_all(self) -> bool:
        return self._waiter is not None and not self._messages

    def connection_lost(self, exc: BaseException | None) -> None:
        self._stop_watching()
        super().connection_lost(exc)

    def _stop_watching(self) -> None:
        if self._watching is not None:
            self._watching.cancel()

    async def _watch_behind_queue(self) -> None:
        """aiohttp stops reading when enough pipelined requests wait, and then sees no end of the stream."""
        await until_hung_up(self.connection.transport)
        await self._serve_what_has_arrived()

    async def _serve_what_has_arrived(self) -> None:
        """Go on for a client that still listens. One that has left answers a probe with a reset."""
        probes = 0
        while not self._was_reset():
            await let_others_run(_TURNS_TO_BEGIN)
            request = self.in_flight
            if self._read_all and self._has_answered_all:
                break
            if request is None or not (request.has_arrived or self._read_all):
                await sleep(INTERVAL)
                continue
            if probes < len(_PROBE_INTERVALS) and not request.probe():
                break
            if not self._was_reset():
                await sleep(_PROBE_INTERVALS[min(probes, len(_PROBE_INTERVALS) - 1)])
            probes += 1
        if self.transport is not None:
            self.transport.close()

    def _was_reset(self) -> bool:
        if self.transport is None or self.transport.is_closing():
            return True
        if self.transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.transport.abort()
        return self.transport.is_closing()
