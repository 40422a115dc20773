"""The text of generated parts, which may be far too long to spell out: one token can loop for terabytes."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from llmsim import limits
from llmsim.generation.outcome import Part
from llmsim.tokens.pieces import LongText

AnyText = str | LongText

TRUTH_CHARACTERS = 128 * limits.MIB  # In one exchange's truth, or one trial's answers.
SHORTENED_CHARACTERS = limits.MIB  # What is left of more, over all choices.


def text_of(part: Part) -> AnyText:
    return part.pieces.text() if part.pieces.widest else ""


def segments_of(text: AnyText) -> list[tuple[str, int]]:
    """Its segments, each with how often it repeats. None is empty."""
    segments = text.segments if isinstance(text, LongText) else [(text, 1)]
    return [(segment, times) for segment, times in segments if segment]


def spelled(texts: Iterable[AnyText]) -> str:
    return "".join(
        [one for text in texts for segment, times in segments_of(text) for one in [segment] * times]
    )


def have_room(parts: Sequence[Part], room: int) -> bool:
    """Whether the parts have at most so many characters."""
    if sum([part.pieces.length * part.pieces.widest for part in parts]) <= room:
        return True
    return all(size <= room for size in accumulate(len(text_of(part)) for part in parts))


class Allowance:
    """Characters that texts take in turn. What is beyond them is left out."""

    def __init__(self, characters: int) -> None:
        self.left = characters
        self.was_exceeded = False

    def take(self, part: Part) -> str:
        if self.was_exceeded:
            return ""
        taken = []
        for segment, times in segments_of(text_of(part)):
            taken.append((segment * min(times, self.left // len(segment) + 1))[: self.left])
            self.was_exceeded |= len(taken[-1]) < len(segment) * times
            self.left -= len(taken[-1])
        return "".join(taken)
