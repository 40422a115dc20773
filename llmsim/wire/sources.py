"""Sources: the bytes of frames, built only when they are sent.

Hundreds of token frames differ in a few bytes. Their JSON is serialised once, with a `Slot` where they
differ, and the slots' values are spliced in. That is where llmsim's speed comes from.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from llmsim.caching import cached_property
from llmsim.limits import MIB, WHOLE_TEXT
from llmsim.wire.framing import Framing
from llmsim.wire.http import Refusal
from llmsim.wire.long_values import Holes, LongList, Segment, in_hole, joined
from llmsim.wire.slots import Column, Prefixes, Slot
from llmsim.wire.stock import Stretch

_BATCH_BYTES = 64 << 10
_WHOLE_BYTES = MIB  # A longer frame is sent in blocks.
_CLOSING = attrgetter("closing")


class Recipe(NamedTuple):
    """All that it takes to render frames again that repeat each other. It refers to nothing but bytes."""

    prefix: bytes
    between: list[bytes]
    columns: list[bytes | Prefixes]  # Bytes have a value on each line.
    suffix: bytes

    @property
    def cost(self) -> int:
        """About how many bytes of memory it takes."""
        cost = 256 + len(self.prefix) + sum(map(len, self.between)) + len(self.suffix)
        for column in self.columns:
            if isinstance(column, Prefixes):
                cost += 192 + len(column.data) + 8 * len(column.ends)
            else:
                cost += 48 + len(column)
        return cost

    def joined(self) -> bytes:
        columns = [one if isinstance(one, Prefixes) else one.split(b"\n") for one in self.columns]
        return Batch(_middles(self.between, columns), self.prefix, self.suffix).joined()


class Batch:
    """Several frames: what each begins with, what each has of its own, and what each ends with."""

    __slots__ = ("count", "middles", "prefix", "size", "sizes", "suffix")

    def __init__(self, middles: list[bytes], prefix: bytes = b"", suffix: bytes = b"") -> None:
        self.prefix, self.middles, self.suffix = prefix, middles, suffix
        self.sizes = [*map(len, middles)]  # Of the middles.
        self.count = len(middles)
        self.size = sum(self.sizes) + self.count * (len(prefix) + len(suffix))

    def joined(self) -> bytes:
        return self.prefix + (self.suffix + self.prefix).join(self.middles) + self.suffix

    def __len__(self) -> int:
        """In bytes, as for one frame."""
        return self.size

    def last(self) -> bytes:
        return self.prefix + self.middles[-1] + self.suffix


Chunks = bytes | Batch  # One frame, or several.


def as_batch(chunks: Chunks) -> Batch:
    return chunks if isinstance(chunks, Batch) else Batch([chunks])


class RepeatingBatch(Batch):
    """Frames that each repeat the one before, so that their `recipe` is much smaller than they are."""

    __slots__ = ("recipe",)

    def __init__(self, middles: list[bytes], recipe: Recipe) -> None:
        super().__init__(middles, recipe.prefix, recipe.suffix)
        self.recipe = recipe


class StockBatch(Batch):
    """Frames whose middles are a stretch. They are listed only if someone asks."""

    def __init__(self, stretch: Stretch, prefix: bytes, suffix: bytes) -> None:
        self.stretch, self.prefix, self.suffix = stretch, prefix, suffix
        self.count, edges = len(stretch.own) + stretch.stop - stretch.start, stretch.stock.edges
        in_middles = sum(map(len, stretch.own)) + edges[stretch.stop] - edges[stretch.start]
        self.size = in_middles + self.count * (len(prefix) + len(suffix))

    @cached_property
    def middles(self) -> list[bytes]:  # type: ignore[override]
        return [*self.stretch]

    @cached_property
    def sizes(self) -> list[int]:  # type: ignore[override]
        return [*map(len, self.middles)]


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
    __slots__ = ("_payload", "data")

    def __init__(self, data: bytes, payload: bytes | None = None) -> None:
        self.data, self._payload = data, payload

    def render(self, start: int, stop: int) -> Batch:
        return Batch([self.data])

    def payload(self, index: int) -> bytes | None:
        return self._payload


class Template(Source):
    """Frames whose payloads are `fixed` apart from their slots."""

    __slots__ = ("_affixes", "_between", "_event", "_fixed", "_framing", "_repeats", "_slots", "batch_size")

    def __init__(
        self, fixed: list[bytes], slots: list[Slot], framing: Framing, event: str | None, width: int
    ) -> None:
        self._between = fixed[1:-1]
        self._fixed, self._slots, self._framing, self._event = fixed, slots, framing, event
        self._affixes = framing.affixes(event)
        self._repeats = any(map(_CLOSING, slots))
        usual_width = width // 2 if self._repeats else width  # Frames that grow reach `width` at the end.
        self.batch_size = max(1, _BATCH_BYTES // usual_width)

    def render(self, start: int, stop: int) -> Batch:
        columns = [slot.serialise(start, stop, self._framing) for slot in self._slots]
        first, last = self._fixed[0], self._fixed[-1]
        if type(columns[0]) is Stretch and len(columns) == 1 and self._affixes is not None:
            return StockBatch(columns[0], self._affixes[0] + first, last + self._affixes[1])
        middles = _middles(self._between, columns)
        if self._affixes is None:
            return Batch([self._framing.wrap(first + one + last, self._event) for one in middles])
        before, behind = self._affixes
        if self._repeats:
            kept = [one if isinstance(one, Prefixes) else b"\n".join(one) for one in columns]
            return RepeatingBatch(middles, Recipe(before + first, self._between, kept, last + behind))
        return Batch(middles, before + first, last + behind)

    def payload(self, index: int) -> bytes:
        columns = [slot.serialise(index, index + 1, self._framing) for slot in self._slots]
        return self._fixed[0] + _middles(self._between, columns)[0] + self._fixed[-1]


def _middles(between: list[bytes], columns: Sequence[Column]) -> list[bytes]:
    if len(columns) == 1:
        return columns[0] if isinstance(columns[0], list) else [*columns[0]]
    pieces: list[Iterable[bytes]] = [columns[0]]
    for fixed, column in zip(between, columns[1:], strict=True):
        pieces += repeat(fixed), column
    return [*map(b"".join, zip(*pieces, strict=False))]


class WideTemplate(Template):
    """Its frames may be too long to build whole, so a run of one of them has that `frame` as its source."""

    __slots__ = ()

    def frame(self, index: int) -> "LongFrame":
        assert self._affixes is not None
        return LongFrame(partial(self._segments, index), self._affixes)

    def _segments(self, index: int) -> list[Segment]:
        segments = [Segment(self._fixed[0])]
        for slot, after in zip(self._slots, self._fixed[1:], strict=True):
            segments += [*_escaped(slot.segments(index, self._framing), self._framing), Segment(after)]
        return segments


class LongFrame(Source):
    """One frame that is sent in blocks and never built whole. `make` is called when it is first read."""

    def __init__(self, make: Callable[[], list[Segment]], affixes: tuple[bytes, bytes]) -> None:
        self._make, self._affixes = make, affixes

    @cached_property
    def _segments(self) -> list[Segment]:
        return self._make()

    @property
    def size(self) -> int:
        return _size(self._segments) + sum(map(len, self._affixes))

    @property
    def without_text(self) -> bytes:
        """The frame with its long texts empty, and its long lists cut short."""
        return joined([segment for segment in self._segments if segment.in_outline]).join(self._affixes)

    def blocks(self) -> Iterator[bytes]:
        before, behind = self._affixes
        segments = [Segment(before), *self._segments, Segment(behind)]
        return (data for data, times, _ in segments for _ in range(times) if data)

    def render(self, start: int, stop: int) -> Batch:
        self._check_size()
        return Batch([b"".join(self.blocks())])

    def payload(self, index: int) -> bytes:
        self._check_size()
        return joined(self._segments)

    def _check_size(self) -> None:
        check_held_frame(self.size, "lower max_tokens")


def check_held_frame(size: int, fix: str) -> None:
    if size > WHOLE_TEXT:
        most = f"{WHOLE_TEXT // MIB} MiB of a frame, as it must to edit or part it"
        raise Refusal(400, f"llmsim holds at most {most}: {fix}.", "limit")


def serialise(payload: Any, framing: Framing, event: str | None = None) -> Source:
    """The frames of a payload, which may hold slots and long values. Bytes are serialised already."""
    if isinstance(payload, bytes):
        return OneFrame(framing.wrap(payload, event), payload)
    holes = Holes()
    data = framing.json(payload, holes.leave)
    if not holes:
        return OneFrame(framing.wrap(data, event), data)
    for value in holes:
        if isinstance(value, Slot):
            return _template(*holes.split(framing.escape(data)), framing, event)
    segments, affixes = _escaped(holes.filled(data, framing), framing), framing.affixes(event)
    # A long text takes little memory as long as it is not joined. A list takes all of it either way.
    is_short = any(isinstance(value, LongList) for value in holes) and _size(segments) <= _WHOLE_BYTES
    if is_short or affixes is None:
        whole = joined(segments)
        return OneFrame(framing.wrap(whole, event), whole)
    return LongFrame(lambda: segments, affixes)


def _template(around: list[bytes], values: list[Any], framing: Framing, event: str | None) -> Template:
    fixed, slots, width = around[:1], [], 0
    for value, after in zip(values, around[1:], strict=True):
        if isinstance(value, Slot):
            slots.append(value)
            fixed.append(value.closing + after)
            width += value.width
        else:
            fixed[-1] += joined(_escaped(in_hole(value, fixed[-1], framing), framing)) + after
    kind = WideTemplate if width > _WHOLE_BYTES and framing.affixes(event) is not None else Template
    return kind(fixed, slots, framing, event, width + sum(map(len, fixed)))


def _escaped(segments: Iterable[Segment], framing: Framing) -> list[Segment]:
    return [Segment(framing.escape(data), times, in_outline) for data, times, in_outline in segments]


def _size(segments: list[Segment]) -> int:
    return sum([len(segment.data) * segment.times for segment in segments])
