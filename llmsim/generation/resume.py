"""Find the start of a choice's output in what a client sends back, and go on from there."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from llmsim.generation.outcome import Part
from llmsim.generation.thinking import opening_thoughts
from llmsim.tokens.tokenizer import EOS, MARKERS, Tokenizer

_BLOCK_CHARACTERS = 4096


class Position(NamedTuple):
    """How much of a choice's output has been written."""

    part: int = 0  # The parts that are whole.
    pieces: int = 0  # Of the next.
    opened: bool = False  # That one has begun, if only with its markup.


class Spelling(NamedTuple):
    """A way in which a client may have been shown the output, and send it back."""

    tokenizer: Tokenizer
    as_ids: bool
    openings: bool  # The markup before a thought or a call.
    closings: bool  # And behind it.
    eos: bool  # An ignored EOS, by its name.
    thoughts: bool  # Those that come before the answer.
    calls: bool  # A message has no room for half of one.

    def token(self, piece: str) -> str:
        if self.as_ids:
            return spell_ids([self.tokenizer.id(piece)])
        return self.tokenizer.name(piece) if piece is EOS and self.eos else piece

    def spell(self, parts: Sequence[Part], coarse: int = 0) -> Iterator[tuple[str, Position]]:
        """Each token or piece of markup that shows, with the position behind it.

        Short of the first `coarse` characters, many tokens may come as one.
        """
        first = 0 if self.thoughts else opening_thoughts(parts)
        for index, part in enumerate(parts[first:], first):
            if part.call is not None and not self.calls:
                return
            opening, closing = self._markup(part)
            if opening:
                yield opening, Position(index, 0, True)
            coarse -= len(opening)
            pieces, done = part.pieces, 0
            block = max(1, _BLOCK_CHARACTERS // (pieces.widest or 1))
            while coarse > _BLOCK_CHARACTERS and done + block < pieces.length:
                spelled = self._tokens(pieces.take(done, done + block))
                if len(spelled) >= coarse:
                    break
                coarse, done = coarse - len(spelled), done + block
                if spelled:
                    yield spelled, Position(index, done, True)
            for count, piece in enumerate(pieces.slice(done, pieces.length), done + 1):
                is_whole = count == pieces.length and not (closing or part.trail)
                if spelled := self.token(piece):
                    coarse -= len(spelled)
                    yield spelled, Position(index + 1) if is_whole else Position(index, count, True)
            if closing:
                yield closing, Position(index + 1)
            coarse -= len(closing)

    def _tokens(self, pieces: list[str]) -> str:
        if self.as_ids:
            return spell_ids([*map(self.tokenizer.id, pieces)])
        return "".join(map(self.token, pieces) if self.eos else pieces)

    def _markup(self, part: Part) -> tuple[str, str]:
        if part.kind not in MARKERS:
            return "", ""
        opening, closing = map(self.token, MARKERS[part.kind]) if self.as_ids else part.markup
        is_call = part.call is not None and not self.as_ids  # No text has a call without its markup.
        return opening * (self.openings or is_call), closing * (self.closings or is_call)

    def overlap(self, sent: str, parts: Sequence[Part]) -> tuple[int, Position]:
        """The longest start of the output that `sent` ends with: its characters, and the position behind."""
        spelled: list[str] = []
        positions, length, checked = {}, 0, 0
        for token, position in self.spell(parts):
            length += len(token)
            if length > len(sent):
                break
            spelled.append(token)
            if length > 2 * checked:  # Spell no further than `sent` may have it.
                if "".join(spelled) not in sent:
                    spelled.pop()
                    break
                checked = length
            positions[length] = position
        for length in _overlaps(sent, "".join(spelled)):
            if length in positions:
                return length, positions[length]
        return 0, Position()

    def position_behind(self, sent: str, parts: Sequence[Part]) -> Position | None:
        """None unless all of `sent` is a start of the output."""
        length = 0
        for token, position in self.spell(parts, coarse=len(sent)):
            if not sent.startswith(token, length):
                break
            length += len(token)
            if length == len(sent):
                return position
        return None


def _overlaps(sent: str, text: str) -> Iterator[int]:
    """The lengths of the starts of `text` that `sent` ends with, longest first (Knuth-Morris-Pratt)."""
    # For each length of `text`, its longest shorter start that it also ends with.
    shorter, length = [0, 0], 0
    for character in text[1:]:
        while length and text[length] != character:
            length = shorter[length]
        length += text[length] == character
        shorter.append(length)
    length = 0
    for character in sent[len(sent) - len(text) :]:
        while length and text[length] != character:
            length = shorter[length]
        length += text[length] == character
    while length:
        yield length
        length = shorter[length]


def spell_ids(ids: Sequence[int]) -> str:
    """Ids as text, so that they are searched as text is."""
    return "".join([f",{id};" for id in ids])


def spellings(
    parts: Sequence[Part], tokenizer: Tokenizer, *, as_ids: bool, in_message: bool, may_lack_thoughts: bool
) -> list[Spelling]:
    """Those that make a difference to these parts."""
    has_markup = any(part.kind in MARKERS for part in parts)
    has_eos = not as_ids and any(token is EOS for token in parts[-1].pieces.head[-1:])
    return [
        Spelling(tokenizer, as_ids, *markup, eos, thoughts, not in_message)
        for markup, eos, thoughts in product(
            [(False, False), (True, True), (False, True)] if has_markup else [(False, False)],
            [False, True] if has_eos else [False],
            [False, True] if may_lack_thoughts and opening_thoughts(parts) else [True],
        )
    ]


def skip_to(position: Position, parts: list[Part]) -> tuple[list[Part], dict[str, int]]:
    """The parts behind that position, and how many tokens come before it: by kind, and "token" for all."""
    skipped: Counter[str] = Counter()
    for part in parts[: position.part]:
        skipped[part.kind] += part.pieces.length
        skipped["token"] += part.lead + part.pieces.length + part.trail
    rest = parts[position.part :]
    if position.opened and rest:
        part = rest[0]
        skipped[part.kind] += position.pieces
        skipped["token"] += part.lead + position.pieces
        pieces = part.pieces.slice(position.pieces, part.pieces.length)
        rest[0] = replace(part, pieces=pieces, lead=0, resumed=True)
    return [replace(part) for part in rest], dict(skipped)
