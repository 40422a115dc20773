"""Deltas: the tokens of a frame, or of many frames that have one shape.

An encoder writes one payload for a `Delta`, whichever it is. `text` is ready to go in it. Any other value
that differs from frame to frame must go through `each` or `counting`.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, cycle, islice, pairwise
from typing import Any

from llmsim import jsonio
from llmsim.generation.outcome import Outcome, Part
from llmsim.limits import MIB
from llmsim.scenario.output import Range
from llmsim.seeds import Seed
from llmsim.tokens.pieces import LongText, Pieces, Ring, join
from llmsim.wire.frames import Edge, one_frame_edge
from llmsim.wire.framing import Framing
from llmsim.wire.long_values import each_serialised
from llmsim.wire.slots import Column, Growing, Shared, Slot, SoFar
from llmsim.wire.stock import Stock, Stretch

_FEW_TOKENS, _MANY_TOKENS = 16, 512  # Between these, filler is rendered as a stretch.


class Delta:
    """One frame's worth: the choice's tokens after the `first`, up to the `last`."""

    __slots__ = ("choice", "final", "first", "last", "part", "text", "tokens")

    def __init__(
        self,
        choice: Outcome,
        part: Part | None,
        first: int,
        last: int,
        text: Any,
        tokens: Pieces | Sequence[str] = (),
    ) -> None:
        self.choice = choice
        self.part = part
        self.first = first
        self.last = last
        self.text = text
        self.tokens = tokens
        self.final = False  # The finish reason goes on this frame.

    @property
    def frames(self) -> int:
        return 1

    def edge(self) -> Edge:
        return one_frame_edge(self.first, self.last)

    def each(self, value: Callable[["Delta"], Any]) -> Any:
        """`value` of each frame's own delta."""
        return value(self)

    def of_text(self, value: Callable[[str | LongText], str]) -> Any:
        """`value` of each frame's text. Much quicker than `each`."""
        return value(self.text)

    def of_last(self, value: Callable[[int], Any] | None = None) -> Any:
        """Each frame's `last`, or the text or number that `value` makes of it. Quicker than `each`."""
        return self.last if value is None else value(self.last)

    def when_sent(self, value: Callable[[], Any]) -> Any:
        """A text or number that may change while the frames wait."""
        return value()

    def counting(self, start: int) -> Any:
        """`start` in the first frame, and one more in each after it."""
        return start


class _TokenTexts(Slot):
    """The texts of frames of one token each. Filler is serialised already."""

    __slots__ = ("_first", "_pieces")

    def __init__(self, pieces: Pieces, first: int) -> None:
        super().__init__(lambda a, b: pieces.take(first + a, first + b), pieces.widest, flat=True)
        self._pieces, self._first = pieces, first

    def serialise(self, start: int, stop: int, framing: Framing) -> Column:
        pieces, first = self._pieces, self._first
        if not isinstance(pieces.ring, Ring):
            return super().serialise(start, stop, framing)
        filler = min(stop, max(start, len(pieces.head) - first))
        head = pieces.head[first + start : first + filler]
        if len(head) == 1 and head[0].isalpha() and head[0].isascii():  # As the first word of filler is.
            scripted = [b'"%b"' % head[0].encode()]
        else:
            scripted = each_serialised([*head], framing, flat=True) if head else []
        stock, count = _stock_of(pieces.ring), stop - filler
        at = (pieces.offset + first + filler - len(pieces.head)) % len(pieces.ring)
        if count <= _FEW_TOKENS:
            return scripted + stock.values[at : at + count]
        if count <= _MANY_TOKENS:
            return Stretch(scripted, stock, at, at + count)
        return scripted + pieces.laps(stock.values[: len(pieces.ring)], first + filler, first + stop)


@cache
def _stock_of(ring: Ring) -> Stock:
    """It goes on behind the ring's end, so that a stretch can."""
    return Stock([*map(cache(jsonio.dumps), islice(cycle(ring), len(ring) + _MANY_TOKENS))])


class Deltas(Delta):
    """Frames `start` to `stop` of a part."""

    __slots__ = ("_cutter", "_start", "_stop")

    def __init__(self, cutter: "Cutter", start: int, stop: int) -> None:
        text: Slot
        if cutter.token_by_token:
            text = _TokenTexts(cutter.part.pieces, start)
        elif cutter.growing is not None:  # Its first piece is the text before the part.
            text = SoFar(cutter.growing, lambda a, b: cutter.ends(start + a, start + b, 1), cutter.width)
        else:
            text = Slot(lambda a, b: cutter.texts(start + a, start + b), cutter.width, flat=True)
        first, last = cutter.base + cutter.offset(start), cutter.base + cutter.offset(stop)
        super().__init__(cutter.choice, cutter.part, first, last, text)
        self._cutter, self._start, self._stop = cutter, start, stop

    @property
    def frames(self) -> int:
        return self._stop - self._start

    def edge(self) -> Edge:
        cutter, start = self._cutter, self._start
        return self.first.__add__ if cutter.most == 1 else lambda i: cutter.base + cutter.offset(start + i)

    def each(self, value: Callable[[Delta], Any]) -> Any:
        cutter, start = self._cutter, self._start
        return Slot(lambda a, b: [value(cutter.one(start + i)) for i in range(a, b)], cutter.extra_width)

    def of_text(self, value: Callable[[str | LongText], str]) -> Any:
        cutter, start, known = self._cutter, self._start, lru_cache(512)(value)
        return Slot(lambda a, b: [*map(known, cutter.texts(start + a, start + b))], cutter.width, flat=True)

    def of_last(self, value: Callable[[int], Any] | None = None) -> Any:
        lasts = self._lasts()
        return Slot(lasts if value is None else lambda a, b: [*map(value, lasts(a, b))], 8, flat=True)

    def when_sent(self, value: Callable[[], Any]) -> Any:
        return Shared(value, 8)

    def so_far(self, growing: Growing, item_bytes: int) -> Slot:
        """A list with an item for each of the choice's tokens so far."""
        return SoFar(growing, self._lasts(), item_bytes * self.last)

    def _lasts(self) -> Callable[[int, int], list[int]]:
        cutter, start = self._cutter, self._start
        return lambda a, b: cutter.ends(start + a, start + b, cutter.base)

    def counting(self, start: int) -> Any:
        return Slot(lambda a, b: list(range(start + a, start + b)), 8, flat=True)


