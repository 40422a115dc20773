"""An HTTP/1.1 connection: what aiohttp does with one, and what it would get wrong for llmsim."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any, Protocol

from aiohttp import web

from llmsim.server.clock import let_others_run, sleep
from llmsim.server.transport.connection import Connection

# Seconds after each probe. A proxy in between notices that its client has gone only by passing one on.
_PROBE_INTERVALS = (0.01, 0.05, 0.25, 1.0)
_TURNS_TO_BEGIN = 8  # Of the loop, from a request's last byte to its handler.


class Probed(Protocol):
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
        self._on_unreadable = on_unreadable
        self._last_start = b""  # How the last request began.
        self._draining: asyncio.Task[None] | None = None

    def data_received(self, data: bytes) -> None:
        self.connection.cancel_idle_timer()
        if data.startswith((b"POST ", b"GET ")):
            self._last_start = data[:300]
        super().data_received(data)

    def handle_error(
        self,
        request: web.BaseRequest,
        status: int = 500,
        exc: BaseException | None = None,
        message: str | None = None,
    ) -> web.StreamResponse:
        if status == 400 and self._last_start.startswith(b"POST "):
            # aiohttp's message goes on to quote the request, credentials and all.
            cause = (message or "").strip().partition("\n")[0].split("b'")[0].split('b"')[0]
            self._on_unreadable(self._last_start.split(b" ")[1].decode("latin-1"), cause.rstrip(": "))
        return super().handle_error(request, status, exc, message)

    def eof_received(self) -> bool:  # type: ignore[override]
        """The client has left, or has only finished sending, as `nc` does. The two look the same."""
        self._draining = asyncio.create_task(self._serve_what_has_arrived())
        return True

    async def _serve_what_has_arrived(self) -> None:
        """Go on for a client that still listens. One that has left answers a probe with a reset."""
        probes = 0
        await let_others_run(_TURNS_TO_BEGIN)
        while self.transport is not None and (request := self.in_flight) is not None:
            if probes < len(_PROBE_INTERVALS) and not request.probe():
                break
            if not self._was_reset():
                await sleep(_PROBE_INTERVALS[min(probes, len(_PROBE_INTERVALS) - 1)])
            if self._was_reset():
                break
            probes += 1
        if self.transport is not None:
            self.transport.close()

    def _was_reset(self) -> bool:
        if self.transport is None or self.transport.is_closing():
            return True
        if self.transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.transport.abort()
        return self.transport.is_closing()
