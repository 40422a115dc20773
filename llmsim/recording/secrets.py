"""Find known credentials in bytes: whole or in part, as they are or escaped."""

import html
import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from llmsim.pipeline.credentials import SHORTEST, is_worth_hiding
from llmsim.pipeline.masks import MASK

_PART = 12  # So many characters of a credential are masked without the rest.
_HALF = _PART // 2
_FEW_STARTS = 200  # With more, one look at each place costs less than a search for each start.
END = b"\0"  # Stands behind a text, which may have been cut off inside a credential.


class Escapes(NamedTuple):
    pattern: re.Pattern[bytes]
    meaning: Callable[[bytes], bytes]

    def decoded(self, data: bytes) -> bytes:
        return self.pattern.sub(lambda escape: self.meaning(escape[0]), data)

    def sources(self, data: bytes, places: set[int]) -> set[int]:
        """The places in `data` that give these places of the decoded bytes."""
        if not places:
            return set()
        spans: list[range] = []
        at = 0
        for escape in self.pattern.finditer(data):
            spans += [range(one, one + 1) for one in range(at, escape.start())]
            spans += [range(*escape.span())] * len(self.meaning(escape[0]))
            at = escape.end()
        rest = {at + place - len(spans) for place in places if place >= len(spans)}
        return rest.union(*(spans[place] for place in places if place < len(spans)))


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


JSON_ESCAPES = Escapes(
    re.compile(rb'\\u(?i:d[89ab][\da-f]{2})\\u(?i:d[c-f][\da-f]{2})|\\u[\da-fA-F]{4}|\\["\\/bfnrt]'),
    lambda escape: _encoded(json.loads(b'"%b"' % escape)),
)
_URL_ESCAPES = Escapes(re.compile(rb"%[\da-fA-F]{2}"), unquote_to_bytes)
_HTML_ESCAPES = Escapes(re.compile(rb"&#?\w{2,8};"), lambda escape: _encoded(html.unescape(escape.decode())))
# A gateway's error may quote a body that holds a tool's arguments, and a URL may hold a URL.
_LAYERS = (*[JSON_ESCAPES] * 3, _HTML_ESCAPES, *[_URL_ESCAPES] * 2)


class Secrets:
    """All the credentials seen so far."""

    def __init__(self, credentials: Iterable[str] = ()) -> None:
        self.values: dict[bytes, None] = {}  # In the order in which they were learned.
        self._parts: set[bytes] = set()
        self._starts: set[bytes] = set()  # Of the parts.
        self.learn(credentials)

    def learn(self, credentials: Iterable[str]) -> None:
        for text in filter(is_worth_hiding, credentials):
            for value in {_encoded(text), _encoded(text.replace(" ", "+"))} - self.values.keys():
                parts = [value[at : at + _PART] for at in range(max(len(value) - _PART, 0) + 1)]
                parts += [value[:length] + END for length in range(SHORTEST, _PART)]
                self._parts.update(parts)
                self._starts.update(part[:SHORTEST] for part in parts)
                self.values[value] = None  # Last, since a search on another thread counts on finding these.

    def places_in(self, data: bytes) -> set[int]:
        places: set[int] = set()
        for at in self._starts_in(data):
            for length in range(SHORTEST, _PART + 1):
                if (part := data[at : at + length]) in self._parts:
                    places.update(range(at, at + len(part.removesuffix(END))))
        return places

    def _starts_in(self, data: bytes) -> list[int]:
        starts = self._starts
        if len(starts) > min(len(data), _FEW_STARTS):
            return [at for at in range(len(data)) if data[at : at + SHORTEST] in starts]
        found = []
        for start in starts.copy():  # Another thread may learn more.
            at = -1
            while (at := data.find(start, at + 1)) >= 0:
                found.append(at)
        return found


def runs_of(places: set[int]) -> list[slice]:
    starts = sorted(at for at in places if at - 1 not in places)
    stops = sorted(at + 1 for at in places if at + 1 not in places)
    return [*map(slice, starts, stops)]


class Search:
    """The search of one exchange. It remembers what it read, so it can tell when it must be done again."""

    def __init__(self, secrets: Secrets) -> None:
        self.has_found = False
        self._secrets, self._known = secrets, len(secrets.values)
        self._read: set[bytes] = set()  # In parts, most of which a stream repeats in each frame.

    @property
    def is_needed(self) -> bool:
        return self._known > 0

    def is_outdated(self) -> bool:
        """Whether a credential that was learned since may be in what it read."""
        if self._known == len(self._secrets.values):
            return False
        read = b'"'.join(self._read)
        self._read = {read}
        new = [*self._secrets.values][self._known :]
        # Any part that would be masked has one of these in it.
        halves = [value[at : at + _HALF] for value in new for at in range(0, len(value) - _HALF + 1, _HALF)]
        if not self.is_needed or any(half in read or b'"' in half for half in halves):
            return True
        self._known += len(new)
        return False

    def places_in(self, data: bytes) -> set[int]:
        """Those of the bytes that spell a credential."""
        places = self._places_in(data + END, _LAYERS) if self.is_needed else set()
        self.has_found |= bool(places)
        return places

    def masked(self, text: str) -> str:
        """With a mask for each word of a credential."""
        data = _encoded(text)
        if not (places := self.places_in(data)):
            return text
        masked = bytearray(data)
        for run in reversed(runs_of({at for at in places if data[at : at + 1].strip()})):
            masked[run] = MASK.encode()
        return masked.decode("utf-8", "ignore")

    def _places_in(self, data: bytes, layers: tuple[Escapes, ...]) -> set[int]:
        self._read.update(data.split(b'"'))
        places = self._secrets.places_in(data)
        # Each kind is also passed over, since a credential may itself hold what looks like an escape.
        for escapes in dict.fromkeys(layers):
            if (decoded := escapes.decoded(data)) != data:
                places |= escapes.sources(data, self._places_in(decoded, layers[layers.index(escapes) + 1 :]))
        return places
