"""Turn a reply's output keys into tokens: all that the model would write if nothing stopped it."""

import json
from dataclasses import dataclass

from llmsim import limits
from llmsim.caching import cached_property
from llmsim.generation.counts import shares, split_again
from llmsim.generation.outcome import Kind, Part
from llmsim.jsonio import Json
from llmsim.scenario import output, schema
from llmsim.seeds import Seed
from llmsim.tokens.pieces import Pieces
from llmsim.tokens.tokenizer import MARKERS, Tokenizer

DEFAULT_TOKENS = 16
ENDLESS = 2 * limits.REPLY_TOKENS
_STRIDE = 1031  # In the ring of filler, between choices. Its length is a prime, so no two start alike.


@dataclass(slots=True)
class Draw:
    """What decides one choice's lengths and filler."""

    seed: Seed
    script: int = 0  # Which of the reply's scripts it has.
    repeat: int = 0  # How many choices before it have that script.
    is_rollout: bool = False  # Its filler has no opener, and never runs into the word before it.


@dataclass(slots=True)
class _Passage:
    kind: Kind
    given: Pieces
    length: int | output.Range | None = None
    loop: bool = False
    call: output.ToolCall | None = None
    server_tool: output.ServerTool | None = None
    block: Json | None = None


class Script:
    """One choice's output, tokenised once. Only lengths and filler differ from request to request."""

    def __init__(self, keys: schema.Choice, tokenizer: Tokenizer) -> None:
        self.cap = keys.cap
        self.finish_reason = keys.finish_reason
        self.tokenizer = tokenizer
        self.prompt_tokens = None if keys.counts is None else keys.counts.prompt_tokens
        self._passages: list[_Passage] = []
        for part in keys.all_parts:
            self._add(part)
        if not keys.scripts_output:
            self._passages.append(_Passage("text", Pieces.of([]), DEFAULT_TOKENS))
        elif keys.counts is not None:
            self._count_as(keys.counts)

    def _count_as(self, counts: output.TrueCounts) -> None:
        rest, thought = self._passages, counts.reasoning_tokens
        if thought:
            if rest and rest[0].kind == "reasoning":
                _split_again(rest[:1], thought)
            else:
                rest.insert(0, _Passage("reasoning", Pieces.of([]), thought))
            rest = rest[1:]
        if counts.completion_tokens is not None and (left := counts.completion_tokens - (thought or 0)):
            rest = [passage for passage in rest if passage.given.length]
            if not rest:
                rest = [_Passage("text", Pieces.of([]))]
                self._passages += rest
            _split_again(rest, left)
        if counts.unfinished:
            if not self._passages:
                self._passages.append(_Passage("text", Pieces.of([])))
            last = self._passages[-1]
            last.length = (last.given.length or thought or 0) + DEFAULT_TOKENS

    def _add(self, keys: output.OutputPart) -> None:
        if keys.reasoning or keys.reasoning_tokens:
            length = keys.reasoning_tokens
            self._passages.append(_Passage("reasoning", self._split(keys.reasoning, length), length))
        if keys.block is not None:
            self._passages.append(_Passage("block", Pieces.of([]), block=keys.block))
        for tool in keys.server_tools:
            self._passages.append(_Passage("server_tool", self._spelled(tool.input), server_tool=tool))
        if keys.text or keys.tokens:
            self._passages.append(
                _Passage("text", self._split(keys.text, keys.tokens), keys.tokens, keys.loop)
            )
        if keys.document is not None:
            self._passages.append(_Passage("text", self._spelled(keys.document)))
        if keys.refusal:
            self._passages.append(_Passage("refusal", self._split(keys.refusal)))
        for call in keys.tool_calls:
            given = call.arguments
            pieces = self._spelled(given) if isinstance(given, dict) else self._split(given)
            self._passages.append(_Passage("tool", pieces, call=call))

    def _split(self, words: str | list[str], length: int | output.Range | None = None) -> Pieces:
        if not isinstance(words, str):
            return Pieces.of(words)
        least = length.min if isinstance(length, output.Range) else length
        return Pieces.of(self.tokenizer.split_to_fit(words, ENDLESS if least is None else least))

    def _spelled(self, document: object) -> Pieces:
        return self._split(json.dumps(document, ensure_ascii=False))

    @property
    def part_count(self) -> int:
        return len(self._passages)

    @cached_property
    def is_spelled_out(self) -> bool:
        """Whether it has no filler, and so gives every choice the same parts."""
        return all(passage.length is None for passage in self._passages)

    @property
    def draws_lengths(self) -> bool:
        return any(isinstance(passage.length, output.Range) for passage in self._passages)

    @cached_property
    def openers(self) -> list[str]:
        """Those that it does not write itself, so that the last in a prompt is where its filler began."""
        written = "".join([token for passage in self._passages for token in passage.given.head])
        known = self.tokenizer.openers()
        return [opener for opener in known if opener not in written] or [*known]

    def parts(self, draw: Draw, marked: bool) -> list[Part]:
        """With `marked`, reasoning and tool calls begin and end with a marker token."""
        parts = []
        has_text = False
        for number, passage in enumerate(self._passages):
            pieces, length = passage.given, passage.length
            if isinstance(length, output.Range):
                label = f"length {draw.script} {number}" + f" {draw.repeat}" * bool(draw.repeat)
                length = draw.seed.between(label, length.min, length.max)
            if length is not None:
                opens = not passage.loop and not (has_text and passage.kind == "text")
                pieces = self.filled(pieces, length, draw, f"{draw.script} {number}", opens)
            filler = range(passage.given.length, pieces.length)
            if passage.loop and pieces.length:
                pieces = _looped(pieces)
            has_text |= passage.kind == "text"
            if pieces.length or passage.call or passage.block:
                part = Part(passage.kind, pieces, passage.call, passage.server_tool, passage.block)
                if marked and passage.kind in MARKERS:
                    part.lead = part.trail = 1
                part.filler = filler[:1] if passage.loop else filler  # A loop's other laps stay alike.
                parts.append(part)
        if parts and parts[-1].kind == "reasoning":  # A thought that nothing follows is never closed.
            parts[-1].trail = 0
        return parts

    def filled(self, given: Pieces, length: int, draw: Draw, label: object, opens: bool) -> Pieces:
        """`given`, which holds no filler, then filler. Filler that `opens` a text has no leading space."""
        ring = self.tokenizer.rollout_filler if draw.is_rollout else self.tokenizer.filler
        offset = (draw.seed.number(f"filler {label}") + _STRIDE * draw.repeat) % len(ring)
        opens = opens and not (given.length or draw.is_rollout)
        head = [ring[offset - 1].lstrip()] if opens else given.head
        return Pieces(head, length, ring, offset, max(given.widest, 16))


def _split_again(passages: list[_Passage], total: int) -> None:
    counts = shares(total, [max(0, passage.given.length - 1) for passage in passages])
    for passage, count in zip(passages, counts, strict=True):
        given = [*passage.given]
        tokens = split_again(given, count)
        written = tokens[: len(given) + sum(map(len, given))]  # Millions of blanks may follow.
        passage.given = Pieces(tokens, len(tokens), widest=max(map(len, written), default=0))
        if passage.call is not None:  # A sweep writes the call into a script of its own.
            passage.call = passage.call.model_copy(update={"arguments": tokens})


def _looped(pieces: Pieces) -> Pieces:
    if pieces.length > len(pieces.head) + len(pieces.ring):  # Filler as long as its ring loops as it is.
        return Pieces(pieces.head, ENDLESS, pieces.ring, pieces.offset, pieces.widest)
    return Pieces((), ENDLESS, pieces.take(0, pieces.length), 0, pieces.widest)
