"""One stream of an HTTP/2 connection, as a channel."""

import asyncio
import zlib
from collections import deque
from collections.abc import Iterable
from io import BytesIO
from typing import TYPE_CHECKING
from urllib.parse import unquote

from h2.errors import ErrorCodes

from llmsim.server.clock import Signal, let_others_run, sleep
from llmsim.server.transport.arrival import waited
from llmsim.server.transport.channel import Channel, too_large
from llmsim.server.transport.connection import Connection
from llmsim.server.transport.http2_frames import data_frames
from llmsim.wire.http import NOT_IN_A_HEADER, HttpRequest, RawHeaders, Refusal, has_body
from llmsim.wire.sources import Chunks, as_batch
from llmsim.wire.steps import End, Head

if TYPE_CHECKING:
    from llmsim.server.transport.http2_connection import Http2Connection

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_BLOCK_BYTES = 256 << 10  # Inflated in one turn of the loop.
TURN_BYTES = 1 << 20  # That a stream sends in one turn.


class Http2Channel(Channel):
    length_ends_body = False

    def __init__(
        self, owner: "Http2Connection", connection: Connection, stream: int, sent: RawHeaders
    ) -> None:
        self.connection, self.stream = connection, stream
        self.request, self.raw_headers = _request(sent, connection)
        self.task: asyncio.Task[None] | None = None  # Which serves it.
        self.upload = bytearray()  # As much of the request's body as has come and not been read.
        self._owner, self._h2 = owner, owner.h2
        self._signal = Signal()
        self._upload_refusal: Refusal | None = None
        self._has_upload = False  # All of it.
        self._head: list[tuple[str, bytes]] | None = None  # Until it is sent.
        self._queue: deque[bytes | memoryview] = deque()  # Chunks that wait for the client's window.
        self._queued = 0
        self._bodiless = self._is_finished = self._is_over = False

    # The request.

    def receive(self, data: bytes) -> None:
        if self._upload_refusal is None:
            self.upload += data
            self._signal.changed()

    def end_upload(self) -> None:
        self._has_upload = True
        self._signal.changed()

    def refuse_upload(self, refusal: Refusal) -> None:
        """The rest is taken and dropped, since many clients read no answer until they have sent it all."""
        self._upload_refusal, self.upload = refusal, bytearray()
        self._signal.changed()

    def waited(self) -> float:
        return waited(self.connection.transport)

    async def read_body(self, most: int, what: str) -> bytes:
        headers = self.request.headers
        if int(headers.get("content-length", 0)) > most:
            self.refuse_upload(too_large(most, what))
        elif "expect" in headers and not self._has_upload:
            self._h2.send_headers(self.stream, [(":status", "100")])
            self._owner.write()
        await self._signal.until(
            lambda: self._has_upload or self._upload_refusal is not None or len(self.upload) > most
        )
        if self._upload_refusal is not None:
            raise self._upload_refusal
        body, self.upload = bytes(self.upload), bytearray()
        if len(body) <= most:
            body = await _unpacked(body, headers.get("content-encoding", "").lower(), most + 1)
        if len(body) > most:
            self.refuse_upload(refusal := too_large(most, what))
            raise refusal
        return body

    # The response.

    @property
    def is_closed(self) -> bool:
        return self._is_over or self._is_finished or self.connection.transport.is_closing()

    @property
    def unsent(self) -> int:
        return self._queued

    @property
    def is_finished(self) -> bool:
        """Whether the whole response has been sent, or waits its turn."""
        return self._is_finished

    @property
    def needs_window(self) -> bool:
        """Whether the next thing to send is data."""
        return self._head is None and self._queued > 0

    def send_head(self, head: Head) -> None:
        """h2 puts the names in lower case, and leaves out those that only HTTP/1.1 has."""
        self._head = [(":status", b"%d" % head.status)]
        for name, value in head.headers:
            self._head.append((name, NOT_IN_A_HEADER.sub(" ", value).encode()))
            if (name.lower(), value.lower()) == ("connection", "close"):
                self._owner.closes_when_idle = True
        self._bodiless = not has_body(self.request.method, head.status)

    def send(self, batches: Iterable[Chunks]) -> None:
        if not self._is_over:
            for batch in () if self._bodiless else map(as_batch, batches):
                prefix, suffix = batch.prefix, batch.suffix
                self._queue += filter(None, [prefix + middle + suffix for middle in batch.middles])
                self._queued += batch.size
            self._owner.send(self)

    def finish(self, batches: Iterable[Chunks] = ()) -> None:
        self._is_finished = True
        self.send(batches)

    async def drain(self) -> None:
        await self._signal.until(lambda: not self._queue and self._head is None)

    def send_what_fits(self) -> bool:
        """Send what the client's windows allow, a DATA frame for each chunk. True if that was all."""
        h2, queue = self._h2, self._queue
        if self._head is not None:
            h2.send_headers(self.stream, self._head)
            self._head = None
        if queue and (room := min(h2.local_flow_control_window(self.stream), TURN_BYTES)) > 0:
            frames, size = data_frames(self.stream, queue, room, h2.max_outbound_frame_size)
            self._owner.send_data(self.stream, frames, size)
            self._queued -= size
        if queue:
            return False
        if self._is_finished:
            h2.end_stream(self.stream)
            self._owner.forget(self)
        self._signal.changed()
        return True

    async def break_off(self, end: End) -> None:
        await self.drain()
        await sleep(end.grace)
        if end.how == "close":
            self._owner.hang_up()
        elif end.http2.startswith("goaway"):
            self._owner.hang_up(ErrorCodes[end.http2.partition(" ")[2].upper() or "NO_ERROR"])
        else:
            self._reset(ErrorCodes[end.http2.upper()])

    def abort(self) -> None:
        self._reset(ErrorCodes.INTERNAL_ERROR)

    def _reset(self, code: ErrorCodes) -> None:
        if not self._is_over:
            self._h2.reset_stream(self.stream, code)
            self._owner.write()
            self._owner.drop(self)

    def note_end(self) -> None:
        """Nothing more passes on the stream, in either direction."""
        self._is_over, self._head, self._queued = True, None, 0
        self._queue.clear()
        self.upload.clear()


