"""The messages of AWS's event stream: two lengths, typed headers, a payload and two checksums."""

import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from zlib import crc32

# Only strings are spelled out. A value of another type is kept as it came, behind the byte of its type.
MessageHeaders = Mapping[str, str | bytes]

PRELUDE = 12
CHECKSUM = 4
_STRING = 7
_SIZES = {0: 0, 1: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, 9: 16}  # By type. The others begin with their length.
_MAY_BE_PRELUDE = re.compile(rb"(?=[\x00-\x3f]...\x00[\x00-\x02])", re.DOTALL)


@dataclass(frozen=True)
class AwsMessage:
    data: bytes  # All of it, as it was sent.
    headers: MessageHeaders
    payload: bytes
    is_sound: bool  # Its last checksum is right.

    def header(self, name: str) -> str | None:
        value = self.headers.get(name)
        return value if isinstance(value, str) else None


@dataclass(frozen=True)
class StrayBytes:
    """Bytes that are no whole message."""

    data: bytes
    promised: int = 0  # The length of the message that they begin, if they end too soon.


def packed_headers(headers: MessageHeaders) -> bytes:
    """A name or value is cut to the most that its length field can say."""
    packed = b""
    for name, value in headers.items():
        if isinstance(value, str):
            text = _encoded(value, 0xFFFF)
            value = struct.pack(">BH", _STRING, len(text)) + text
        key = _encoded(name, 0xFF)
        packed += bytes([len(key)]) + key + value
    return packed


def _encoded(text: str, most: int) -> bytes:
    return text.encode("utf-8", "replace")[:most].decode("utf-8", "ignore").encode()


def packed_message(
    headers: bytes, payload: bytes, *, prelude_checksum: int | None = None, checksum: int | None = None
) -> bytes:
    """The checksums are right unless they are given."""
    lengths = struct.pack(">II", PRELUDE + len(headers) + len(payload) + CHECKSUM, len(headers))
    data = lengths + _checksum(lengths, prelude_checksum) + headers + payload
    return data + _checksum(data, checksum)


def with_checksum(message: bytes) -> bytes:
    """A message that was changed where it lies, made sound again."""
    return message[:-CHECKSUM] + _checksum(message[:-CHECKSUM])


def _checksum(data: bytes, given: int | None = None) -> bytes:
    return (crc32(data) if given is None else given % 2**32).to_bytes(CHECKSUM)


def pieces_of(body: bytes) -> Iterator[AwsMessage | StrayBytes]:
    """All of a body. Behind stray bytes it goes on at the next sound prelude, as no client would."""
    at = 0
    while at < len(body):
        length = _length_at(body, at)
        if length is None:
            starts = (found.start() for found in _MAY_BE_PRELUDE.finditer(body, at + 1))
            stop = next((start for start in starts if _length_at(body, start)), len(body))
            yield StrayBytes(body[at:stop])
        else:
            data, stop = body[at : at + length], at + length
            yield StrayBytes(data, length) if len(data) < length else _unpacked(data)
        at = stop


def _length_at(body: bytes, at: int) -> int | None:
    """That of the message which begins here. None if no sound prelude does."""
    prelude = body[at : at + PRELUDE]
    if len(prelude) < PRELUDE or _checksum(prelude[:8]) != prelude[8:]:
        return None
    length, headers = int.from_bytes(prelude[:4]), int.from_bytes(prelude[4:8])
    return length if length >= PRELUDE + headers + CHECKSUM else None


def payload_start(message: bytes) -> int:
    return PRELUDE + int.from_bytes(message[4:8])


def _unpacked(data: bytes) -> AwsMessage | StrayBytes:
    start = payload_start(data)
    if (headers := _headers(data[PRELUDE:start])) is None:
        return StrayBytes(data)
    is_sound = _checksum(data[:-CHECKSUM]) == data[-CHECKSUM:]
    return AwsMessage(data, headers, data[start:-CHECKSUM], is_sound)


def _headers(data: bytes) -> MessageHeaders | None:
    headers: dict[str, str | bytes] = {}
    at = 0
    while at < len(data):
        typed = at + 1 + data[at]
        if typed >= len(data) or data[typed] > max(_SIZES):
            return None
        stop = typed + 1 + _SIZES.get(data[typed], 2 + int.from_bytes(data[typed + 1 : typed + 3]))
        if stop > len(data):
            return None
        is_string = data[typed] == _STRING
        value = data[typed + 3 : stop].decode("utf-8", "replace") if is_string else data[typed:stop]
        headers[data[at + 1 : typed].decode("utf-8", "replace")], at = value, stop
    return headers
