"""Whether what a program printed is an answer. It may print other things too, such as a prompt or a log."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llmsim import jsonio

START_MARKER, END_MARKER, REASONING_MARKER = "OPENMARK", "SHUTMARK", "THINKMARK"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_WORD_OR_SIGN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Printed:
    """A program's standard output."""

    text: str

    @cached_property
    def _plain(self) -> str:
        return _TERMINAL_CODE.sub("", self.text)

    @property
    def has_reasoning(self) -> bool:
        return REASONING_MARKER in self._plain

    def count(self, words: str) -> int:
        """How often these words stand in it, as they are or inside a JSON string. Lines may be wrapped."""
        spellings = {words, *(json.dumps(words, ensure_ascii=ascii)[1:-1] for ascii in (True, False))}
        return max(_count(spelling, self._plain) for spelling in spellings)

    def is_answers(self, answers: Sequence[str]) -> bool:
        """Whether it holds each of them whole, and no start or end of one besides."""
        whole = "\n".join(answers)
        if not all(map(str.strip, answers)) or (self.has_reasoning and REASONING_MARKER not in whole):
            return False
        documents = [jsonio.parsed_or_text(answer) for answer in answers]
        if all(isinstance(one, dict | list) and [*_values(one)] for one in documents):
            has_all, markers = self.has_values(documents), [*map(_start, answers)]
        else:
            has_all = all(self.count(answer) >= answers.count(answer) for answer in answers)
            markers = [*map(_start, answers), *map(_end, answers)]
        return has_all and all(self.count(marker) <= _count(marker, whole) for marker in markers)

    def has_values(self, document: Any) -> bool:
        """Programs print data in many notations, so only its strings, numbers and booleans are looked for."""
        values = [*_values(document)]
        whole = Printed(" , ".join(map(str, values)))  # One value may be part of another.
        return all(self._count_value(value) >= max(1, whole._count_value(value)) for value in values)

    def _count_value(self, value: str | float) -> int:
        if isinstance(value, str):
            return max(self.count(value), self.count(repr(value)[1:-1]))
        if isinstance(value, bool):
            return _count(json.dumps(value), self._plain.lower())
        numbers = re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?", self._plain)
        return sum([float(number) == float(repr(value)) for number in numbers])


def _count(words: str, text: str) -> int:
    """A word or two may be part of other words by chance, and then do not count."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    if len(words) < len(START_MARKER) and words.isascii():
        before, after = (r"\b" * edge.isalnum() for edge in (words.strip()[:1], words.strip()[-1:]))
        pattern = f"{before}{pattern}{after}"
    return len(re.findall(pattern, text))


def _start(answer: str) -> str:
    """Its first words, as many as make it unlikely to be printed by chance."""
    answer = answer.strip()
    ends = (word.end() for word in _WORD_OR_SIGN.finditer(answer))
    return answer[: next((end for end in ends if end >= len(START_MARKER)), None)]


def _end(answer: str) -> str:
    return _start(answer[::-1])[::-1]


def _values(document: Any) -> Iterator[str | float]:
    if isinstance(document, dict | list):
        for item in document.values() if isinstance(document, dict) else document:
            yield from _values(item)
    elif document is not None and str(document).strip():
        yield document
