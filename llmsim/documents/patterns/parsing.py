"""Parses a pattern as JavaScript reads it, with the few spellings that Python and Rust add."""

import re
from functools import lru_cache

from llmsim.documents.effort import check_depth
from llmsim.documents.errors import NoDocument, SchemaPlace, malformed, short, unsupported
from llmsim.documents.patterns.parts import (
    LONG,
    PARTLY_KNOWN,
    CodeRanges,
    EitherOf,
    InARow,
    LookAround,
    OneCharacter,
    PatternPart,
    Repeated,
    TextEdge,
)

_FLAGS = re.compile(r"\(\?([isu]+)\)")
_GROUP = re.compile(r"\((\?:|\?<?[=!]|\?P?<\w+>|(?!\?))")
_TIMES = re.compile(r"[*+?]|\{(\d+)(,(\d*))?\}", re.ASCII)
_CODE = re.compile(
    r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|[ux]\{(10[0-9a-fA-F]{4}|[0-9a-fA-F]{1,5})\}|(0)(?!\d)"
)
_PROPERTY = re.compile(r"([pP])(?:\{([\w=]+)\}|([A-Z]))")
_CATEGORY = re.compile(r"L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cf]?")
_CONTROLS = {"n": 10, "r": 13, "t": 9, "f": 12, "v": 11}
_SPACES = [(code, code) for code in (32, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000, 0xFEFF)]


def _all_but(ranges: CodeRanges) -> CodeRanges:
    starts, ends = zip(*ranges, strict=True)
    gaps = zip((-1, *ends), (*starts, 0x110000), strict=True)
    return [(end + 1, start - 1) for end, start in gaps if start - end > 1]


_CLASSES: dict[str, CodeRanges] = {
    "d": [(48, 57)],
    "w": [(48, 57), (65, 90), (95, 95), (97, 122)],
    "s": sorted([(9, 13), (0x2000, 0x200A), *_SPACES]),
}
_CLASSES |= {name.upper(): _all_but(ranges) for name, ranges in _CLASSES.items()}
_DOT = OneCharacter([(10, 10), (13, 13), (0x2028, 0x2029)], negated=True)
_ANY = OneCharacter([], negated=True)


def _boundary(*, wanted: bool) -> PatternPart:
    word = OneCharacter(_CLASSES["w"])
    sides = [
        [LookAround(word, ahead=False, negated=gap), LookAround(word, ahead=True, negated=gap != wanted)]
        for gap in (True, False)
    ]
    return EitherOf([InARow([*side]) for side in sides])


_START, _END = TextEdge(start=True), TextEdge(start=False)
_ANCHORS = {"^": _START, "$": _END, r"\A": _START, r"\Z": _END, r"\z": _END}
_ANCHORS_AND_BOUNDARIES = {**_ANCHORS, r"\b": _boundary(wanted=True), r"\B": _boundary(wanted=False)}


def parse_pattern(text: str, place: SchemaPlace) -> PatternPart:
    try:
        return _remembered(text) if len(text) < 1000 else _Parser(text).whole()
    except NoDocument as error:
        raise NoDocument(place, error.args[1]) from None


