"""What llama.cpp does to the output, on every protocol."""

from collections.abc import Collection

from llmsim.dialects.parsers import has_parsers, with_head
from llmsim.generation.outcome import Kind, Outcome, Part
from llmsim.protocols.encoding.detokenizer import Detokenizer
from llmsim.protocols.encoding.plan import ReplyPlan


class LlamaDetokenizer(Detokenizer):
    def __init__(self, plan: ReplyPlan, *, reasoning: str, raw_text: bool, lacks: Collection[Kind]) -> None:
        super().__init__(plan, reasoning=reasoning, raw_text=raw_text, lacks=lacks)
        self._trims = not raw_text and has_parsers(plan.reply)

    def reason(self, choice: Outcome) -> str:
        """It has no word for an abort: whatever is no EOS or stop string is `length`."""
        reason = super().reason(choice)
        return "length" if reason == "abort" else reason

    def shown(self, part: Part) -> Part | None:
        """The parser drops the white space that opens a thought or an answer."""
        if self._trims and part.call is None and part.pieces.head:
            head = [*part.pieces.head]
            for index, token in enumerate(head):
                if token != token.lstrip():
                    head[index] = token.lstrip()
                if head[index]:
                    break
            part = with_head(part, head)
        return super().shown(part)
