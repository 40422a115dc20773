"""Turn a reply's output keys into tokens: all that the model would write if nothing stopped it."""

import json
from dataclasses import dataclass

from llmsim import limits
from llmsim.generation.outcome import Kind, Part
from llmsim.scenario import output, schema
from llmsim.seeds import Seed
from llmsim.tokens.pieces import Pieces
from llmsim.tokens.tokenizer import Tokenizer

DEFAULT_TOKENS = 16
ENDLESS = 2 * limits.REPLY_TOKENS


@dataclass(slots=True)
class _Block:
    kind: Kind
    given: Pieces
    length: int | output.Range | None = None
    loop: bool = False
    call: output.ToolCall | None = None


class Script:
    """One choice's output, tokenised once. Only lengths and filler differ from request to request."""

    def __init__(self, keys: schema.Choice, tokenizer: Tokenizer) -> None:
        self.cap = keys.cap
        self.finish_reason = keys.finish_reason
        self.tokenizer = tokenizer
        self._blocks: list[_Block] = []
        for part in keys.parts or [keys]:
            self._add(part)
        if not keys.scripts_output:
            self._blocks.append(_Block("text", Pieces.of([]), DEFAULT_TOKENS))

    def _add(self, keys: output.OutputPart) -> None:
        if keys.reasoning or keys.reasoning_tokens:
            self._blocks.append(_Block("reasoning", self._split(keys.reasoning), keys.reasoning_tokens))
        if keys.text or keys.tokens:
            self._blocks.append(_Block("text", self._split(keys.text), keys.tokens, keys.loop))
        for call in keys.tool_calls:
            given = call.arguments
            words = json.dumps(given, ensure_ascii=False) if isinstance(given, dict) else given
            self._blocks.append(_Block("tool", self._split(words), call=call))

    def _split(self, words: str | list[str]) -> Pieces:
        return Pieces.of(self.tokenizer.split(words) if isinstance(words, str) else words)

    def parts(self, seed: Seed, label: object, marked: bool) -> list[Part]:
        """With `marked`, reasoning and tool calls begin and end with a marker token."""
        parts = []
        has_text = False
        for number, block in enumerate(self._blocks):
            pieces, length = block.given, block.length
            if isinstance(length, output.Range):
                length = seed.between(f"length {label} {number}", length.min, length.max)
            if length is not None:
                opens = not block.loop and not (has_text and block.kind == "text")
                pieces = self.filled(pieces, length, seed, f"{label} {number}", opens)
            if block.loop and pieces.length:
                pieces = _looped(pieces)
            has_text |= block.kind == "text"
            if pieces.length or block.call:
                markers = int(marked and block.kind != "text")
                parts.append(Part(block.kind, pieces, call=block.call, lead=markers, trail=markers))
        if parts and parts[-1].kind == "reasoning":  # A thought that nothing follows is never closed.
            parts[-1].trail = 0
        return parts

    def filled(self, given: Pieces, length: int, seed: Seed, label: object, opens: bool) -> Pieces:
        """`given`, which holds no filler, then filler. Filler that `opens` a text has no leading space."""
        ring = self.tokenizer.filler
        offset = seed.number(f"filler {label}") % len(ring)
        head = [ring[offset - 1].lstrip()] if opens and not given.length else given.head
        return Pieces(head, length, ring, offset, max(given.widest, 16))


def _looped(pieces: Pieces) -> Pieces:
    if pieces.length > len(pieces.head) + len(pieces.ring):  # Filler as long as its ring loops as it is.
        return Pieces(pieces.head, ENDLESS, pieces.ring, pieces.offset, pieces.widest)
    return Pieces((), ENDLESS, pieces.take(0, pieces.length), 0, pieces.widest)
