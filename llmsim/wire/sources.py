"""Sources: the bytes of frames, built only when they are sent.

Hundreds of token frames differ in a few bytes. Their JSON is serialised once, with a `Slot` where they
differ, and the slots' values are spliced in. That is where llmsim's speed comes from.
"""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from llmsim import jsonio
from llmsim.wire.framing import Framing

# Stands in for a slot while a payload is serialised. Random, so that no client's text can imitate it.
_HOLE = os.urandom(12).hex()
_HOLES = re.compile(b'"%s(\\d+)"' % _HOLE.encode())
_BATCH_BYTES = 64 << 10


class Slot:
    """A value that differs from frame to frame: `values(start, stop)` gives it for those frames."""

    __slots__ = ("flat", "values", "width")

    def __init__(self, values: Callable[[int, int], list[Any]], width: int, flat: bool = False) -> None:
        self.values = values
        self.width = width  # About the most bytes that one value takes.
        self.flat = flat  # Only strings and numbers.

    def serialise(self, start: int, stop: int, ascii: bool) -> list[bytes]:
        values = self.values(start, stop)
        if self.flat and len(values) > 1:
            # One call for all of them: with an indent each is on its own line, and JSON has no other newline.
            return jsonio.dumps(values, indent=0, ascii=ascii)[2:-2].split(b",\n")
        return [jsonio.dumps(value, ascii=ascii) for value in values]


class Batch:
    """Several frames: what each begins with, what each has of its own, and what each ends with."""

    __slots__ = ("middles", "prefix", "size", "sizes", "suffix")

    def __init__(self, middles: list[bytes], prefix: bytes = b"", suffix: bytes = b"") -> None:
        self.prefix, self.middles, self.suffix = prefix, middles, suffix
        self.sizes = [*map(len, middles)]  # Of the middles.
        self.size = sum(self.sizes) + len(middles) * (len(prefix) + len(suffix))

    def joined(self) -> bytes:
        return self.prefix + (self.suffix + self.prefix).join(self.middles) + self.suffix


class Source:
    """The frames of a run."""

    __slots__ = ()
    batch_size = 1  # How many frames to render at once.

    def render(self, start: int, stop: int) -> Batch:
        raise NotImplementedError

    def payload(self, index: int) -> bytes | None:
        """A frame without its framing. None if llmsim did not frame it."""
        return None


class OneFrame(Source):
    __slots__ = ("_batch", "_payload")

    def __init__(self, data: bytes, payload: bytes | None = None) -> None:
        self._batch, self._payload = Batch([data]), payload

    def render(self, start: int, stop: int) -> Batch:
        return self._batch

    def payload(self, index: int) -> bytes | None:
        return self._payload


class Template(Source):
    """Frames whose payloads are `fixed` apart from their slots."""

    __slots__ = ("_affixes", "_between", "_event", "_first", "_framing", "_last", "_slots", "batch_size")

    def __init__(self, fixed: list[bytes], slots: list[Slot], framing: Framing, event: str | None) -> None:
        self._first, *between, self._last = fixed
        self._between = b"%s".join([b"", *(piece.replace(b"%", b"%%") for piece in between), b""])
        self._slots, self._framing, self._event = slots, framing, event
        self._affixes = framing.affixes(event)
        width = sum(map(len, fixed)) + sum([slot.width for slot in slots])
        self.batch_size = max(1, _BATCH_BYTES // width)

    def render(self, start: int, stop: int) -> Batch:
        middles = self._middles(start, stop)
        if self._affixes is None:
            return Batch([self._framing.wrap(self._first + one + self._last, self._event) for one in middles])
        before, behind = self._affixes
        return Batch(middles, before + self._first, self._last + behind)

    def payload(self, index: int) -> bytes:
        return self._first + self._middles(index, index + 1)[0] + self._last

    def _middles(self, start: int, stop: int) -> list[bytes]:
        columns = [slot.serialise(start, stop, self._framing.ascii) for slot in self._slots]
        if len(columns) == 1:
            return columns[0]
        return [self._between % values for values in zip(*columns, strict=True)]


class LongFrame(Source):
    """One frame that holds a `LongText`, and so is sent in blocks and never built whole."""

    __slots__ = ("_affixes", "_segments", "size", "without_text")

    def __init__(
        self, fixed: list[bytes], texts: list[Any], ascii: bool, affixes: tuple[bytes, bytes]
    ) -> None:
        self._affixes = affixes
        self._segments = [(fixed[0], 1)]  # Each with how often it repeats.
        for text, after in zip(texts, fixed[1:], strict=True):
            inner = [(jsonio.dumps(part, ascii=ascii)[1:-1], times) for part, times in text.segments]
            self._segments += [(b'"', 1), *inner, (b'"' + after, 1)]
        self.size = sum(len(part) * times for part, times in self._segments) + sum(map(len, affixes))
        self.without_text = b'""'.join(fixed).join(affixes)

    def blocks(self) -> Iterator[bytes]:
        before, behind = self._affixes
        segments = [(before, 1), *self._segments, (behind, 1)]
        return (part for part, times in segments for _ in range(times) if part)

    def render(self, start: int, stop: int) -> Batch:
        return Batch([b"".join(self.blocks())])

    def payload(self, index: int) -> bytes:
        return b"".join([part * times for part, times in self._segments])


def serialise(payload: Any, framing: Framing, event: str | None = None) -> Source:
    """The frames of a payload, which may hold slots or long texts. Bytes are serialised already."""
    deferred: list[Any] = []

    def hole(value: Any) -> str:
        deferred.append(value)
        return f"{_HOLE}{len(deferred) - 1}"

    data = payload if isinstance(payload, bytes) else framing.json(payload, hole)
    if not deferred:
        return OneFrame(framing.wrap(data, event), data)
    parts = _HOLES.split(data)
    fixed, values = parts[::2], [deferred[int(number)] for number in parts[1::2]]
    if isinstance(values[0], Slot):
        return Template(fixed, values, framing, event)
    if (affixes := framing.affixes(event)) is not None:
        return LongFrame(fixed, values, framing.ascii, affixes)
    whole = LongFrame(fixed, values, framing.ascii, (b"", b"")).payload(0)  # This framing must see all of it.
    return OneFrame(framing.wrap(whole, event), whole)