def _request(sent: RawHeaders, connection: Connection) -> tuple[HttpRequest, RawHeaders]:
    """The request, and its headers as HTTP/1.1 would have them. Of a repeated header, the first counts."""
    pseudo = {name: value for name, value in sent if name.startswith(b":")}
    raw = [(name, value) for name, value in sent if name not in pseudo]
    if b":authority" in pseudo and all(name != b"host" for name, _ in raw):
        raw.insert(0, (b"host", pseudo[b":authority"]))
    headers: dict[str, str] = {}
    for name, value in raw:
        headers.setdefault(_text(name), _text(value))
    path, _, query = _text(pseudo.get(b":path", b"")).partition("?")
    request = HttpRequest(
        method=_text(pseudo[b":method"]),
        path=unquote(path),
        raw_path=path,
        headers=headers,
        query=query,
        version="2",
        tls=connection.is_encrypted,
        connection=connection.number,
        reused=connection.reused,
    )
    return request, raw


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


async def _unpacked(body: bytes, encoding: str, most: int) -> bytes:
    """At most so many of its bytes."""
    if not body or encoding not in ("gzip", "deflate", "br", "zstd"):
        return body
    unpacker, plain = zlib.decompressobj(_GZIP_OR_ZLIB), BytesIO()
    try:
        for start in range(0, len(body), _BLOCK_BYTES):
            packed = body[start : start + _BLOCK_BYTES]
            while True:
                size = plain.write(unpacker.decompress(packed, min(_BLOCK_BYTES, most - plain.tell())))
                if unpacker.eof or plain.tell() == most:
                    return plain.getvalue()
                await let_others_run()
                if not (packed := unpacker.unconsumed_tail) and not size:
                    break
    except zlib.error:
        pass
    raise Refusal(
        400, f"The request body is not whole gzip or deflate, and has Content-Encoding: {encoding}."
    )
