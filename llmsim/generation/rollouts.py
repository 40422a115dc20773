"""`resume: true`: rollouts that differ, and that any server can go on with from the prompt alone.

A rollout is drawn from its prompt, the request's seed and its choice. Nothing is remembered. Its filler
begins with an *opener*, a word that no other filler has. So the last opener in a prompt shows where the first
prompt ended, and which choice followed. That rollout is drawn again, and must agree with all that follows.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from llmsim import limits
from llmsim.generation.drafts import Drafter
from llmsim.generation.outcome import Part
from llmsim.generation.request import Prompt
from llmsim.generation.resume import Position, Spelling, spell_ids, spellings
from llmsim.generation.script import ENDLESS, Draw, Script
from llmsim.generation.thinking import opening_thoughts
from llmsim.seeds import Seed
from llmsim.tokens.pieces import Pieces

_OPENERS = 16  # For one prompt. With more, more prompts of random ids would end in one by chance.
_OWN_WORDS = 7  # Behind the opener. The ring that follows has too few places to tell many prompts apart.


class Rollout(NamedTuple):
    """One choice of a first prompt."""

    prompt_ids: list[int]
    seed: Seed
    choice: int


class _Start(NamedTuple):
    """A place in what was sent, at which a rollout may have begun."""

    at: int
    script: int
    spelling: Spelling
    opener: str | None  # None if what follows has no filler.


class _LeadIn(NamedTuple):
    """What a script writes before its opener, in one spelling."""

    openers: str  # A pattern.
    spelling: Spelling
    parts: list[Part]


# Every prompt of a batch needs the same. Each comes with what it was made for.
_LAST_LEAD_INS: WeakKeyDictionary[Script, tuple[object, list[_LeadIn]]] = WeakKeyDictionary()


class _Extreme(Seed):
    """Draws every length as short as it can be, or as long."""

    def __init__(self, *, longest: bool) -> None:
        super().__init__("")
        self._longest = longest

    def between(self, label: object, least: int, most: int) -> int:
        return most if self._longest else least


class Rollouts:
    """Those that one prompt begins or resumes."""

    def __init__(
        self, prompt: Prompt, scripts: Sequence[Script], drafter: Drafter, seed: Seed, *, is_message: bool
    ) -> None:
        """With `is_message`, only a last message of the model's can hold the start of one."""
        self._prompt, self._scripts, self._drafter, self._seed = prompt, scripts, drafter, seed
        self._tokenizer, self._is_message = scripts[0].tokenizer, is_message
        self._sent = (
            prompt.answer if is_message else prompt.text if prompt.ids is None else spell_ids(prompt.ids)
        )
        self._first_prompts: dict[int, tuple[list[int], Seed]] = {}
        self._anchors: dict[str, list[tuple[int, str]]] = {}  # The last openers that were sent, by pattern.
        self._starts: list[_Start] | None = None
        self._positions: dict[tuple[_Start, int | None], Position | None] = {}

    def begin(self, choice: int) -> Rollout:
        return Rollout(*self._first_prompt(len(self._sent)), choice)

    def find(self, only: int | None) -> tuple[Rollout, Position] | None:
        """The rollout whose start the prompt ends with: of any choice, or `only` of that one."""
        if self._starts is None:
            self._starts = self._all_starts()
        for start in self._starts:
            choices = range(start.script, limits.CHOICES, len(self._scripts))
            if only is not None:
                choices = range(only, only + (only in choices))
            are_alike = start.opener is None and not self._scripts[start.script].draws_lengths
            for choice in choices[:1] if are_alike else choices:
                rollout = Rollout(*self._first_prompt(start.at), choice)
                if start.opener in (None, start.spelling.token(self._opener(rollout))):
                    key = start, None if are_alike else choice
                    if key not in self._positions:
                        parts, _ = self.draft(rollout, ENDLESS)
                        self._positions[key] = start.spelling.position_behind(self._sent[start.at :], parts)
                    if (position := self._positions[key]) is not None:
                        return rollout, position
        return None

    def draft(self, rollout: Rollout, at_least: int) -> tuple[list[Part], int]:
        """Its thoughts and its answer each have an opener, since a client may send back the answer alone."""
        repeat, script = divmod(rollout.choice, len(self._scripts))
        draw = Draw(rollout.seed, script, repeat, is_rollout=True)
        parts, scripted = self._drafter.draft(self._scripts[script], draw, at_least)
        thoughts = opening_thoughts(parts)
        for label, group in (("thoughts", parts[:thoughts]), ("answer", parts[thoughts:])):
            for part in group:
                if room := len(range(part.filler.start, min(part.filler.stop, part.pieces.length))):
                    parts[part.index] = _with_words(part, self._opening(rollout, label)[:room])
                    break
        return parts, scripted

    def _opener(self, rollout: Rollout) -> str:
        openers = self._scripts[rollout.choice % len(self._scripts)].openers
        return openers[(rollout.seed.number("opener") + rollout.choice % _OPENERS) % len(openers)]

    def _opening(self, rollout: Rollout, label: str) -> list[str]:
        """Two choices with the same opener differ in the next word."""
        words = self._tokenizer.rollout_words
        draws = rollout.seed.bytes(label, _OWN_WORDS)
        return [self._opener(rollout), *(f" {words[(one + rollout.choice) % len(words)]}" for one in draws)]

    def _first_prompt(self, end: int) -> tuple[list[int], Seed]:
        """Ids, so that a prompt has the same rollouts whether it comes as text or not."""
        if end not in self._first_prompts:
            prompt = self._prompt
            if prompt.ids is not None:
                ids = prompt.ids[: self._sent.count(";", 0, end)]
            else:
                text = prompt.text[: len(prompt.text) - len(self._sent) + end]
                ids = Prompt(text, answer_at=prompt.answer_at).token_ids(self._tokenizer)
            self._first_prompts[end] = ids, Seed(self._seed.hex(ids, 32))
        return self._first_prompts[end]

    def _all_starts(self) -> list[_Start]:
        """The earliest first, as a longer match is the likelier."""
        found = {start: None for script in range(len(self._scripts)) for start in self._starts_of(script)}
        return sorted([start for start in found if start.at < len(self._sent)], key=lambda start: start.at)

    def _starts_of(self, index: int) -> Iterator[_Start]:
        sent, as_ids = self._sent, self._prompt.ids is not None
        script = self._scripts[index]
        for pattern, spelling, lead_in in _lead_ins(script, self._drafter, as_ids, self._is_message):
            if pattern not in self._anchors:
                last = deque(re.finditer(pattern, sent), maxlen=2)
                self._anchors[pattern] = [(found.start(), found[0]) for found in last]
            for at, opener in [*self._anchors[pattern], (len(sent), None)]:
                length, _ = spelling.overlap(sent[:at], lead_in)
                yield _Start(at - length, index, spelling, opener)
                yield _Start(at, index, spelling, opener)


