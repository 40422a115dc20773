"""What Dynamo's frontend does to the output, on every protocol."""

from dataclasses import replace

from llmsim.dialects.parsers import arguments_closed, is_cut_before_arguments
from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.sampler import SamplerProfile
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.frames import Frames
from llmsim.wire.http import Refusal


def as_told(refusal: Refusal) -> Refusal:
    """The frontend outlives its worker, and knows only that it is gone."""
    return (
        replace(refusal, status=503, message="Service temporarily unavailable") if refusal.fatal else refusal
    )


class DynamoOutput(Encoder):
    sampling = SamplerProfile(reserved_context=2, stops_in=("text", "reasoning"))
    stream_type = "text/event-stream"
    shows_blanks = False
    reasoning_as = "reasoning_content"

    def make_call_id(self, label: str) -> str:
        return f"call-{self.plan.ids.uuid(label)}"

    def reasoning_tokens(self, choice: Outcome, upto: int) -> int:
        """The closing marker counts."""
        thoughts = [part for part in choice.parts if part.kind == "reasoning"]
        return sum(max(0, min(upto, part.end) - part.start - part.lead) for part in thoughts)

    def reported_reason(self, choice: Outcome) -> str:
        word = super().reported_reason(choice)
        if word != "abort":
            return word
        return "tool_calls" if any(part.shown_as == "tool" for part in self.parts(choice)) else "stop"

    def shown(self, part: Part) -> Part | None:
        return None if is_cut_before_arguments(part) and not self.raw_text else super().shown(part)

    def deltas(self, lane: Lane, part: Part, finishes: bool) -> list[Delta]:
        """A call comes whole, when its last token has been generated."""
        if part.shown_as != "tool":
            return super().deltas(lane, part, finishes)
        return [Delta(lane.choice, part, part.end, part.end, arguments_closed(part) or "{}")]

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "tool":
            lane.silent(part.end)
        super().open(lane, part)

    def failure(self, failure: Refusal, frames_sent: int) -> Frames:
        return super().failure(as_told(failure), frames_sent)
