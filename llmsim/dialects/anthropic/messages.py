"""Anthropic's Messages. The shapes are the protocol's own: only the quirks are here."""

from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.messages.encode import PING, MessagesEncoder


class AnthropicMessages(MessagesEncoder):
    def start_block(self, lane: Lane, block: Json, *kinds: str) -> None:
        super().start_block(lane, block, *kinds)
        if self.block_index == 0 and "tool" not in kinds:
            lane.add(PING, "ping", event="ping")

    def open(self, lane: Lane, part: Part) -> None:
        super().open(lane, part)
        if self.block_index == 0 and part.call is not None:  # Behind the call's empty first delta.
            lane.add(PING, "ping", event="ping")

    def reason(self, choice: Outcome) -> str | None:
        return context_reason(self.plan, choice) or super().reason(choice)


def context_reason(plan: ReplyPlan, choice: Outcome) -> str | None:
    """Claude's word for a choice that the context ended, and not the request's limit."""
    is_full = plan.request.prompt_of(choice.index).tokens + choice.tokens >= plan.scenario.context
    is_cut = choice.reason == "length" and choice.lie is None and choice.tokens != plan.request.max_tokens
    return "model_context_window_exceeded" if is_full and is_cut else None
