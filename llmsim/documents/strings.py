"""Candidates for a string: its format, or a few words, and then what its patterns spell."""

from collections.abc import Iterator

from llmsim import limits
from llmsim.documents.effort import Effort, check_length
from llmsim.documents.errors import DeadEnd, short
from llmsim.documents.formats import TEMPLATES, formatted, may_be
from llmsim.documents.patterns.parts import PatternPart
from llmsim.documents.patterns.writing import write
from llmsim.documents.subschemas import Subschema
from llmsim.tokens.tokenizer import WORDS


def strings(schemas: list[Subschema], effort: Effort, *, most_words: int = 3) -> Iterator[str]:
    place = schemas[0].place
    patterns = [s.pattern for s in schemas if s.pattern]
    least = max([s.min_length for s in schemas] + [pattern.least for pattern in patterns])
    most = min(s.max_length for s in schemas)
    if least > most:
        raise DeadEnd(
            place, f"no string has at least {short(str(least))} and at most {short(str(most))} characters"
        )
    check_length(place, least, "characters in a string")
    name = next((s.format for s in schemas if s.format and s.format in TEMPLATES), "")
    templates = TEMPLATES.get(name, ())
    for attempt in range(limits.DOCUMENT_TRIES):
        effort.spend(2 + least // 4)
        if templates:
            plain = formatted(templates[attempt % len(templates)], least, most, effort)
        else:
            plain = _words(least, most, most_words + attempt // 8, effort)
        if templates or not patterns or attempt % 8 == 0:
            yield plain
        if patterns and attempt >= len(templates):
            yield from (text for text in _spelled(patterns, plain, least, most, effort) if may_be(name, text))
    if least == 0 and not templates:
        yield ""


def _words(least: int, most: float, most_words: int, effort: Effort) -> str:
    words = [effort.pick(WORDS) for _ in range(effort.between(1, most_words))]
    length = len(" ".join(words))
    while length < least:
        words.append(effort.pick(WORDS))
        length += 1 + len(words[-1])
    while length > most and length - len(words[-1]) - 1 >= max(least, 1):
        length -= 1 + len(words.pop())
    text = " ".join(words)[: int(min(length, most))]
    return text[:-1] + "s" if text.endswith(" ") else text


def _spelled(
    patterns: list[PatternPart], plain: str, least: int, most: float, effort: Effort
) -> Iterator[str]:
    """A text of one pattern, and then ways to combine patterns that each speak of a part of the string."""
    first = effort.pick(patterns)
    pieces = [write(pattern, pattern.least, effort) for pattern in patterns]
    others = "".join(piece for pattern, piece in zip(patterns, pieces, strict=True) if pattern is not first)
    longest = int(min(most, least + 8, limits.DOCUMENT_LENGTH))
    whole = write(first, effort.between(min(max(least + 1, 3), longest), longest), effort, wanted=others)
    yield whole
    for base in (plain, whole):
        piece = effort.pick(pieces)
        yield piece + base[len(piece) :]
        yield base[: max(len(base) - len(piece), 0)] + piece
        yield base[: effort.between(0, len(base))] + piece
        yield piece + base[effort.between(0, len(base)) :]
    padding = "x" * (least - sum(map(len, pieces)))
    pieces = effort.rotated(pieces if effort.between(0, 1) else pieces[::-1])
    yield pieces[0] + padding + "".join(pieces[1:])
