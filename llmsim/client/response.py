"""Read a response from its bytes: each chunk, when it came, and how it ended."""

import re
from collections.abc import Generator
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal

from llmsim.wire.http import HeaderList


@dataclass
class Received:
    """A response, or as much of it as has come. Times are seconds since the request."""

    status: int | None = None
    headers: HeaderList = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    ended: Literal["open", "clean", "close", "reset"] = "open"
    head_time: float = 0
    times: list[float] = field(default_factory=list)

    @property
    def body(self) -> bytes:
        return b"".join(self.chunks)

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers if key.lower() == name), None)

    @property
    def chunked(self) -> bool:
        return "chunked" in (self.header("transfer-encoding") or "").lower()


def parse_head(head: bytes) -> tuple[int, HeaderList]:
    first, *lines = re.split(r"\r?\n", head.decode("utf-8", "replace").strip())
    status = re.match(r"HTTP/[\d.]+ ([1-5]\d\d)\b", first)
    if status is None:
        raise ValueError(f"{first[:60]!r} is not an HTTP status line")
    fields = (line.partition(":") for line in lines)
    return int(status[1]), [(name.strip(), value.strip()) for name, colon, value in fields if colon]


class ResponseReader:
    """Fills in `received` from a connection's bytes. Raises ValueError if they are not HTTP."""

    def __init__(self, bodiless: bool = False) -> None:
        self.received = Received()
        self._buffer = bytearray()
        self._started = monotonic()
        self._in_data = self._until_close = False
        self._steps = self._read(bodiless)

    def feed(self, data: bytes) -> None:
        self._buffer += data
        next(self._steps, None)

    def close(self, reset: bool = False) -> None:
        if self.received.ended == "open":
            if self._in_data:
                self._take(len(self._buffer))
            self.received.ended = "reset" if reset else "clean" if self._until_close else "close"

    def _read(self, bodiless: bool) -> Generator[None, None, None]:
        received, status = self.received, 100
        while status < 200:
            status, received.headers = parse_head((yield from self._through(b"\r\n\r\n")))
        received.status, received.head_time = status, monotonic() - self._started
        length = received.header("content-length")
        if bodiless or status in (204, 304):
            pass
        elif received.chunked:
            while size := int((yield from self._through(b"\r\n")).partition(b";")[0], 16):
                yield from self._data(size)
                yield from self._through(b"\r\n")
            while (yield from self._through(b"\r\n")) != b"\r\n":
                pass
        elif length is not None:
            yield from self._data(int(length))
        else:
            self._until_close = True
            while True:
                self._take(len(self._buffer))
                yield
        received.ended = "clean"

    def _through(self, mark: bytes) -> Generator[None, None, bytes]:
        while (at := self._buffer.find(mark)) < 0:
            if self.received.status is None and not b"HTTP/".startswith(self._buffer[:5]):
                parse_head(bytes(self._buffer[:80]))
            yield
        found = bytes(self._buffer[: at + len(mark)])
        del self._buffer[: len(found)]
        return found

    def _data(self, size: int) -> Generator[None, None, None]:
        self._in_data = True
        while len(self._buffer) < size:
            yield
        self._in_data = False
        self._take(size)

    def _take(self, size: int) -> None:
        if size > 0:
            self.received.chunks.append(bytes(self._buffer[:size]))
            self.received.times.append(monotonic() - self._started)
            del self._buffer[:size]
