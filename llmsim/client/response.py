"""Read a response from its bytes: each chunk, when it came, and how it ended."""

import re
from dataclasses import dataclass, field
from time import monotonic
from typing import Literal

import h11

from llmsim.wire.http import HeaderList

ResponseEnding = Literal["open", "clean", "close", "reset"]


@dataclass
class Received:
    """A response, or as much of it as has come. Times are seconds since the request."""

    status: int | None = None
    headers: HeaderList = field(default_factory=list)
    chunks: list[bytes] = field(default_factory=list)
    ended: ResponseEnding = "open"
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
    """Fills in `received` from a connection's bytes. Raises ValueError if they are not HTTP.

    h11 reads the body. It is not shown the real head, since it refuses illegal headers, and a server that
    sends them is worth recording.
    """

    def __init__(self, bodiless: bool = False) -> None:
        self.received = Received()
        self._started = monotonic()
        self._head = b""  # What has come of it.
        self._chunk = bytearray()  # The same, of a chunk or of a body with a Content-Length.
        self._until_close = False
        self._h11 = h11.Connection(h11.CLIENT)
        self._h11.send(h11.Request(method="HEAD" if bodiless else "GET", target="/", headers=[("host", "")]))

    def feed(self, data: bytes) -> None:
        if self.received.status is None:
            data = self._read_head(data)
        if data:
            self._h11.receive_data(data)
            try:
                self._read_body()
            except h11.RemoteProtocolError as error:
                raise ValueError(f"the body does not match its length or its chunks ({error})") from None

    def close(self, reset: bool = False) -> None:
        if self.received.ended == "open":
            self._end_chunk()
            self.received.ended = "reset" if reset else "clean" if self._until_close else "close"

    def _read_head(self, data: bytes) -> bytes:
        """Once the head is whole: one that says only how the body is framed, and what follows it."""
        received, status = self.received, 100
        self._head += data
        while status < 200:
            head, blank_line, rest = self._head.partition(b"\r\n\r\n")
            if not blank_line:
                if not b"HTTP/".startswith(head[:5]):
                    parse_head(head[:80])
                return b""
            (status, received.headers), self._head = parse_head(head), rest
        received.status, received.head_time = status, monotonic() - self._started
        framing = ""
        if received.chunked:
            framing = "transfer-encoding: chunked\r\n"
        elif (length := received.header("content-length")) is not None:
            framing = f"content-length: {length}\r\n"
        self._until_close = not framing
        return f"HTTP/1.1 {status} \r\n{framing}\r\n".encode() + self._head

    def _read_body(self) -> None:
        while self.received.ended == "open" and (event := self._h11.next_event()) is not h11.NEED_DATA:
            if isinstance(event, h11.Data):
                self._chunk += event.data
                if event.chunk_end or self._until_close:
                    self._end_chunk()
            elif isinstance(event, h11.EndOfMessage):
                self._end_chunk()
                self.received.ended = "clean"

    def _end_chunk(self) -> None:
        if self._chunk:
            self.received.chunks.append(bytes(self._chunk))
            self.received.times.append(monotonic() - self._started)
            self._chunk.clear()
