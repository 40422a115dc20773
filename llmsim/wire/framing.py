"""Framings: how payloads become the bytes of a body, and how a client finds them in it again."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from llmsim import jsonio
from llmsim.caching import cached_property
from llmsim.wire.http import EVENT_STREAM, JSON

LINE_ENDS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}


def escapes_of(characters: str) -> tuple[tuple[bytes, bytes], ...]:
    return tuple([(character.encode(), b"\\u%04x" % ord(character)) for character in characters])


class Event(NamedTuple):
    """A payload that was read from a body, and its name if the framing has names."""

    name: str | None
    data: bytes


@dataclass(frozen=True, kw_only=True)
class Framing:
    content_type: ClassVar[str]
    # What `wrap` replaces in a payload, and with what.
    escapes: ClassVar[tuple[tuple[bytes, bytes], ...]] = ()
    ascii: bool = False
    indent: int | None = None

    @property
    def keepalive(self) -> bytes:
        """Bytes that a client passes over, which keep a silent connection open."""
        raise NotImplementedError

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        """The frame of a serialised payload."""
        raise NotImplementedError

    def affixes(self, event: str | None) -> tuple[bytes, bytes] | None:
        """What `wrap` puts around an escaped payload. None if that depends on it, as a length does."""
        return None

    def escape(self, data: bytes) -> bytes:
        """A payload, or a piece of one, as `wrap` writes it. To do it twice changes nothing."""
        for character, escape in self.escapes:
            data = data.replace(character, escape)
        return data

    def escape_each(self, pieces: list[bytes]) -> list[bytes]:
        if self.escapes and self.escape(whole := b"".join(pieces)) != whole:
            return [*map(self.escape, pieces)]
        return pieces

    def split(self, body: bytes) -> Iterator[Event]:
        """The payloads of a body. A frame that is not whole never arrived."""
        raise NotImplementedError

    def json(self, payload: Any, fallback: Callable[[Any], Any] | None = None) -> bytes:
        return jsonio.dumps(payload, indent=self.indent, ascii=self.ascii, fallback=fallback)


@dataclass(frozen=True, kw_only=True)
class Sse(Framing):
    """Server-sent events."""

    content_type = EVENT_STREAM
    eol: bytes = b"\n"
    data_space: bool = True
    event_lines: bool = True

    @property
    def keepalive(self) -> bytes:
        return b": keep-alive" + self.eol * 2

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        return payload.join(self._unnamed if event is None else self.affixes(event))

    def affixes(self, event: str | None) -> tuple[bytes, bytes]:
        if event is None or not self.event_lines:
            return self._unnamed
        before, behind = self._unnamed
        return (b"event: " if self.data_space else b"event:") + event.encode() + self.eol + before, behind

    @cached_property
    def _unnamed(self) -> tuple[bytes, bytes]:
        return b"data: " if self.data_space else b"data:", self.eol * 2

    def split(self, body: bytes) -> Iterator[Event]:
        name, data = None, []
        for line in body.removeprefix(BOM_UTF8).splitlines():
            field, _, value = line.partition(b":")
            if field == b"data":
                data.append(value.removeprefix(b" "))
            elif field == b"event":
                name = value.removeprefix(b" ").decode("utf-8", "replace")
            elif not line:
                if data:
                    yield Event(name, b"\n".join(data))
                name, data = None, []


@dataclass(frozen=True, kw_only=True)
class JsonBody(Framing):
    """A body that is one JSON document."""

    content_type = JSON
    final: bytes = b""  # What follows the document.

    @property
    def keepalive(self) -> bytes:
        return b"\n"

    def wrap(self, payload: bytes, event: str | None = None) -> bytes:
        return payload + self.final

    def affixes(self, event: str | None) -> tuple[bytes, bytes]:
        return b"", self.final

    def split(self, body: bytes) -> Iterator[Event]:
        if body.strip():
            yield Event(None, body)


def guess_framing(body: bytes, stream: Framing) -> Framing:
    """The framing of bytes that llmsim did not encode, given the one that they would have as a stream."""
    return JsonBody() if body.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"[") else stream
