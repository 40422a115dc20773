"""aiohttp's parser of requests, made to take repeated headers as uvicorn does, and to keep the limits."""

import asyncio
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from aiohttp import EMPTY_PAYLOAD, StreamReader
from aiohttp.http import HttpProcessingError, HttpRequestParser, RawRequestMessage
from aiohttp.http_exceptions import BadHttpMessage
from aiohttp.http_parser import HttpRequestParserPy

from llmsim import limits

# Not Host, Content-Length or Transfer-Encoding: two readers of such a request could disagree about it.
_REPEATABLE = (
    rb"(?i)(user-agent|content-(type|location|range)|etag|max-forwards|server):[^\x00-\x08\x0a-\x1f\x7f]*"
)
_MOST_HEAD_BYTES = 1 << 20  # That are kept to be read again.
# Each of aiohttp's parsers and versions counts in its own way. These pass all that is within llmsim's limits.
_ROOMY_LINE = 2 * limits.HTTP1_FIELD_BYTES + limits.KIB
BLOCK_BYTES = 256 << 10  # Of a body. The parser stops inflating at about twice that.


class RequestPayloadError(Exception):
    """A body does not match its encoding or its chunks."""


class LenientParser(HttpRequestParserPy):
    def parse_message(self, lines: list[bytes]) -> RawRequestMessage:
        others = [line for line in lines[1:] if not re.fullmatch(_REPEATABLE, line)]
        message = super().parse_message([lines[0], *others])
        fields = (line.partition(b":") for line in lines[1:-1])
        raw = tuple((name, value.strip(b" \t")) for name, _, value in fields)
        headers = message.headers.copy()
        headers.clear()
        headers.extend([(name.decode(), value.decode("utf-8", "surrogateescape")) for name, value in raw])
        return message._replace(headers=type(message.headers)(headers), raw_headers=raw)


class Parser:
    """Feeds the fast parser. If that refuses a repeated header, a lenient one takes over."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._parser = self._make(HttpRequestParser)
        self.start = b""  # How the last request began.
        self._in_head = False  # All that has come of that request is in `start`.
        self._body: StreamReader = EMPTY_PAYLOAD  # Of the last request that has a whole head.
        self._fed = 0  # Bytes, from the piece in which that head ended. No later head is longer.

    def _make(self, kind: type[HttpRequestParser]) -> HttpRequestParser:
        protocol: Any = self
        return kind(
            protocol,
            self._loop,
            BLOCK_BYTES,
            max_line_size=_ROOMY_LINE,
            max_field_size=_ROOMY_LINE,
            max_headers=limits.HTTP1_HEADERS + 2,
            payload_exception=RequestPayloadError,
        )

    def feed(self, data: bytes) -> tuple[Sequence[tuple[RawRequestMessage, StreamReader]], bytes]:
        """The requests whose heads end in `data`, and what must be fed again. Raises HttpProcessingError."""
        if self._in_head:
            self.start += data
            self._in_head = len(self.start) < _MOST_HEAD_BYTES
        elif data and self._body.is_eof():
            self.start, self._in_head = data, True
        self._fed += len(data)
        try:
            requests, asks_to_upgrade, rest = self._parser.feed_data(data)
        except HttpProcessingError as error:
            if self._in_head and "Duplicate '" in error.message and type(self._parser) is not LenientParser:
                self._parser, self._in_head = self._make(LenientParser), False
                return self.feed(self.start)
            raise
        if requests:
            for message, _ in requests:
                if self._fed > limits.HTTP1_FIELD_BYTES or len(message.raw_headers) > limits.HTTP1_HEADERS:
                    _check_head(message)
            self._fed = len(data)
            self._body, self.start, self._in_head = requests[-1][1], self.start[:300], False
        if asks_to_upgrade:  # llmsim declines, so what follows is HTTP/1 still.
            self._parser.set_upgraded(False)
            return requests, rest
        return requests, b""

    def close(self) -> None:
        """These refer back to it, and would have to wait for the garbage collector."""
        del self._parser, self._body

    # aiohttp's bodies take it for their protocol.

    _reading_paused = False  # aiohttp 3.12 and 3.13 look at it.

    def pause_reading(self) -> None:
        """A body has a block to be read. Before aiohttp 3.14, the parser inflates all that it is fed."""
        if hasattr(self._parser, "pause_reading"):
            self._parser.pause_reading()

    def resume_reading(self, resume_parser: bool = True) -> None:
        """Whoever reads the body feeds the parser."""


def _check_head(message: RawRequestMessage) -> None:
    if len(message.raw_headers) > limits.HTTP1_HEADERS:
        raise BadHttpMessage(f"llmsim takes at most {limits.HTTP1_HEADERS} headers: send fewer.")
    target = message.path.encode("utf-8", "surrogateescape")
    if max(map(len, chain([target], *message.raw_headers))) > limits.HTTP1_FIELD_BYTES:
        most = limits.HTTP1_FIELD_BYTES // limits.KIB
        raise BadHttpMessage(f"llmsim takes at most {most} KiB in a target or a header: send less.")
