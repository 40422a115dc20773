"""OpenAI's Responses. Reasoning is shown only as a summary, and only on request."""

from typing import Any

from llmsim.dialects.openai.profile import obfuscates
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.responses.encode import ResponsesEncoder


class OpenAiResponses(ResponsesEncoder):
    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        asked = self.asked("reasoning")
        self._summarises = self.style.reasoning is not None or (
            isinstance(asked, dict) and asked.get("summary")
        )
        self._noise = plan.ids.alnum("obfuscation", 16)

    def _is_secret(self, part: Part | None) -> bool:
        return part is not None and part.shown_as == "reasoning" and not self._summarises

    def item(self, part: Part, whole: bool) -> Json:
        return super().item(part, whole and not self._is_secret(part))

    def open_thought(self, lane: Lane, part: Part) -> None:
        if self._summarises:
            super().open_thought(lane, part)

    def write(self, lane: Lane, delta: Delta) -> None:
        if not self._is_secret(delta.part):
            super().write(lane, delta)

    def close_thought(self, lane: Lane, part: Part) -> None:
        if self._summarises:
            super().close_thought(lane, part)

    def delta_fields(self, delta: Delta, part: Part) -> Json:
        fields: dict[str, Any] = super().delta_fields(delta, part)
        if obfuscates(self.request):
            fields["obfuscation"] = delta.of_text(lambda text: self._noise[: -len(text) % 16])
        return fields
