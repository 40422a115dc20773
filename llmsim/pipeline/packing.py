"""Frames into writes: the edges of chunks, gzip, and the faults that are placed at a byte."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from llmsim.faults.base import Item
from llmsim.faults.distort import SendHead
from llmsim.limits import MIB
from llmsim.pipeline.labelling import Labeller
from llmsim.scenario.delivery import Wire, parse_chunk
from llmsim.wire.frames import Run
from llmsim.wire.sources import Batch, LongFrame
from llmsim.wire.steps import AwaitRelease, End, Head, LetOthersRun, Step, Wait, Write

# With no time stamp and no operating system in it.
_GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"
_FRAMES_BEFORE_OTHERS_RUN = 512


class AtByte(NamedTuple):
    """`act` is called, and its items played, once `offset` bytes of the body are out."""

    offset: int
    act: Callable[[], Iterable[Item]]


class Packer:
    """`head` is asked for when the first bytes are due."""

    def __init__(self, wire: Wire, head: Callable[[], Head], *, late_headers: bool) -> None:
        self.head_sent = False
        self.offset = 0  # Bytes of the body so far, as sent.
        self.is_acting = False  # A fault at a byte is firing. What it sends is neither gzipped nor parted.
        self._head = head
        self._late_headers = late_headers
        self._ended = False
        self._unit, self._per_chunk = parse_chunk(wire.chunk) if wire.chunk else ("frame", 1)
        self._gzip = _Gzip() if wire.gzip else None
        self._direct = self._gzip is None and not wire.chunk
        self._actions: deque[AtByte] = deque()
        self._buffer = bytearray()
        self._frames = 0  # In the buffer.
        self._in_hand = 0  # What is left of the chunk that is being sent.
        self._labeller = Labeller()

    @property
    def withheld(self) -> bool:
        """Whether some of the frames that it was given have not been sent."""
        return bool(self._in_hand) or self._labeller.is_waiting

    def act_at(self, actions: list[AtByte]) -> None:
        if actions:
            self._actions = deque(sorted(actions, key=lambda action: action.offset))
            self._direct = False

    @property
    def next_action(self) -> AtByte | None:
        return self._actions[0] if self._actions else None

    def pass_over(self, frames: int, size: int) -> None:
        """Count frames that nobody will read as sent. No fault at a byte may fall within them."""
        self.offset += size
        if not (size or self.is_acting):  # Empty frames fill a chunk, and no wait flushes them.
            self._frames = (self._frames + frames) % self._per_chunk

    def pack(self, items: Iterable[Item | SendHead]) -> Iterator[Step]:
        for item in items:
            if isinstance(item, Run):
                if self._direct and item.half is None and type(item.source) is not LongFrame:
                    if not self.head_sent:
                        yield self._send_head()
                    yield self._write(item)
                    continue
                yield from self._buffer_run(item)
            elif isinstance(item, SendHead):
                if not self._late_headers:
                    yield from self._open()
            elif isinstance(item, End):
                yield from self._end(item)
            else:
                if self._buffer and isinstance(item, Wait | AwaitRelease):
                    yield from self._flush(len(self._buffer))
                if not self._ended:
                    yield item
            if self._ended:
                return

    def _send_head(self) -> Head:
        self.head_sent = True
        return self._head()

    def _open(self) -> Iterator[Step]:
        if not self.head_sent:
            yield self._send_head()
        yield from self._act()

    def _buffer_run(self, run: Run) -> Iterator[Step]:
        source = run.source
        assert source is not None
        if isinstance(source, LongFrame):
            yield from self._buffer_frame(run, source.blocks(), source.size, source.without_text)
            return
        frames = source.render(run.start, run.stop)
        for middle in frames.middles:
            frame = frames.prefix + middle + frames.suffix
            yield from self._buffer_frame(run, [frame], len(frame), frame)
            if self._ended:
                return
            if self._frames and self._frames % _FRAMES_BEFORE_OTHERS_RUN == 0:
                yield LetOthersRun()

    def _buffer_frame(self, run: Run, blocks: Iterable[bytes], size: int, data: bytes) -> Iterator[Step]:
        self._labeller.expect(run, size, data)
        if run.half != "second":
            self._frames += 1
        buffer = self._buffer
        for block in blocks:
            buffer += block
            while self._unit == "byte" and len(buffer) >= self._per_chunk and not self._ended:
                yield from self._flush(self._per_chunk)
            for eol in (b"\n", b"\r") if self._unit == "line" else ():
                while not self._ended and (end := buffer.find(eol) + 1):
                    yield from self._flush(end)
            if len(buffer) >= MIB:
                yield from self._flush(len(buffer))
            if self._ended:
                return
        if self._direct or (self._unit == "frame" and self._frames >= self._per_chunk):
            yield from self._flush(len(buffer))

    def _flush(self, length: int) -> Iterator[Step]:
        """Send the first bytes of the buffer as one chunk."""
        chunk = bytes(memoryview(self._buffer)[:length])
        del self._buffer[:length]
        self._frames = 0
        if chunk and not self._ended:
            yield from self._send(chunk if self._gzip is None else self._gzip.pack(chunk))

    def _send(self, data: bytes) -> Iterator[Step]:
        """Send a chunk, parted where faults are placed in it."""
        if self._actions or not self.head_sent:
            yield from self._open()
        sent = 0
        while sent < len(data) and not self._ended:
            room = self._actions[0].offset - self.offset if self._actions else len(data)
            piece = data[sent : sent + room]
            sent += len(piece)
            plain_size = len(piece) if self._gzip is None else self._gzip.unpacked_size(piece)
            self.offset, self._in_hand = self.offset + len(piece), len(data) - sent
            yield Write(Batch([piece]), plain_size, self._labeller.take(plain_size))
            if self._actions:
                yield from self._act()

    def _write(self, run: Run) -> Write:
        """The fast way for whole frames: a chunk for each, and one write for them all."""
        assert run.source is not None
        frames = run.source.render(run.start, run.stop)
        self.offset += frames.size
        return Write(frames, frames.size, [self._labeller.label(run, frames)])

    def _act(self) -> Iterator[Step]:
        while self._actions and self._actions[0].offset <= self.offset and not self._ended:
            self.is_acting = True
            for item in self._actions.popleft().act():
                if isinstance(item, Run):
                    yield self._write(item)
                else:
                    self._ended |= isinstance(item, End)
                    yield item
            self.is_acting = False

    def _end(self, end: End) -> Iterator[Step]:
        if self._buffer:
            yield from self._flush(len(self._buffer))
        if end.how == "clean" and not self._ended:
            yield from self._open() if self._gzip is None else self._send(self._gzip.finish())
        if not self._ended:
            self._ended = True
            yield end


class _Gzip:
    def __init__(self) -> None:
        self._deflate = zlib.compressobj(6, wbits=-15)
        self._inflate = zlib.decompressobj(31)
        self._header = _GZIP_HEADER
        self._crc = self._size = 0

    def pack(self, data: bytes) -> bytes:
        self._crc, self._size = zlib.crc32(data, self._crc), self._size + len(data)
        header, self._header = self._header, b""
        return header + self._deflate.compress(data) + self._deflate.flush(zlib.Z_SYNC_FLUSH)

    def unpacked_size(self, piece: bytes) -> int:
        """How many more bytes a client can unpack with the next piece, which may end anywhere."""
        return len(self._inflate.decompress(piece))

    def finish(self) -> bytes:
        trailer = self._crc.to_bytes(4, "little") + (self._size % 2**32).to_bytes(4, "little")
        return self._header + self._deflate.flush() + trailer
