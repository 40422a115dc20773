"""Long lists and texts in a payload, which are serialised block by block.

A list of millions of objects would keep every other thread waiting three times: while it is serialised, while
the garbage collector walks it, and while it is freed. So a `LongList` makes its items as they are written.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeVar

from llmsim import jsonio
from llmsim.wire.framing import Framing, JsonBody

T = TypeVar("T")
U = TypeVar("U")

SHORT_VALUES = 4096
_BLOCK_BYTES = 32 << 10
# Stands in for a value while a payload is serialised. Random, so that no client's text can imitate it.
_HOLE = os.urandom(12).hex()
_FIRST_HOLE = f'"{_HOLE}0"'.encode()
_HOLES = re.compile(b'"%s(\\d+)"' % _HOLE.encode())
_COMPACT = {ascii: JsonBody(ascii=ascii) for ascii in (False, True)}


class LongList(Generic[T]):
    """`make` gives the items afresh at each call. An outline has only the first, unless `all_matter`."""

    __slots__ = ("_make", "all_matter")

    def __init__(self, make: Callable[[], Iterable[T]], *, all_matter: bool = False) -> None:
        self._make, self.all_matter = make, all_matter

    def __iter__(self) -> Iterator[T]:
        return iter(self._make())


def listed(make: Callable[[], Iterable[T]], values: int) -> list[T] | LongList[T]:
    """Items that hold about so many values in all."""
    return [*make()] if values <= SHORT_VALUES else LongList(make)


def derived(function: Callable[[Iterable[T]], Iterable[U]], items: Iterable[T]) -> list[U] | LongList[U]:
    """What a function makes of all the items. It is long if `items` is."""
    return LongList(lambda: function(items)) if isinstance(items, LongList) else [*function(items)]


def chained(first: Iterable[T], second: Iterable[T]) -> list[T] | LongList[T]:
    if isinstance(first, LongList) or isinstance(second, LongList):
        return LongList(lambda: chain(first, second))
    return [*first, *second]


def mapped(function: Callable[[T], U], items: Iterable[T]) -> list[U] | LongList[U]:
    """It is long if `items` is."""
    if isinstance(items, LongList):
        return LongList(lambda: map(function, items), all_matter=items.all_matter)
    return [*map(function, items)]


class Segment(NamedTuple):
    data: bytes
    times: int = 1
    in_outline: bool = True  # Those that are make a short document of the same shape.


class Holes(list[Any]):
    """The values that a serialiser did not know, and left a hole for."""

    __slots__ = ()

    def leave(self, value: Any) -> str:
        self.append(value)
        return f"{_HOLE}{len(self) - 1}"

    def split(self, data: bytes) -> tuple[list[bytes], list[Any]]:
        """What stands around the holes, and the values that belong in them."""
        if len(self) == 1 and len(around := data.split(_FIRST_HOLE)) == 2:
            return around, self
        parts = _HOLES.split(data)
        return parts[::2], [self[int(number)] for number in parts[1::2]]

    def filled(self, data: bytes, framing: Framing) -> Iterator[Segment]:
        fixed, values = self.split(data) if self else ([data], [])
        yield Segment(fixed[0])
        for before, value, after in zip(fixed[:-1], values, fixed[1:], strict=True):
            yield from in_hole(value, before, framing)
            yield Segment(after)


def in_hole(value: Any, before: bytes, framing: Framing) -> Iterator[Segment]:
    """A `LongList` or a `LongText`, as it is written behind these bytes."""
    if isinstance(value, LongList):
        line = before.rpartition(b"\n")[2] if framing.indent else b""
        yield from _blocks(value, b"\n" + b" " * (len(line) - len(line.lstrip())), framing)
        return
    yield Segment(b'"')
    for text, times in value.segments:
        yield Segment(jsonio.dumps(text, ascii=framing.ascii)[1:-1], times, in_outline=False)
    yield Segment(b'"')


def _blocks(items: LongList[Any], new_line: bytes, framing: Framing) -> Iterator[Segment]:
    coming, count, is_first = iter(items), 1, True
    while block := [*islice(coming, count)]:
        holes, size = Holes(), 0
        data = framing.json(block, holes.leave)
        data = data[1:-2].replace(b"\n", new_line) if framing.indent else data[1:-1]
        for segment in holes.filled((b"[" if is_first else b",") + data, framing):
            size += len(segment.data) * segment.times
            yield segment if is_first or items.all_matter else segment._replace(in_outline=False)
        count, is_first = max(1, min(2 * count, count * _BLOCK_BYTES // size)), False
    yield Segment(b"[]" if is_first else new_line + b"]" if framing.indent else b"]")


def joined(segments: Iterable[Segment]) -> bytes:
    return b"".join([segment.data * segment.times for segment in segments])


def json_segments(value: Any, ascii: bool) -> Iterator[Segment]:
    """Any value, as compact JSON."""
    holes = Holes()
    return holes.filled(jsonio.dumps(value, ascii=ascii, fallback=holes.leave), _COMPACT[ascii])


def size_of(value: Any) -> int:
    """The length of its compact JSON."""
    if isinstance(value, str):
        return len(jsonio.dumps(value))
    holes = Holes()
    data = jsonio.dumps(value, fallback=holes.leave)
    return (
        sum(len(one.data) * one.times for one in holes.filled(data, _COMPACT[False])) if holes else len(data)
    )


def each_serialised(values: list[Any], framing: Framing, *, flat: bool) -> list[bytes]:
    """As compact JSON with the framing's escapes. `flat` says that all are texts and numbers."""
    holes = Holes()
    ascii, leave = framing.ascii, holes.leave
    if flat and len(values) > 1:
        # One call for all of them: with an indent each is on its own line, and JSON has no other newline.
        found = jsonio.dumps(values, indent=0, ascii=ascii, fallback=leave)[2:-2].split(b",\n")
    else:
        found = [jsonio.dumps(value, ascii=ascii, fallback=leave) for value in values]
    if holes:
        found = [joined(holes.filled(data, _COMPACT[ascii])) for data in found]
    return framing.escape_each(found)
