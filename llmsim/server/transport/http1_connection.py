"""An HTTP/1 connection: one task that parses its requests and serves them in turn.

Nothing is parsed before it is needed, so a client that sends too far ahead is simply not read.
"""

import asyncio
import logging
import socket
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import formatdate

from aiohttp import StreamReader
from aiohttp.http import SERVER_SOFTWARE, HttpProcessingError, RawRequestMessage
from aiohttp.http_exceptions import BadHttpMethod

from llmsim.server.bursts import expect_next_stage
from llmsim.server.clock import let_others_run, sleep
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.hang_ups import INTERVAL, has_hung_up
from llmsim.server.transport.http1 import Handler, Http1Channel
from llmsim.server.transport.http1_parser import BLOCK_BYTES, Parser, RequestPayloadError

_LOG = logging.getLogger("llmsim")
# Seconds after each probe. A proxy in between notices that its client has gone only by passing one on.
_PROBE_INTERVALS = (0.01, 0.05, 0.25, 1.0)
_TURNS_TO_BEGIN = 8  # Of the loop, from a request's last byte to its handler.
_PIECE_BYTES = 32 << 10  # Parsed in one turn of the loop. They may be thousands of chunks or requests.
_MOST_PIECES = 32  # That wait to be parsed.
_LINGER_SECONDS = 10