def _lead_ins(script: Script, drafter: Drafter, as_ids: bool, in_message: bool) -> list[_LeadIn]:
    """Scripted words may come before the opener, and how many depends on the lengths that were drawn."""
    key = drafter, as_ids, in_message
    known, found = _LAST_LEAD_INS.get(script, (None, []))
    if known != key:
        found = []
        for longest in (False, True) if script.draws_lengths else (False,):
            parts, _ = drafter.draft(script, Draw(_Extreme(longest=longest), is_rollout=True), ENDLESS)
            ways = spellings(
                parts, script.tokenizer, as_ids=as_ids, in_message=in_message, may_lack_thoughts=in_message
            )
            pattern = "|".join([re.escape(ways[0].token(opener)) for opener in script.openers])
            found += [_LeadIn(pattern, way, _before_filler(parts, way)) for way in ways]
        _LAST_LEAD_INS[script] = key, found
    return found


def _before_filler(parts: list[Part], spelling: Spelling) -> list[Part]:
    for part in parts[0 if spelling.thoughts else opening_thoughts(parts) :]:
        if part.filler and part.filler.start < part.pieces.length:
            return [*parts[: part.index], part.upto(part.start + part.lead + part.filler.start)]
    return parts


def _with_words(part: Part, words: list[str]) -> Part:
    """With these in place of the first of its filler."""
    pieces, start = part.pieces, part.filler.start
    rest = pieces.slice(start + len(words), pieces.length)
    head = [*pieces.take(0, start), *words, *rest.head]
    return replace(part, pieces=Pieces(head, pieces.length, pieces.ring, rest.offset, max(pieces.widest, 16)))