class Cutter:
    """Cuts a part's tokens into frames."""

    __slots__ = (
        "_batch",
        "_before",
        "_edges",
        "_pieces",
        "base",
        "choice",
        "frames",
        "growing",
        "most",
        "part",
        "width",
    )

    def __init__(
        self, choice: Outcome, part: Part, size: int | Range | str, seed: Seed, before: str | LongText | None
    ) -> None:
        """With `before`, text is cumulative: each frame has that and all of the part so far."""
        self.choice, self.part, self.base = choice, part, part.start + part.lead
        self._pieces, self._before = part.pieces, before
        self._batch: dict[int, Delta] = {}  # The frames being rendered, which each slot asks for.
        length = part.pieces.length
        if size == 1:
            self._edges, self.most, self.frames, self.width = [0, 1], 1, length, part.pieces.widest
        else:
            sizes = _frame_sizes(size, length, choice, seed)
            self._edges = [0, *accumulate(sizes)]  # The sizes repeat.
            self.most = max(sizes)
            self.frames = self.frame_of(length - 1) + 1 if length else 0
            self.width = part.pieces.widest * min(self.most, length)
        self.growing: Growing | None = None  # Cumulative text, unless it is too long to keep.
        if before is not None:
            self.width = len(before) + len(part.pieces.text())
            if self.width <= MIB:
                self.growing = Growing(chain([str(before)], part.pieces), is_text=True)

    @property
    def token_by_token(self) -> bool:
        """Whether each frame's text is one token and no more."""
        return self.most == 1 and self._before is None

    @property
    def extra_width(self) -> int:
        """About how many bytes a frame's other values take, such as ids or logprobs."""
        return 512 + 8 * self._pieces.widest * min(self.most, self._pieces.length)

    def offset(self, frame: int) -> int:
        """How many of the part's tokens come before a frame."""
        if self.most == 1:
            return frame
        laps, rest = divmod(frame, len(self._edges) - 1)
        return min(self._pieces.length, laps * self._edges[-1] + self._edges[rest])

    def ends(self, start: int, stop: int, base: int) -> list[int]:
        """For each of these frames: `base`, plus the part's tokens up to the frame's end."""
        if self.most == 1:
            return [*range(base + start + 1, base + stop + 1)]
        return [base + self.offset(frame + 1) for frame in range(start, stop)]

    def frame_of(self, token: int) -> int:
        laps, rest = divmod(token, self._edges[-1])
        return laps * (len(self._edges) - 1) + bisect_left(self._edges, rest + 1) - 1

    def texts(self, start: int, stop: int) -> list[Any]:
        if self.token_by_token:
            return self._pieces.take(start, stop)
        self._batch = {frame: self.one(frame) for frame in range(start, stop)}
        return [delta.text for delta in self._batch.values()]

    def one(self, frame: int) -> Delta:
        if frame in self._batch:
            return self._batch[frame]
        start, stop = self.offset(frame), self.offset(frame + 1)
        tokens: Pieces | list[str]
        text: str | LongText
        if self.most == 1:
            tokens = self._pieces.take(start, stop)
            text = tokens[0]
        else:
            tokens = self._pieces.slice(start, stop)
            text = tokens.text()
        if self._before is not None:
            text = join([self._before, self._pieces.slice(0, stop).text()])
        return Delta(self.choice, self.part, self.base + start, self.base + stop, text, tokens)

    def deltas(self, alone: Sequence[int]) -> list[Delta]:
        """The whole part, in as few deltas as leave each frame of `alone` on its own."""
        if not alone and self.frames > 1:
            return [Deltas(self, 0, self.frames)]
        cuts = sorted({0, self.frames, *alone, *[frame + 1 for frame in alone]})
        return [
            self.one(start) if stop - start == 1 else Deltas(self, start, stop)
            for start, stop in pairwise(cuts)
            if 0 <= start < stop <= self.frames
        ]


def _frame_sizes(size: int | Range | str, length: int, choice: Outcome, seed: Seed) -> list[int]:
    if isinstance(size, Range):
        return [seed.between(f"frame size {choice.index} {i}", size.min, size.max) for i in range(61)]
    return [size if isinstance(size, int) else max(1, length)]