@lru_cache(maxsize=64)
def _remembered(text: str) -> PatternPart:
    return _Parser(text).whole()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        flags = self.take(_FLAGS)
        self.flags = flags[1] if flags else ""
        self.literals: dict[int, OneCharacter] = {}

    def take(self, shape: re.Pattern[str]) -> re.Match[str] | None:
        match = shape.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match

    def sees(self, *texts: str) -> bool:
        return self.text.startswith(texts, self.at)

    def skip(self, text: str) -> bool:
        found = self.text.startswith(text, self.at)
        self.at += len(text) * found
        return found

    def refusal(self, start: int) -> NoDocument:
        return unsupported((), f'"{short(self.text[start : self.at + 3])}" in a pattern')

    def whole(self) -> PatternPart:
        part = self.alternatives(0)
        if self.at < len(self.text):
            raise malformed((), "the pattern closes a group that is not open")
        return part

    def alternatives(self, depth: int) -> PatternPart:
        check_depth((), depth)
        rows: list[list[PatternPart]] = [[]]
        while self.at < len(self.text) and not self.sees(")"):
            if self.skip("|"):
                rows.append([])
            else:
                rows[-1].append(self.repeated(self.atom(depth)))
        parts = [row[0] if len(row) == 1 else InARow(row) for row in rows]
        return parts[0] if len(parts) == 1 else EitherOf(parts)

    def repeated(self, part: PatternPart) -> PatternPart:
        times = self.take(_TIMES)
        if not times:
            return part
        if times[1]:
            fewest = _count(times[1])
            oftenest = _count(times[3]) if times[2] else fewest
        else:
            fewest, oftenest = {"*": (0, LONG), "+": (1, LONG), "?": (0, 1)}[times[0]]
        if fewest > oftenest:
            raise malformed((), "the pattern has a count that runs backwards")
        if not self.skip("?") and self.sees("+", "{") and _TIMES.match(self.text, self.at):
            raise self.refusal(times.start())
        return Repeated(part, fewest, oftenest)

    def atom(self, depth: int) -> PatternPart:
        if group := self.take(_GROUP):
            part = self.alternatives(depth + 1)
            if not self.skip(")"):
                raise malformed((), "the pattern leaves a group open")
            if group[1].endswith(("=", "!")):
                return LookAround(part, ahead="<" not in group[1], negated="!" in group[1])
            return part
        if self.sees("(", "{,", "[]", "[^]"):
            raise self.refusal(self.at)
        if self.take(_TIMES):
            raise malformed((), "the pattern repeats nothing")
        for spelling, anchor in _ANCHORS_AND_BOUNDARIES.items() if self.sees("^", "$", "\\") else ():
            if self.skip(spelling):
                return anchor
        if self.skip("."):
            return _ANY if "s" in self.flags else _DOT
        if self.skip("["):
            return self.bracket()
        one = self.character()
        if not isinstance(one, int):
            return one
        return self.literals.setdefault(one, OneCharacter([(one, one)], any_case="i" in self.flags))

    def bracket(self) -> PatternPart:
        negated = self.skip("^")
        ranges: list[tuple[int, int]] = []
        properties: list[tuple[str, bool]] = []
        while not self.skip("]"):
            if self.sees("[:", "&&"):
                raise self.refusal(self.at)
            first = last = self.character()
            if isinstance(first, int) and not self.sees("-]", r"-\w", r"-\d", r"-\s") and self.skip("-"):
                last = self.character()
            if not isinstance(first, int):
                ranges += first.ranges
                properties += first.properties
            elif isinstance(last, int) and first <= last:
                ranges.append((first, last))
            else:
                raise malformed((), "the pattern has a range that is out of order")
        return OneCharacter(ranges, properties, negated=negated, any_case="i" in self.flags)

    def character(self) -> int | OneCharacter:
        """One code point, or the class that an escape stands for."""
        start = self.at
        escaped = self.skip("\\")
        if escaped and (code := self.take(_CODE)):
            return int(code[code.lastindex or 0], 16)
        if escaped and (named := self.take(_PROPERTY)):
            name = (named[2] or named[3]).removeprefix("Script=")
            if name not in PARTLY_KNOWN and not _CATEGORY.fullmatch(name):
                raise self.refusal(start)
            return OneCharacter([], [(name, named[1] == "p")])
        if self.at == len(self.text):
            raise malformed((), "the pattern ends too soon")
        letter = self.text[self.at]
        self.at += 1
        if not (escaped and letter.isascii() and letter.isalnum()):
            return ord(letter)
        if letter in _CLASSES:
            return OneCharacter(_CLASSES[letter])
        if letter not in _CONTROLS:
            raise self.refusal(start)
        return _CONTROLS[letter]


def _count(digits: str) -> int:
    return int(digits) if 0 < len(digits) < 13 else LONG
