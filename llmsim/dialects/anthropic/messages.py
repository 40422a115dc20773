"""Anthropic's Messages. The shapes are the protocol's own: only the quirks are here."""

from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.messages.encode import PING, MessagesEncoder


class AnthropicMessages(MessagesEncoder):
    def _omits(self, part: Part | None) -> bool:
        thinking = self.request.body.get("thinking")
        omitted = isinstance(thinking, dict) and thinking.get("display") == "omitted"
        return omitted and part is not None and part.shown_as == "reasoning"

    def open(self, lane: Lane, part: Part) -> None:
        super().open(lane, part)
        if self.block_index == 0:
            lane.add(PING, "ping", event="ping")

    def write(self, lane: Lane, delta: Delta) -> None:
        if not self._omits(delta.part):
            super().write(lane, delta)

    def block(self, part: Part, whole: bool) -> Json:
        return super().block(part, whole) | ({"thinking": ""} if self._omits(part) else {})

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
