"""The strings in a body of JSON frames, where they lie, and which of them continue each other.

No protocol is asked, and the JSON need not be whole: a credential must not get past because a reply is
of an unknown kind, or broken.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from llmsim.recording.secrets import JSON_ESCAPES

_TOKEN = re.compile(
    rb'"(?P<string>(?:[^"\\\r\n]++|\\.)*+)"?(?P<colon>\s*:(?:\s*(?P<number>\d+))?)?'
    rb"|\[(?P<bytes>[\d\s,]++)\]?|[{}\[\]]|(?P<blank>\r\n\r\n|\n\n|\r\r)"
    rb'|^data: ?+(?P<bare>[^{\["\r\n][^\r\n]*)',
    re.MULTILINE,
)
_BYTE = re.compile(rb"\d{1,3}")

_Place = tuple[bytes | int, ...]


@dataclass(slots=True)
class _Container:
    path: _Place = ()
    key: bytes | int | None = None  # The last one read, if it is a map.
    keys: int = 0
    # Its own `index` and the like, and those of the containers around it. Each may follow the strings.
    indexes: tuple[list[bytes], ...] = ()

    @property
    def place(self) -> _Place:
        return self.path if self.key is None else (*self.path, self.key)


@dataclass(slots=True)
class String:
    """A JSON string, or a list of the numbers of its bytes."""

    start: int
    raw: bytes
    frame: int
    path: _Place
    indexes: tuple[list[bytes], ...]
    is_key: bool = False
    is_numbers: bool = False
    text: bytes = field(init=False)

    def __post_init__(self) -> None:
        if self.is_numbers:
            self.text = bytes(int(number) % 256 for number in _BYTE.findall(self.raw))
        else:
            self.text = JSON_ESCAPES.decoded(self.raw) if b"\\" in self.raw else self.raw

    @property
    def is_alternative(self) -> bool:
        """Whether it is among the likeliest tokens for some place, as the chosen token mostly is."""
        return any(isinstance(key, bytes) and re.search(rb"(^|_)top[_A-Z]", key) for key in self.path)

    def mask(self, body: bytearray, places: set[int]) -> None:
        """Overwrite these places of its text. The body stays as long as it is, and stays JSON."""
        if not self.is_numbers:
            for at in JSON_ESCAPES.sources(self.raw, places):
                body[self.start + at] = ord("*")
            return
        for place, number in enumerate(_BYTE.finditer(self.raw)):
            if place in places and len(number[0]) > 1:
                mask = str(ord("*")).encode().ljust(len(number[0]))
                body[self.start + number.start() : self.start + number.end()] = mask


def strings_in(body: bytes) -> list[String]:
    strings: list[String] = []
    frame, stack = 0, [_Container()]
    for token in _TOKEN.finditer(body):
        inner = stack[-1]
        if token["colon"]:
            key = token["string"]
            strings.append(String(token.start(1), key, frame, inner.path, inner.indexes, is_key=True))
            # A key that is a token's id differs from place to place, so its rank stands for it.
            inner.key, inner.keys = inner.keys if key.isdigit() else key, inner.keys + 1
            if key.lower().endswith(b"index") and token["number"] not in (None, b"0") and inner.indexes:
                inner.indexes[-1].append(key + token["number"])
        elif (kind := token.lastgroup) in ("string", "bare") or (kind == "bytes" and inner.key == b"bytes"):
            start, numbers = token.start(kind), kind == "bytes"
            strings.append(String(start, token[kind], frame, inner.place, inner.indexes, is_numbers=numbers))
        elif kind == "blank":
            frame, stack = frame + 1, [_Container()]
        elif token[0][:1] in b"{[":
            if not token[0].endswith(b"]"):
                stack.append(_Container(inner.place, indexes=(*inner.indexes, [])))
        elif len(stack) > 1:
            stack.pop()
            frame += len(stack) == 1
    return strings


def strands_of(strings: list[String]) -> list[list[String]]:
    """The strings that a client may join: those under the same keys, of one choice or block, or of all."""
    strands: dict[object, list[String]] = defaultdict(list)
    for one in strings:
        if not one.is_key and one.text:
            strands[one.path].append(one)
            strands[one.path, *(index for own in one.indexes for index in own), None].append(one)
    distinct = {(id(strand[0]), len(strand)): strand for strand in strands.values()}
    return [*distinct.values()]
