"""aiohttp's parser of requests, made to take repeated headers as uvicorn does, and to report a bad chunk."""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from aiohttp import EMPTY_PAYLOAD, StreamReader, web
from aiohttp.http import HttpProcessingError
from aiohttp.http_exceptions import BadHttpMessage
from aiohttp.http_parser import HttpRequestParserPy, RawRequestMessage

from llmsim import limits

# Not Host, Content-Length or Transfer-Encoding: two readers of such a request could disagree about it.
_REPEATABLE = (
    rb"(?i)(user-agent|content-(type|location|range)|etag|max-forwards|server):[^\x00-\x08\x0a-\x1f\x7f]*"
)
_MOST_HEAD_BYTES = 1 << 20  # That are kept to be read again.
# Each of aiohttp's parsers and versions counts in its own way. These pass all that is within llmsim's limits.
_ROOMY_LINE = 2 * limits.HTTP1_FIELD_BYTES + limits.KIB
ROOMY_LIMITS: dict[str, Any] = {
    "max_line_size": _ROOMY_LINE,
    "max_field_size": _ROOMY_LINE,
    "max_headers": limits.HTTP1_HEADERS + 2,
}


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
    """Stands in for the fast parser. If that refuses a repeated header, a lenient one takes over."""

    def __init__(self, fast: HttpRequestParserPy, make_lenient: Callable[[], LenientParser]) -> None:
        self._parser, self._make_lenient = fast, make_lenient
        self.start = b""  # How the last request began.
        self._in_head = False  # All that has come of that request is in `start`.
        self._body: StreamReader = EMPTY_PAYLOAD  # Of the last request that has a whole head.
        self._fed = 0  # Bytes, from the piece in which that head ended. No later head is longer.

    def feed_data(self, data: bytes) -> tuple[Sequence[tuple[RawRequestMessage, StreamReader]], bool, bytes]:
        if self._in_head:
            self.start += data
            self._in_head = len(self.start) < _MOST_HEAD_BYTES
        elif data and self._body.is_eof():
            self.start, self._in_head = data, True
        self._fed += len(data)
        try:
            parsed = self._parser.feed_data(data)
        except HttpProcessingError as error:
            if not self._body.is_eof():  # aiohttp would leave that request waiting for the rest of its body.
                self._body.set_exception(web.RequestPayloadError())
            elif self._in_head and "Duplicate '" in error.message and type(self._parser) is not LenientParser:
                self._parser, self._in_head = self._make_lenient(), False
                return self.feed_data(self.start)
            raise
        if parsed[0]:
            for message, _ in parsed[0]:
                _check_head(message, may_be_long=self._fed > limits.HTTP1_FIELD_BYTES)
            self._fed = len(data)
            self._body, self.start, self._in_head = parsed[0][-1][1], self.start[:300], False
        return parsed

    def message_consumed(self) -> None:
        """Called for every request, for which `__getattr__` is too slow."""
        self._parser.message_consumed()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parser, name)


def _check_head(message: RawRequestMessage, *, may_be_long: bool) -> None:
    if len(message.raw_headers) > limits.HTTP1_HEADERS:
        raise BadHttpMessage(f"llmsim takes at most {limits.HTTP1_HEADERS} headers: send fewer.")
    if may_be_long:
        target = message.path.encode("utf-8", "surrogateescape")
        if max(map(len, chain([target], *message.raw_headers))) > limits.HTTP1_FIELD_BYTES:
            most = limits.HTTP1_FIELD_BYTES // limits.KIB
            raise BadHttpMessage(f"llmsim takes at most {most} KiB in a target or a header: send less.")
