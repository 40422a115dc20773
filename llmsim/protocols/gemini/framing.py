"""How Google writes JSON: as one body, as server-sent events, and as one array over time."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import parse_qsl

from llmsim import jsonio
from llmsim.scenario.delivery import Wire
from llmsim.wire.framing import LINE_ENDS, Event, Framing, JsonBody, Sse, escapes_of
from llmsim.wire.http import HttpRequest
from llmsim.wire.json_array import JsonArray

BARE_ERROR = "error"  # The event of a frame that stands outside the framing.
_ESCAPES = escapes_of("<>")


@dataclass(frozen=True, kw_only=True)
class GoogleBody(JsonBody):
    indent: int | None = 2
    final: bytes = b"\n"

    def json(self, payload: Any, fallback: Callable[[Any], Any] | None = None) -> bytes:
        return _EVENTS.escape(super().json(payload, fallback))


@dataclass(frozen=True, kw_only=True)
class GoogleArray(JsonArray):
    escapes = _ESCAPES
    indent: int | None = 2


@dataclass(frozen=True, kw_only=True)
class GoogleEvents(Framing):
    """Server-sent events with only `data:` lines. An error is indented JSON with no such prefix."""

    content_type = Sse.content_type.partition(";")[0]
    escapes = _ESCAPES
    eol: bytes = b"\r\n"
    data_space: bool = True

    @property
    def keepalive(self) -> bytes:
        """Google's Python SDK raises on a comment."""
        return self.eol

    def json(self, payload: Any, fallback: Callable[[Any], Any] | None = None) -> bytes:
        """On one line, with a space behind each colon and none behind a comma."""
        return jsonio.dumps(payload, indent=0, ascii=self.ascii, fallback=fallback).replace(b"\n", b"")

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        if (affixes := self.affixes(event)) is None:
            return GoogleBody(ascii=self.ascii).json(jsonio.loads(payload)) + b"\n"
        return self.escape(payload).join(affixes)

    def affixes(self, event: str | None) -> tuple[bytes, bytes] | None:
        return None if event == BARE_ERROR else (b"data: " if self.data_space else b"data:", self.eol * 2)

    def split(self, body: bytes) -> Iterator[Event]:
        """As Google's Python SDK reads it, to which any line without `data: ` is a payload too."""
        data: list[bytes] = []
        bare: list[bytes] = []
        unspaced = b""
        for line in body.removeprefix(BOM_UTF8).splitlines(keepends=True):
            text = line.rstrip(b"\r\n")
            if text.startswith(b"data:"):
                data.append(text[5:].removeprefix(b" "))
                unspaced = b"" if text.startswith(b"data: ") else b"data:"
            elif not text:
                if data:
                    yield Event(None, unspaced + b"\n".join(data))
                if bare:
                    yield Event(None, b"".join(bare))
                data, bare = [], []
            elif bare or text.startswith(b"{"):
                bare.append(line)
                if text.startswith(b"}") or (len(bare) == 1 and text.endswith(b"}")):
                    yield Event(None, b"".join(bare))
                    bare = []
            elif text != line and text.strip():
                yield Event(None, text)


BODY, _EVENTS = GoogleBody(), GoogleEvents()


def events(wire: Wire) -> Framing:
    eol = wire.eol if "eol" in wire.model_fields_set else "crlf"
    return _events(eol, wire.data_space, bool(wire.ascii))


@cache
def _events(eol: str, data_space: bool, ascii: bool) -> Framing:
    return GoogleEvents(eol=LINE_ENDS[eol], data_space=data_space, ascii=ascii)


def asked_format(http: HttpRequest) -> str:
    query = dict(parse_qsl(http.query))
    return query.get("alt") or query.get("$alt") or "json"


def asked_framing(http: HttpRequest, wire: Wire) -> Framing:
    return events(wire) if asked_format(http).startswith("sse") else GoogleArray(ascii=bool(wire.ascii))


def tells_framing(body: bytes) -> Framing:
    first = body.removeprefix(BOM_UTF8).lstrip()[:1]
    return GoogleArray() if first == b"[" else BODY if first == b"{" else _EVENTS
