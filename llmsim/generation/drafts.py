"""Drafts: all that one choice would write, before a prompt resumes it or a limit ends it."""

from dataclasses import dataclass, replace

from llmsim.generation.outcome import Part, number_parts
from llmsim.generation.script import Draw, Script
from llmsim.generation.thinking import within_budget
from llmsim.tokens.pieces import Pieces
from llmsim.tokens.tokenizer import EOS


@dataclass(slots=True)
class Drafter:
    count_special: bool
    thinking_budget: int | None
    ignores_eos: bool  # The EOS is generated and spends a token, and the model goes on behind it.

    def draft(self, script: Script, draw: Draw, at_least: int = 0) -> tuple[list[Part], int]:
        """The parts, numbered, and how many tokens of them the script has. Filler makes up `at_least`.

        A draft for more tokens begins as one for fewer does.
        """
        parts = script.parts(draw, self.count_special)
        if self.thinking_budget is not None:
            parts = within_budget(parts, self.thinking_budget)
        scripted = number_parts(parts)
        if at_least > scripted:
            parts.append(self._overrun(parts, at_least - scripted, script, draw))
            number_parts(parts)
        return parts, scripted

    def _overrun(self, parts: list[Part], extra: int, script: Script, draw: Draw) -> Part:
        """The filler that follows when the model may not stop. It takes over a last part that is text."""
        eos = [EOS] if self.ignores_eos else []
        if not parts or parts[-1].kind != "text":
            opens = all(part.kind != "text" for part in parts)
            pieces = script.filled(Pieces.of(eos), extra, draw, draw.script, opens)
            return Part("text", pieces, filler=range(len(eos), extra))
        last = parts.pop()
        given, length = last.pieces, last.pieces.length + extra
        if given.ring and not (eos and given.length <= 1 << 16):
            eos, pieces = [], Pieces(given.head, length, given.ring, given.offset, given.widest)
        else:
            pieces = script.filled(Pieces.of([*given, *eos]), length, draw, draw.script, False)
        return replace(last, pieces=pieces, filler=last.filler or range(given.length + len(eos), length))
