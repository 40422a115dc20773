"""What SGLang does to the output, on every protocol."""

from llmsim.dialects.parsers import arguments_closed, is_padding
from llmsim.generation.outcome import Outcome, Part
from llmsim.protocols.encoding.detokenizer import Detokenizer


class SglangDetokenizer(Detokenizer):
    def reasoning_tokens(self, choice: Outcome, upto: int) -> int:
        """Its markers count."""
        return sum(
            max(0, min(upto, part.end) - part.start) for part in choice.parts if part.kind == "reasoning"
        )

    def shown(self, part: Part) -> Part | None:
        cut = part.call is not None and not (part.complete or self.request.stream)
        return None if (cut or is_padding(part)) and not self.raw_text else super().shown(part)

    def repair(self, part: Part) -> str:
        """A stream closes the JSON of a cut call."""
        if part.shown_as != "tool" or part.complete:
            return ""
        sent, closed = str(part.text()), arguments_closed(part)
        return closed.removeprefix(sent) if closed.startswith(sent) else ""
