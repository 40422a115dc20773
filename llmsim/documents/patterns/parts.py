"""The parts of a parsed pattern. Each knows the least and the most characters that it takes."""

import string
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from llmsim.documents.errors import Disputed

LONG = 10**12  # Stands for no end.
CodeRanges = Sequence[tuple[int, int]]

_FACES = (0x1F600, 0x1F64F)
# Python has no tables for these. They are right for ASCII and for the faces, and say nothing of the rest.
PARTLY_KNOWN: dict[str, CodeRanges] = {
    "Extended_Pictographic": [_FACES],
    "Emoji_Presentation": [_FACES],
    "Emoji": [(35, 35), (42, 42), (48, 57), _FACES],
    "Emoji_Component": [(35, 35), (42, 42), (48, 57)],
    "Regional_Indicator": [],
    "Alphabetic": [(65, 90), (97, 122)],
    "Letter": [(65, 90), (97, 122)],
    "Latin": [(65, 90), (97, 122)],
}
_POOLS = (
    string.ascii_lowercase + string.digits,
    string.ascii_uppercase,
    "_-. ",
    string.punctuation,
    "\U0001f600\U0001f603\U0001f60a\xe9\xc9\u4e2d\u20ac",
)


class PatternPart:
    least = 0
    most = 0


class OneCharacter(PatternPart):
    least = most = 1

    def __init__(
        self,
        ranges: CodeRanges,
        properties: Sequence[tuple[str, bool]] = (),
        *,
        negated: bool = False,
        any_case: bool = False,
    ) -> None:
        self.ranges = ranges
        self.properties = properties  # Names, each with whether a character must have it or lack it.
        self.negated = negated
        self.any_case = any_case
        self.weight = 1 + len(ranges) // 4 + 2 * len(properties)  # The work of one call of `has`.

    def has(self, character: str) -> bool:
        found = self._lists(character)
        if self.any_case and not found and len(character.swapcase()) == 1:
            found = self._lists(character.swapcase())
        return found != self.negated

    def _lists(self, character: str) -> bool:
        code = ord(character)
        for first, last in self.ranges:
            if first <= code <= last:
                return True
        return bool(self.properties) and any(_has(name, character) == has for name, has in self.properties)

    @cached_property
    def usual(self) -> str:
        """The plainest characters that it takes."""
        if len(self.ranges) == 1 and not (self.negated or self.properties):
            first, last = self.ranges[0]
            if first == last:
                return chr(first)
        edges = (code for first, last in self.ranges[:8] for code in (first, last, last + 1))
        rare = "".join(chr(code) for code in edges if code < 0xD800 or 0xDFFF < code <= 0x10FFFF)
        # Digits count as emoji components, but nobody who asks for an emoji means them.
        is_emoji = any(name == "Extended_Pictographic" and has for name, has in self.properties)
        for pool in (*_POOLS[-1 if is_emoji else 0 :], *_POOLS, rare):
            if found := "".join(filter(self.surely_has, pool)):
                return found
        return ""

    def surely_has(self, character: str) -> bool:
        try:
            return self.has(character)
        except Disputed:
            return False


def _has(name: str, character: str) -> bool:
    if name not in PARTLY_KNOWN:
        return unicodedata.category(character).startswith(name)
    if not character.isascii() and not _FACES[0] <= ord(character) <= _FACES[1]:
        raise Disputed
    return any(first <= ord(character) <= last for first, last in PARTLY_KNOWN[name])


class InARow(PatternPart):
    def __init__(self, parts: list[PatternPart]) -> None:
        self.parts = parts
        self.least = min(sum(part.least for part in parts), LONG)
        self.most = min(sum(part.most for part in parts), LONG)


class EitherOf(PatternPart):
    def __init__(self, parts: list[PatternPart]) -> None:
        self.parts = parts
        self.least = min(part.least for part in parts)
        self.most = max(part.most for part in parts)


class Repeated(PatternPart):
    def __init__(self, part: PatternPart, fewest: int, oftenest: int) -> None:
        self.part = part
        self.fewest = fewest
        self.oftenest = oftenest
        self.least = min(part.least * fewest, LONG)
        self.most = min(part.most * oftenest, LONG)


class LookAround(PatternPart):
    def __init__(self, part: PatternPart, *, ahead: bool, negated: bool) -> None:
        self.part = part
        self.ahead = ahead
        self.negated = negated


class TextEdge(PatternPart):
    def __init__(self, *, start: bool) -> None:
        self.start = start
