"""A stream that is one JSON array, written over time."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass

from llmsim.wire.framing import Event, Framing
from llmsim.wire.http import JSON

OPENING, CLOSING = b"[", b"]"
_COMMA = b"\n,\r\n"
_SPACE = re.compile(r"[ \t\r\n]*")
_ENDS_CLOSED = re.compile(r"[}\n]\]\s*\Z")


@dataclass(frozen=True, kw_only=True)
class JsonArray(Framing):
    """Every element is framed with a comma before it, and the payload `CLOSING` is the last frame.

    Faults decide which frame is sent first, so only then does that one get the bracket, from `as_first`.
    """

    content_type = JSON

    @property
    def keepalive(self) -> bytes:
        return b"\n"

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        return (b"\n" if payload == CLOSING else _COMMA) + self.escape(payload)

    def affixes(self, event: str | None) -> tuple[bytes, bytes]:
        return _COMMA, b""

    def as_first(self, data: bytes) -> bytes | None:
        """A frame, or a piece of one, as the start of the array. None if it begins no frame of the array."""
        if data.startswith(b"\n,"):
            return OPENING + data[2:].lstrip()
        return OPENING + data if data.strip() == CLOSING else None

    def split(self, body: bytes) -> Iterator[Event]:
        """The brackets are events too. So is all that follows a flaw, as one payload that does not parse."""
        text = body.removeprefix(BOM_UTF8).decode("utf-8", "surrogateescape")
        decoder, start = json.JSONDecoder(), _skip(text, 0)
        at = start
        if text.startswith("[", at):
            yield Event(None, OPENING)
        elif at < len(text) and text[at] != ",":  # A piece of a body may begin with a later element.
            yield _event(text[at:])
            return
        while (first := _skip(text, at + 1)) < len(text):
            if text[first] == "]" and at == start:
                at = first
                break
            try:
                stop = decoder.raw_decode(text, first)[1]
            except (ValueError, RecursionError):
                if _ENDS_CLOSED.search(text, first - 1):  # Otherwise it was cut, and never arrived.
                    yield _event(text[first - 1 :])
                return
            yield _event(text[first:stop])
            at = _skip(text, stop)
            if not text.startswith(",", at):
                break
        else:
            return
        if text.startswith("]", at):
            yield Event(None, CLOSING)
            at = _skip(text, at + 1)
        if at < len(text):
            yield _event(f",{text[at:]}")  # Not even an object that lacks its comma may parse.


def _skip(text: str, at: int) -> int:
    found = _SPACE.match(text, at)
    return at if found is None else found.end()


def _event(text: str) -> Event:
    return Event(None, text.encode("utf-8", "surrogateescape"))
