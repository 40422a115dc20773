"""An HTTP/2 connection: its streams, their turns to send, and its end. `h2` keeps the protocol's state."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import ProtocolError
from h2.settings import SettingCodes, Settings

from llmsim import limits
from llmsim.realtime import monotonic
from llmsim.server.transport.channel import too_large
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.http2 import TURN_BYTES, Http2Channel
from llmsim.server.transport.http2_frames import FrameCutter
from llmsim.server.transport.http2_headers import HeaderDecoder

_WINDOW = limits.MIB  # For uploads, on each stream and on the connection.
_TURN_SECONDS = 0.004  # Spent on a client's frames before other connections have a turn.


class Http2Connection(asyncio.Protocol):
    def __init__(
        self,
        handler: Callable[[Http2Channel], Awaitable[None]],
        connection: Connection,
        on_bad_connection: Callable[[str], None],
    ) -> None:
        self._handler, self._connection, self._on_bad_connection = handler, connection, on_bad_connection
        self._transport = connection.transport
        # A scenario may ask for headers that are wrong.
        self.h2 = H2Connection(H2Configuration(client_side=False, validate_outbound_headers=False))
        self.closes_when_idle = False
        self._frames = FrameCutter()
        self._channels: dict[int, Http2Channel] = {}
        self._waiting: dict[Http2Channel, None] = {}  # With something to send, in the order of their turns.
        self._tasks: set[asyncio.Task[None]] = set()  # A task can outlast its stream.
        self._out: list[bytes | memoryview] = []  # To be written before what h2 has.
        self._next_turn: asyncio.Handle | None = None  # For streams that had more than a turn's bytes.
        self._is_full = self._is_over = False
        self._unread = 0  # Bytes written since the socket was full.
        self._uploaded = 0  # At least the bytes in unfinished bodies: those that end are not taken off.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        settings = {
            SettingCodes.MAX_CONCURRENT_STREAMS: limits.HTTP2_STREAMS,
            SettingCodes.MAX_HEADER_LIST_SIZE: limits.HTTP2_HEADER_BYTES,
            SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW,
        }
        self.h2.local_settings = Settings(client=False, initial_values=settings)
        self.h2.decoder = HeaderDecoder()
        self.h2.initiate_connection()
        self.h2.increment_flow_control_window(_WINDOW - self.h2.inbound_flow_control_window)
        self.write()

    # From the client.

    def data_received(self, data: bytes) -> None:
        if self._is_over:
            return
        deadline = monotonic() + _TURN_SECONDS
        try:
            for frame in self._frames.take(data):
                for event in self.h2.receive_data(frame):
                    self._handle(event)
                if monotonic() > deadline:
                    self._transport.pause_reading()
                    asyncio.get_running_loop().call_soon(self._read_on)
                    break
        except ProtocolError as error:
            self._fail(error)
            return
        self._take_turns()
        if self._unread > limits.HTTP2_UNREAD_BYTES:
            self._on_bad_connection("its client goes on sending HTTP/2 frames, and reads none")
            self._transport.abort()

    def _read_on(self) -> None:
        self._transport.resume_reading()
        self.data_received(b"")

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.RequestReceived):
            self._begin(Http2Channel(self, self._connection, event.stream_id, event.headers))
        elif isinstance(event, events.DataReceived):
            self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            if event.stream_id in self._channels:
                self._receive(self._channels[event.stream_id], event.data)
        elif isinstance(event, events.StreamEnded) and event.stream_id in self._channels:
            self._channels[event.stream_id].end_upload()
        elif isinstance(event, events.StreamReset) and event.stream_id in self._channels:
            self.drop(self._channels[event.stream_id])

    def _begin(self, channel: Http2Channel) -> None:
        async def serve() -> None:
            await self._handler(channel)

        self._channels[channel.stream] = channel
        self._connection.begin_request()
        channel.task = asyncio.create_task(serve())
        channel.task.add_done_callback(partial(self._served, channel))
        self._tasks.add(channel.task)

    def _served(self, channel: Http2Channel, task: asyncio.Task[None]) -> None:
        self._tasks.remove(task)
        channel.task = None
        if not channel.is_finished:
            channel.abort()

    def _receive(self, channel: Http2Channel, data: bytes) -> None:
        channel.receive(data)
        self._uploaded += len(data)
        if self._uploaded > limits.HTTP2_UPLOAD_BYTES:  # Only then is the sum worth its cost.
            self._uploaded = sum(len(one.upload) for one in self._channels.values())
        if self._uploaded > limits.HTTP2_UPLOAD_BYTES:
            channel.refuse_upload(too_large(limits.HTTP2_UPLOAD_BYTES, "one connection's unfinished bodies"))

    def _fail(self, error: ProtocolError) -> None:
        # h2 goes on to quote headers, which may be credentials.
        cause = str(error).partition("b'")[0].partition('b"')[0].strip(" :.") or type(error).__name__
        self._on_bad_connection(f"it is not HTTP/2 that llmsim can read ({cause:.200})")
        self.h2.clear_outbound_data_buffer()  # It may have a GOAWAY of its own there.
        self.hang_up(error.error_code)

    def connection_lost(self, exc: Exception | None) -> None:
        self._is_over = True
        for channel in [*self._channels.values()]:
            self.drop(channel)

    # To the client.

    def send(self, channel: Http2Channel) -> None:
        """Send what the channel has, now or when the client has room."""
        unsent = channel.unsent
        if self._is_full or not channel.send_what_fits():
            self._waiting[channel] = None
            if unsent - channel.unsent == TURN_BYTES and self._next_turn is None:
                self._next_turn = asyncio.get_running_loop().call_soon(self._send_on)
        else:
            self._waiting.pop(channel, None)
        self.write()

    def _send_on(self) -> None:
        self._next_turn = None
        self._take_turns()

    def send_data(self, stream: int, frames: list[bytes | memoryview], size: int) -> None:
        """h2 takes twenty times as long to make a frame, so it is only told how much they carry."""
        self._out += self.h2.data_to_send(), *frames
        self.h2.outbound_flow_control_window -= size
        self.h2.streams[stream].outbound_flow_control_window -= size

    def _take_turns(self) -> None:
        """A stream that has had its turn goes to the back, so that none starves."""
        for channel in [*self._waiting]:
            can_send = self.h2.outbound_flow_control_window > 0 or not channel.needs_window
            if can_send and channel in self._waiting and not self._is_full:
                unsent = channel.unsent
                self.send(channel)
                if channel.unsent < unsent and channel in self._waiting:
                    self._waiting[channel] = self._waiting.pop(channel)
        self.write()

    def write(self) -> None:
        data = self.h2.data_to_send()
        if self._out:
            data, self._out = b"".join([*self._out, data]), []
        if data and not self._is_over and not self._transport.is_closing():
            self._unread += len(data) * self._is_full
            self._transport.write(data)

    def pause_writing(self) -> None:
        self._is_full = True

    def resume_writing(self) -> None:
        self._is_full, self._unread = False, 0
        self._take_turns()

    # Endings.

    def forget(self, channel: Http2Channel) -> None:
        """Its stream has ended."""
        del self._channels[channel.stream]
        self._waiting.pop(channel, None)
        channel.note_end()
        if self.closes_when_idle:
            self._connection.idle_timeout = 0
        self._connection.end_request(self._close_idle)

    def drop(self, channel: Http2Channel) -> None:
        """Its stream has ended before its reply."""
        self.forget(channel)
        if channel.task is not None:
            channel.task.cancel()

    def _close_idle(self) -> None:
        self._go_away(ErrorCodes.NO_ERROR)
        self._is_over = True
        self._transport.close()

    def hang_up(self, code: ErrorCodes | None = None) -> None:
        """End every stream with FIN, after a GOAWAY if there is a code.

        The client closes the socket. If llmsim did, the client's next WINDOW_UPDATE would get a reset, and it
        would give up on what it has yet to read.
        """
        if code is not None:
            self._go_away(code)
        self._is_over = True
        for channel in [*self._channels.values()]:
            channel.lost_as = "close"
            self.drop(channel)
        with suppress(OSError):  # The client may have gone.
            self._transport.write_eof()

    def _go_away(self, code: ErrorCodes) -> None:
        self.h2.close_connection(code)
        self.write()
