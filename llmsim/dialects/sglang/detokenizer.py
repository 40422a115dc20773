"""What SGLang does to the output, on every protocol."""

from llmsim.dialects.parsers import arguments_closed, is_padding
from llmsim.generation.outcome import Part
from llmsim.protocols.encoding.detokenizer import Detokenizer


class SglangDetokenizer(Detokenizer):
    def thought_tokens(self, thought: Part, upto: int) -> int:
        """Its markers count."""
        return min(upto, thought.end) - thought.start

    def shown(self, part: Part) -> Part | None:
        cut = part.call is not None and not (part.complete or self.request.stream)
        return None if (cut or is_padding(part)) and not self.raw_text else super().shown(part)

    def repair(self, part: Part) -> str:
        """A stream closes the JSON of a cut call."""
        if part.shown_as != "tool" or part.complete:
            return ""
        sent, closed = str(part.text()), arguments_closed(part)
        return closed.removeprefix(sent) if closed.startswith(sent) else ""
