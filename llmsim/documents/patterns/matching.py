"""Matches a pattern with no backtracking. A set of positions in the text is the bits of one number."""

from llmsim.documents.effort import Effort
from llmsim.documents.patterns.parts import (
    EitherOf,
    InARow,
    LookAround,
    OneCharacter,
    PatternPart,
    Repeated,
    TextEdge,
)


def search(pattern: PatternPart, text: str, effort: Effort) -> bool:
    scan = _Scan(text, effort)
    return scan.reach(pattern, scan.everywhere, forward=True) != 0


class _Scan:
    def __init__(self, text: str, effort: Effort) -> None:
        self.effort = effort
        self.cost = 1 + len(text) // 4000
        effort.spend(2 + self.cost * len(text) // 4)
        self.end = 1 << len(text)
        self.everywhere = 2 * self.end - 1
        self.places: dict[str, int] = {}
        for index, character in enumerate(text):
            self.places[character] = self.places.get(character, 0) | 1 << index
        self.known: dict[PatternPart, int] = {}

    def reach(self, part: PatternPart, starts: int, *, forward: bool) -> int:
        """Where the part can end, if it begins at any of the starts."""
        self.effort.spend(self.cost)
        if isinstance(part, OneCharacter):
            return (starts & self.holds(part)) << 1 if forward else (starts >> 1) & self.holds(part)
        if isinstance(part, InARow):
            for inner in part.parts if forward else reversed(part.parts):
                starts = self.reach(inner, starts, forward=forward)
                if not starts:
                    break
            return starts
        if isinstance(part, EitherOf):
            ends = 0
            for inner in part.parts:
                ends |= self.reach(inner, starts, forward=forward)
            return ends
        if isinstance(part, Repeated):
            return self.repeat(part, starts, forward=forward)
        if isinstance(part, TextEdge):
            return starts & (1 if part.start else self.end)
        assert isinstance(part, LookAround)
        if part not in self.known:
            # What lies ahead of a position is found by walking back to it.
            found = self.reach(part.part, self.everywhere, forward=not part.ahead)
            self.known[part] = self.everywhere & ~found if part.negated else found
        return starts & self.known[part]

    def repeat(self, part: Repeated, starts: int, *, forward: bool) -> int:
        for _ in range(part.fewest):
            starts, before = self.reach(part.part, starts, forward=forward), starts
            if starts == before:
                break
        ends = starts
        for _ in range(part.oftenest - part.fewest):
            starts = self.reach(part.part, starts, forward=forward) & ~ends
            if not starts:
                break
            ends |= starts
        return ends

    def holds(self, part: OneCharacter) -> int:
        """The positions of the characters that the part takes."""
        if part not in self.known:
            self.effort.spend(len(self.places) * part.weight * self.cost // 4)
            self.known[part] = sum(bits for character, bits in self.places.items() if part.has(character))
        return self.known[part]
