"""What SGLang does to the output, on every protocol."""

from llmsim.dialects.parsers import arguments_closed, is_padding
from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.sampler import SamplerProfile
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, Encoder
from llmsim.protocols.encoding.lane import Lane

SAMPLING = SamplerProfile(reserved_context=2, stops_in=("text", "reasoning"))


class SglangOutput(Encoder):
    sampling = SAMPLING
    late_headers = start_waits = True
    shows_blanks = False
    dies_with_engine = True  # The HTTP server exits with its scheduler.
    reasoning_as = "reasoning_content"

    def request_id(self) -> str:
        rid = self.request.body.get("rid")
        return rid if isinstance(rid, str) else self.plan.ids.hex("id", 32)

    def make_call_id(self, label: str) -> str:
        return f"call_{self.plan.ids.hex(label, 24)}"

    def reasoning_tokens(self, choice: Outcome, upto: int) -> int:
        """Its markers count."""
        return sum(
            max(0, min(upto, part.end) - part.start) for part in choice.parts if part.kind == "reasoning"
        )

    def counts(self) -> Counts:
        never_ran = all(choice.cause == "abort" and not choice.tokens for choice in self.choices)
        return super().counts()._replace(prompt=0) if never_ran else super().counts()

    def shown(self, part: Part) -> Part | None:
        cut = part.call is not None and not (part.complete or self.request.stream)
        return None if (cut or is_padding(part)) and not self.raw_text else super().shown(part)

    def close(self, lane: Lane, part: Part) -> None:
        """A stream closes the JSON of a cut call."""
        if part.shown_as == "tool" and not part.complete:
            sent, closed = str(part.text()), arguments_closed(part)
            if closed != sent and closed.startswith(sent):
                self.write(lane, Delta(lane.choice, part, lane.tokens, lane.tokens, closed[len(sent) :]))
        super().close(lane, part)
