"""Bedrock's Converse. The shapes are the protocol's own: only the quirks of Claude and Nova are here."""

from llmsim.dialects.anthropic.messages import context_reason
from llmsim.dialects.bedrock.models import is_claude, is_nova
from llmsim.generation.outcome import Outcome
from llmsim.protocols.converse.encode import ConverseEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.plan import ReplyPlan


class BedrockConverse(ConverseEncoder):
    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.is_claude, self.is_nova = is_claude(plan.request.model), is_nova(plan.request.model)
        if self.is_nova and "calls" not in self.style.model_fields_set:
            self.style = self.style.model_copy(update={"calls": "whole"})

    @property
    def stop_sequence(self) -> str | None:
        """Nova ends its turn as usual."""
        return None if self.is_nova else super().stop_sequence

    def reason(self, choice: Outcome) -> str | None:
        return context_reason(self.plan, choice) or super().reason(choice)

    def reports_cache(self, counts: Counts) -> bool:
        return (self.is_claude and not self.request.stream) or super().reports_cache(counts)

    def write(self, lane: Lane, delta: Delta) -> None:
        """Of a call without arguments Claude streams only the empty first delta, and no `{}`."""
        call = delta.part and delta.part.call
        if not (self.is_claude and call and call.arguments == {} and self.style.calls != "whole"):
            super().write(lane, delta)
