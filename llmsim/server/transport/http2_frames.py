"""HTTP/2's frames. A client's are judged before `h2` has them, and DATA frames are made without it."""

import struct
from collections import deque
from collections.abc import Iterator

from h2.exceptions import FrameTooLargeError, ProtocolError

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_HEADER_BYTES = 9
_PAYLOAD_BYTES = 16 << 10  # At most, since llmsim does not offer more.
_SETTINGS, _GOAWAY = 4, 7
_DATA_HEADER = struct.Struct(">IxI")  # The size and a type of 0, no flags, and the stream.


class FrameCutter:
    def __init__(self) -> None:
        self._data = bytearray()
        self._has_preface = self._has_settings = False

    def take(self, data: bytes) -> Iterator[bytes]:
        """The preface and the frames that `data` completes. Raises a ProtocolError."""
        self._data += data
        if not self._has_preface:
            if not _PREFACE.startswith(self._data[: len(_PREFACE)]):
                raise ProtocolError("The preface is wrong")
            if len(self._data) < len(_PREFACE):
                return
            self._has_preface = True
            yield self._pop(len(_PREFACE))
        while len(self._data) >= _HEADER_BYTES:
            size, kind = int.from_bytes(self._data[:3]), self._data[3]
            if not self._has_settings and kind != _SETTINGS:
                raise ProtocolError("The first frame is not SETTINGS")
            if size > _PAYLOAD_BYTES:  # h2 would first wait for up to 16 MiB that may never come.
                raise FrameTooLargeError(f"A frame has {size:,} bytes")
            if len(self._data) < _HEADER_BYTES + size:
                return
            self._has_settings = True
            frame = self._pop(_HEADER_BYTES + size)
            # Node sends GOAWAY while it still awaits replies, as it may. h2 would end them.
            if kind != _GOAWAY:
                yield frame

    def _pop(self, size: int) -> bytes:
        taken = bytes(self._data[:size])
        del self._data[:size]
        return taken


def data_frames(
    stream: int, chunks: deque[bytes | memoryview], room: int, largest: int
) -> tuple[list[bytes | memoryview], int]:
    """Take up to `room` bytes from `chunks`. Gives the parts of their frames, and how many were taken."""
    parts: list[bytes | memoryview] = []
    left, header = room, _DATA_HEADER.pack
    while chunks and left:
        size = len(chunk := chunks.popleft())
        if size > left or size > largest:
            size, whole = min(left, largest), memoryview(chunk)
            chunk = whole[:size]
            chunks.appendleft(whole[size:])
        parts += header(size << 8, stream), chunk
        left -= size
    return parts, room - left
