"""OpenAI's Responses. A thought is always encrypted, and has a summary only on request."""

from typing import Any

from llmsim.dialects.openai.profile import obfuscates
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.reading import as_map
from llmsim.protocols.responses.encode import ResponsesEncoder


class OpenAiResponses(ResponsesEncoder):
    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self._noise = plan.ids.alnum("obfuscation", 16)

    def default_reasoning(self) -> str:
        return super().default_reasoning() if as_map(self.asked("reasoning")).get("summary") else "signature"

    def encrypts_reasoning(self) -> bool:
        return True

    def delta_fields(self, delta: Delta, part: Part) -> Json:
        fields: dict[str, Any] = super().delta_fields(delta, part)
        if obfuscates(self.request):
            fields["obfuscation"] = delta.of_text(lambda text: self._noise[: -len(text) % 16])
        return fields
