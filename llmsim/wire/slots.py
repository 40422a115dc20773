"""Slots: the values that differ between frames of one shape."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import Any

from llmsim.limits import MIB
from llmsim.wire.framing import Framing
from llmsim.wire.long_values import Segment, each_serialised, json_segments
from llmsim.wire.stock import Stretch

_ITEMS_AT_ONCE = 256


class Prefixes:
    """Values that are each the first so many bytes of `data`."""

    __slots__ = ("data", "ends")

    def __init__(self, data: bytes, ends: Sequence[int]) -> None:
        self.data, self.ends = data, ends

    def __iter__(self) -> Iterator[bytes]:
        data = self.data
        return iter([data[:end] for end in self.ends])


Column = list[bytes] | Prefixes | Stretch


class Slot:
    """A value that differs from frame to frame: `values(start, stop)` gives it for those frames."""

    __slots__ = ("flat", "values", "width")
    closing = b""  # What each serialised value still lacks.

    def __init__(self, values: Callable[[int, int], list[Any]], width: int, flat: bool = False) -> None:
        self.values = values
        self.width = width  # About the most bytes that one value takes.
        self.flat = flat  # Only strings and numbers.

    def serialise(self, start: int, stop: int, framing: Framing) -> Column:
        return each_serialised(self.values(start, stop), framing, flat=self.flat)

    def segments(self, frame: int, framing: Framing) -> Iterable[Segment]:
        """The value of one frame that may be too long to build whole."""
        return json_segments(self.values(frame, frame + 1)[0], framing.ascii)


class Shared(Slot):
    """A value that is the same in all the frames that are rendered together."""

    __slots__ = ()

    def __init__(self, value: Callable[[], Any], width: int) -> None:
        super().__init__(lambda start, stop: [value()], width)

    def serialise(self, start: int, stop: int, framing: Framing) -> Column:
        return each_serialised(self.values(start, stop), framing, flat=False) * (stop - start)


class Growing:
    """A text or a list that each frame has more of. It is serialised once, as far as frames have got."""

    __slots__ = ("_data", "_ends", "_flat", "_is_text", "_items")

    def __init__(self, items: Iterable[Any], *, is_text: bool = False, flat: bool = False) -> None:
        """The items of a text are its pieces."""
        self._items, self._is_text, self._flat = iter(items), is_text, flat or is_text
        self._data = bytearray(b'"' if is_text else b"[")
        self._ends = array("Q", [1])  # By the number of items.

    @property
    def closing(self) -> bytes:
        return b'"' if self._is_text else b"]"

    def prefixes(self, counts: list[int], framing: Framing) -> Prefixes:
        """With so many items each, or all that there are. The counts must not fall."""
        while (missing := counts[-1] + 1 - len(self._ends)) > 0:
            if not self._grow(_ITEMS_AT_ONCE if self._flat else min(missing, _ITEMS_AT_ONCE), framing):
                counts = [min(count, len(self._ends) - 1) for count in counts]
        ends = array("Q", map(self._ends.__getitem__, counts))
        return Prefixes(bytes(memoryview(self._data)[: ends[-1]]), ends)

    def _grow(self, count: int, framing: Framing) -> bool:
        items = each_serialised([*islice(self._items, count)], framing, flat=self._flat)
        pieces = [item[1:-1] for item in items] if self._is_text else [b"," + item for item in items]
        if items and not self._is_text and len(self._ends) == 1:
            pieces[0] = items[0]
        self._ends.extend(accumulate(map(len, pieces), initial=self._ends.pop()))
        self._data += b"".join(pieces)
        return bool(items)


class SoFar(Slot):
    """What each frame has of something that grows: `values` gives the numbers of items."""

    __slots__ = ("_growing", "closing")

    def __init__(self, growing: Growing, counts: Callable[[int, int], list[int]], width: int) -> None:
        super().__init__(counts, width)
        self._growing, self.closing = growing, growing.closing

    def serialise(self, start: int, stop: int, framing: Framing) -> Prefixes:
        return self._growing.prefixes(self.values(start, stop), framing)

    def segments(self, frame: int, framing: Framing) -> Iterable[Segment]:
        data = self.serialise(frame, frame + 1, framing).data
        return [Segment(data[at : at + MIB]) for at in range(0, len(data), MIB)]
