"""Anthropic's Messages. The shapes are the protocol's own: only the quirks are here."""

from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.lane import Lane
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
        full = self.request.prompt_of(choice.index).tokens + choice.tokens >= self.plan.scenario.context
        if (
            full
            and choice.reason == "length"
            and choice.lie is None
            and choice.tokens != self.request.max_tokens
        ):
            return "model_context_window_exceeded"
        return super().reason(choice)