class Http1Connection(asyncio.Protocol):
    def __init__(
        self, handler: Handler, connection: Connection, on_unreadable: Callable[[str, str], None]
    ) -> None:
        """`on_unreadable` is told the target of a POST that is not valid HTTP, and what is wrong with it."""
        self._handler, self._connection, self._on_unreadable = handler, connection, on_unreadable
        self._transport, self._loop = connection.transport, asyncio.get_running_loop()
        self._parser = Parser(self._loop)
        self._pieces: deque[bytes] = deque()  # Received, and not yet parsed.
        self._requests: deque[tuple[RawRequestMessage, StreamReader]] = deque()  # Parsed, and not yet served.
        self._mistake: HttpProcessingError | None = None  # What came behind those.
        self._in_flight: Http1Channel | None = None
        self._arrival: asyncio.Future[None] | None = None  # While there is nothing to do without more bytes.
        self._has_room = asyncio.Event()  # For more of a response.
        self._has_room.set()
        self._is_paused = self._read_all = False
        self._serving: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None

    # What the transport reports.

    def data_received(self, data: bytes) -> None:
        if self._connection.idle_timeout is not None:
            self._connection.cancel_idle_timer()
        if len(data) <= _PIECE_BYTES:
            self._pieces.append(data)
        else:
            self._pieces += [data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES)]
        if self._arrival is not None:
            self._parse(self._pieces.popleft())  # In a burst, the parser stays in the CPU's cache.
            if not self._arrival.done():  # It is cancelled when lingering ends.
                self._arrival.set_result(None)
                expect_next_stage()
            self._arrival = None
        elif len(self._pieces) >= _MOST_PIECES:
            self._is_paused = True
            self._transport.pause_reading()
            self._watching = self._watching or asyncio.create_task(self._watch_while_paused())

    def eof_received(self) -> bool:
        """The client has left, or has only finished sending, as `nc` does. The two look the same."""
        if self._arrival is not None:
            return False
        self._read_all = True
        self._stop_watching()
        self._watching = asyncio.create_task(self._probe_until_gone())
        return True

    def pause_writing(self) -> None:
        self._has_room.clear()

    def resume_writing(self) -> None:
        self._has_room.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_watching()
        if self._serving is not None:
            self._serving.cancel()
            self._serving = None

    # The task.

    async def serve(self) -> None:
        """Until the connection ends. It is cancelled if the client leaves."""
        self._serving = asyncio.current_task()
        try:
            with suppress(OSError):  # The client may have gone.
                sock = self._transport.get_extra_info("socket")
                sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            await self._serve_requests()
        except ConnectionError:
            pass
        except Exception:
            _LOG.exception("llmsim has a bug: please report this traceback")
        finally:
            self._transport.close()
            self._parser.close()

    async def _serve_requests(self) -> None:
        connection, transport, requests = self._connection, self._transport, self._requests
        while not transport.is_closing():
            if requests:
                await let_others_run()
            while not requests:
                if self._mistake is not None:
                    self._refuse(self._mistake)
                    return
                await self._parse_more()
            message, body = requests.popleft()
            channel = self._in_flight = Http1Channel(message, body, connection, self)
            connection.begin_request()
            try:
                await self._handler(channel)
            finally:
                self._in_flight = None
                connection.end_request(transport.close)
            if not (body.is_eof() or await self._linger(body)) or not channel.reusable:
                return
            del message, body, channel  # Or an idle connection would keep them.

    def _parse_more(self) -> Awaitable[None]:
        """Done when another piece has been parsed, and other connections have had a turn."""
        if self._pieces:
            self._parse(self._pieces.popleft())
            return let_others_run()
        if self._read_all:
            raise ConnectionError("The client sends no more.")
        if self._is_paused:
            self._is_paused = False
            self._transport.resume_reading()
        self._arrival = asyncio.Future(loop=self._loop)
        return self._arrival

    def _parse(self, data: bytes) -> None:
        try:
            requests, rest = self._parser.feed(data)
        except HttpProcessingError as error:
            self._mistake = error
        else:
            self._requests += requests
            if rest:
                self._pieces.appendleft(rest)

    async def _linger(self, body: StreamReader) -> bool:
        """Drop the rest of a body, since a close would reset a client that is sending. True if it ended."""
        try:
            async with asyncio.timeout(_LINGER_SECONDS):
                while not (body.is_eof() or self._transport.is_closing()):
                    await self.read(body)
        except (RequestPayloadError, HttpProcessingError) as error:
            _warn(error)
        except TimeoutError:
            pass
        return body.is_eof()

    def _refuse(self, mistake: HttpProcessingError) -> None:
        if (start := self._parser.start[:300]).startswith(b"POST "):
            # aiohttp's message goes on to quote the request, credentials and all.
            cause = mistake.message.strip().partition("\n")[0].split("b'")[0].split('b"')[0]
            self._on_unreadable(start.split(b" ")[1].decode("latin-1"), cause.rstrip(": "))
        if self._connection.reused or not isinstance(mistake, BadHttpMethod):  # Else it is another protocol.
            _warn(mistake)
        text = mistake.message.encode("utf-8", "replace")
        head = (
            "HTTP/1.0 400 Bad Request\r\nContent-Type: text/plain; charset=utf-8\r\n"
            f"Content-Length: {len(text)}\r\nDate: {formatdate(usegmt=True)}\r\n"
            f"Server: {SERVER_SOFTWARE}\r\n\r\n"
        )
        self._transport.write(head.encode() + text)

    # For the channel.

    async def read(self, body: StreamReader) -> bytes:
        while True:
            if self._mistake is None:
                self._parse(b"")  # The parser stops when it has inflated a block, and goes on with this.
            if (block := body.read_nowait()) or body.is_eof():
                if len(block) >= BLOCK_BYTES:
                    await let_others_run()
                return block
            if self._mistake is not None:
                raise RequestPayloadError
            await self._parse_more()

    async def drain(self) -> None:
        await self._has_room.wait()

    def invite_body(self) -> None:
        self._transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    # A client that may have left.

    def _stop_watching(self) -> None:
        if self._watching is not None:
            self._watching.cancel()
            self._watching = None

    async def _watch_while_paused(self) -> None:
        """A transport that is not reading sees no end of the stream."""
        while self._is_paused:
            if has_hung_up(self._transport):
                await self._probe_until_gone()
                return
            await sleep(INTERVAL)
        self._watching = None

    async def _probe_until_gone(self) -> None:
        """Go on for a client that still listens. One that has left answers a probe with a reset."""
        probes = 0
        while not self._was_reset():
            await let_others_run(_TURNS_TO_BEGIN)
            channel = self._in_flight
            if channel is None or channel.is_reading or not (channel.has_arrived or self._read_all):
                await sleep(INTERVAL)
                continue
            if probes < len(_PROBE_INTERVALS) and not channel.probe():
                break
            if not self._was_reset():
                await sleep(_PROBE_INTERVALS[min(probes, len(_PROBE_INTERVALS) - 1)])
            probes += 1
        self._transport.close()

    def _was_reset(self) -> bool:
        if self._transport.is_closing():
            return True
        if self._transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self._transport.abort()
        return self._transport.is_closing()


def _warn(error: Exception) -> None:
    """Without its message, which quotes the request."""
    _LOG.warning("a request was not valid HTTP (%s)", type(error).__name__)
