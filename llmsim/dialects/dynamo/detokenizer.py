"""What Dynamo's frontend does to the output, on every protocol."""

from llmsim.dialects.parsers import arguments_closed, is_cut_before_arguments
from llmsim.generation.outcome import Outcome, Part
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.detokenizer import Detokenizer


class DynamoDetokenizer(Detokenizer):
    def thought_tokens(self, thought: Part, upto: int) -> int:
        """The closing marker counts."""
        return max(0, min(upto, thought.end) - thought.start - thought.lead)

    def reason(self, choice: Outcome) -> str:
        """An abort looks like a natural end."""
        reason = super().reason(choice)
        if reason != "abort":
            return reason
        return "tool_calls" if self.shows_call(choice) else "stop"

    def shown(self, part: Part) -> Part | None:
        return None if is_cut_before_arguments(part) and not self.raw_text else super().shown(part)

    def own_deltas(self, choice: Outcome, part: Part, finishes: bool) -> list[Delta] | None:
        """A call comes whole, when its last token has been generated."""
        if part.shown_as != "tool":
            return None
        return [Delta(choice, part, part.end, part.end, arguments_closed(part) or "{}")]
