"""Frames, in runs.

Hundreds of token frames differ in a few bytes. A `Run` stands for all of them: their JSON is serialised
once, with a `Slot` where they differ, and the stages pass on, count and slice the run instead of its
frames. That is where llmsim's speed comes from.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from llmsim import jsonio

Ending = Literal["clean", "close", "reset"]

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


class Source:
    """The bytes of one frame. Subclasses hold many frames, or one too long to build."""

    __slots__ = ("data",)
    batch = 1  # How many frames to render at once.

    def __init__(self, data: bytes) -> None:
        self.data = data

    def render(self, start: int, stop: int) -> tuple[bytes, list[bytes], bytes]:
        """Frames `start` to `stop`, as their common prefix, what each has of its own, their common suffix."""
        return b"", [self.data], b""


class Template(Source):
    __slots__ = ("_ascii", "_between", "_slots", "_suffix", "batch")

    def __init__(self, fixed: list[bytes], slots: list[Slot], ascii: bool) -> None:
        self.data, *between, self._suffix = fixed
        self._between = b"%s".join([b"", *(piece.replace(b"%", b"%%") for piece in between), b""])
        self._slots = slots
        self._ascii = ascii
        self.batch = max(1, _BATCH_BYTES // (sum(map(len, fixed)) + sum([slot.width for slot in slots])))

    def render(self, start: int, stop: int) -> tuple[bytes, list[bytes], bytes]:
        columns = [slot.serialise(start, stop, self._ascii) for slot in self._slots]
        own = (
            columns[0] if len(columns) == 1 else list(map(self._between.__mod__, zip(*columns, strict=True)))
        )
        return self.data, own, self._suffix


class LongFrame(Source):
    """One frame that holds a `LongText`. `data` is the frame with that text left out."""

    __slots__ = ("_segments", "size")

    def __init__(self, fixed: list[bytes], texts: list[Any], ascii: bool) -> None:
        self.data = b'""'.join(fixed)
        self._segments = [(fixed[0], 1)]
        for text, after in zip(texts, fixed[1:], strict=True):
            inner = [(jsonio.dumps(part, ascii=ascii)[1:-1], times) for part, times in text.segments]
            self._segments += [(b'"', 1), *inner, (b'"' + after, 1)]
        self.size = sum(len(part) * times for part, times in self._segments)

    def blocks(self) -> Iterator[bytes]:
        return (part for part, times in self._segments for _ in range(times) if part)

    def render(self, start: int, stop: int) -> tuple[bytes, list[bytes], bytes]:
        return b"", [b"".join(self.blocks())], b""


@dataclass(slots=True)
class Framing:
    """How a payload becomes bytes: as a server-sent event, or (with `sse` off) as a whole body."""

    sse: bool = True
    eol: bytes = b"\n"
    data_space: bool = True
    event_lines: bool = True
    ascii: bool = False
    indent: int | None = None
    final: bytes = b""  # What follows a whole body.

    def json(self, payload: Any, fallback: Callable[[Any], Any] | None = None) -> bytes:
        return jsonio.dumps(payload, indent=self.indent, ascii=self.ascii, fallback=fallback)

    def wrap(self, data: bytes, event: str | None = None) -> bytes:
        if not self.sse:
            return data + self.final
        space = b" " if self.data_space else b""
        frame = b"data:%s%s%s%s" % (space, data, self.eol, self.eol)
        if event is not None and self.event_lines:
            return b"event:%s%s%s%s" % (space, event.encode(), self.eol, frame)
        return frame

    def source(self, payload: Any, event: str | None = None) -> Source:
        """Serialise a payload. Bytes are taken to be serialised already."""
        if isinstance(payload, bytes):
            return Source(self.wrap(payload, event))
        lazy: list[Any] = []

        def hole(value: Any) -> str:
            lazy.append(value)
            return f"{_HOLE}{len(lazy) - 1}"

        data = self.wrap(self.json(payload, hole), event)
        if not lazy:
            return Source(data)
        parts = _HOLES.split(data)
        values = [lazy[int(number)] for number in parts[1::2]]
        kind = Template if isinstance(values[0], Slot) else LongFrame
        return kind(parts[::2], values, self.ascii)


@dataclass(slots=True)
class Run:
    """Frames `start` to `stop` of a source, and the labels that they share.

    A run without a source is silent: it stands for tokens that the engine generates and the client is not
    shown. They take time and can be named as places, but they are not frames.
    """

    source: Source | None
    kinds: tuple[str, ...] = ()
    event: str | None = None
    edge: Callable[[int], int] = (0, 0).__getitem__  # How many tokens come before frame i.
    due: float | None = 0  # The token that a frame waits for; None: the last one that it carries.
    choice: int | None = None
    part: int = -1  # The last of its choice's parts that has begun.
    start: int = 0
    stop: int = 1
    continues: bool = False  # The rest of a frame that began in the run before.

    def __len__(self) -> int:
        return self.stop - self.start

    def slice(self, start: int, stop: int) -> "Run":
        at = self.start
        return Run(
            self.source,
            self.kinds,
            self.event,
            self.edge,
            self.due,
            self.choice,
            self.part,
            at + start,
            at + stop,
        )

    def due_at(self, index: int) -> float:
        """When a frame is due, in tokens. 4.5 is after every choice's fourth token, and waits no longer."""
        return self.edge(self.start + index + 1) if self.due is None else self.due

    def data(self) -> bytes:
        if self.source is None:
            return b""
        prefix, own, suffix = self.source.render(self.start, self.stop)
        return prefix + (suffix + prefix).join(own) + suffix

    def holding(self, data: bytes, continues: bool = False) -> "Run":
        """A frame with these labels and other bytes."""
        return Run(Source(data), self.kinds, self.event, continues=continues)


@dataclass(slots=True)
class Frames:
    """A whole reply: a lane of runs for each choice, then what follows them all."""

    lanes: list[list[Run]] = field(default_factory=list)
    tail: list[Run] = field(default_factory=list)
    ending: Ending = "clean"
