"""Sequences of tokens, and their text, that are never spelled out unless someone reads them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

T = TypeVar("T")

# Below this many characters, building a string is cheaper than avoiding it.
_LONG = 1 << 16


class LongText:
    """Text as (segment, repeats) pairs. The frame serialiser writes it without ever joining it."""

    __slots__ = ("segments",)

    def __init__(self, segments: list[tuple[str, int]]) -> None:
        self.segments = segments

    def __len__(self) -> int:
        return sum([len(text) * times for text, times in self.segments])

    def __str__(self) -> str:
        return "".join(text * times for text, times in self.segments)


def join(texts: Sequence[str | LongText]) -> str | LongText:
    if len(texts) == 1:
        return texts[0]
    if all(isinstance(text, str) for text in texts):
        return "".join(map(str, texts))
    return LongText([pair for t in texts for pair in (t.segments if isinstance(t, LongText) else [(t, 1)])])


class Ring(list[str]):
    """ASCII tokens that many replies share. They are joined and serialised once, and then only sliced."""

    __hash__ = object.__hash__  # type: ignore[assignment]  # It never changes.

    def __init__(self, tokens: Iterable[str]) -> None:
        super().__init__(tokens)
        self._text = "".join(self) * 2
        self._edges = [*accumulate(map(len, self * 2), initial=0)]

    def text(self, start: int, count: int) -> str:
        """The text of at most one lap."""
        start %= len(self)
        return self._text[self._edges[start] : self._edges[start + count]]


class Pieces:
    """`length` tokens: those of `head`, then those of `ring` over and over, starting at `offset`."""

    __slots__ = ("head", "length", "offset", "ring", "widest")

    def __init__(
        self, head: Sequence[str], length: int, ring: Sequence[str] = (), offset: int = 0, widest: int = 16
    ) -> None:
        self.head = head
        self.length = length
        self.ring = ring
        self.offset = offset
        self.widest = widest  # No token has more characters. Decides how many frames are built at once.

    @classmethod
    def of(cls, tokens: Sequence[str]) -> "Pieces":
        return cls(tokens, len(tokens), widest=max(map(len, tokens), default=0))

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[str]:
        for start in range(0, self.length, 4096):
            yield from self.take(start, start + 4096)

    def take(self, start: int, stop: int) -> list[str]:
        stop = min(stop, self.length)
        taken = list(self.head[start:stop])
        return taken + self.laps(self.ring, start + len(taken), stop)

    def laps(self, ring: Sequence[T], start: int, stop: int) -> list[T]:
        """Tokens `start` to `stop`, which lie behind the head, from the ring or from a twin of it."""
        taken: list[T] = []
        while start < stop:
            at = (self.offset + start - len(self.head)) % len(ring)
            lap = ring[at : at + stop - start]
            taken += lap
            start += len(lap)
        return taken

    def slice(self, start: int, stop: int) -> "Pieces":
        stop = min(stop, self.length)
        head = self.head[start:stop] if start else self.head
        offset = self.offset + max(0, start - len(self.head))
        return Pieces(head, max(0, stop - start), self.ring, offset, self.widest)

    def text(self) -> str | LongText:
        fixed, lap = len(self.head), len(self.ring)
        if isinstance(self.ring, Ring) and 0 <= self.length - fixed <= lap:
            return "".join(self.head) + self.ring.text(self.offset, self.length - fixed)
        if self.length * self.widest < _LONG or self.length < fixed + 2 * lap or not lap:
            return "".join(self.take(0, self.length))
        lap *= max(1, _LONG // (4 * lap * (self.widest or 1)))
        laps = (self.length - fixed) // lap
        return LongText(
            [
                ("".join(self.head), 1),
                ("".join(self.take(fixed, fixed + lap)), laps),
                ("".join(self.take(fixed + laps * lap, self.length)), 1),
            ]
        )

    def horizon(self, width: int) -> int:
        """How many tokens hold every string of `width` characters that the whole sequence holds."""
        return min(
            self.length, len(self.head) + len(self.ring) * (2 + width // max(1, len("".join(self.ring))))
        )
