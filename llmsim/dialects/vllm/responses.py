"""vLLM's /v1/responses."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.engine_responses import ENGINE_RESPONSES, EngineResponses
from llmsim.dialects.vllm.detokenizer import VllmDetokenizer
from llmsim.dialects.vllm.profile import VLLM
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.responses.encode import ResponsesEncoder
from llmsim.wire.frames import Ending
from llmsim.wire.http import CREATED, Refusal

_TOOL_KEYS = "name parameters strict type allowed_callers async defer_loading description output_schema"


class VllmResponses(EngineResponses):
    profile = Profile(
        reply_id=Id("resp_", hex=16),
        call_id=VLLM.call_id,
        sampling=VLLM.sampling,
        detokenizer=VllmDetokenizer,
        reasons=ResponsesEncoder.profile.reasons,
        shows_blanks=False,
    )
    responses_profile = replace(ENGINE_RESPONSES, item_id=Id(hex=16), statuses={"abort": "completed"})

    def event(self, type: str, number: Any, fields: Json) -> Json:
        event = super().event(type, number, fields)
        if "name" in event:
            event["name"] = event.pop("name")
        if type == "response.content_part.added" and "logprobs" in event["part"]:
            event["part"]["logprobs"] = []
        return event

    def item(self, part: Part, whole: bool) -> Json:
        item = super().item(part, whole)
        if part.shown_as == "text":
            return item | {"phase": None}
        if part.call is None:
            return item | {
                "content": item["content"] or None,
                "status": item["status"] if self.request.stream else None,
            }
        status = item.pop("status")
        return item | {"async": None, "caller": None, "namespace": None, "status": status}

    def usage(self, counts: Counts) -> Json:
        cached = {"cached_tokens": counts.cached or 0, "cache_write_tokens": counts.cache_writes or 0}
        spent = {"reasoning_tokens": counts.reasoning, "tool_output_tokens": 0}
        return super().usage(counts) | {
            "input_tokens_details": cached | {"input_tokens_per_turn": [], "cached_tokens_per_turn": []},
            "output_tokens_details": spent
            | {"output_tokens_per_turn": [], "tool_output_tokens_per_turn": []},
        }

    def response(
        self, status: str | None, output: list[Json], usage: Json | None, error: Json | None = None
    ) -> Json:
        asked, room = self.asked, self.plan.scenario.context - self.request.longest_prompt
        return {
            "id": self.id,
            "created_at": CREATED,
            "incomplete_details": self.incomplete_details(status),
            **self.repeated("instructions metadata"),
            "model": self.plan.model,
            "object": "response",
            "output": output,
            "parallel_tool_calls": asked("parallel_tool_calls", True),
            "temperature": asked("temperature", 1.0),
            "tool_choice": asked("tool_choice", "auto" if asked("tools") else "none"),
            "tools": self.tools(**dict.fromkeys(_TOOL_KEYS.split())),
            "top_p": asked("top_p", 1.0),
            "background": False,
            "max_output_tokens": min(room, self.request.max_tokens or room),
            **self.repeated(
                "max_tool_calls previous_response_id prompt prompt_cache_options prompt_cache_key"
            ),
            **self.repeated("prompt_cache_retention reasoning safety_identifier"),
            "service_tier": "auto",
            "status": status,
            **self.repeated("text top_logprobs"),
            "truncation": asked("truncation", "disabled"),
            "usage": usage,
            "user": asked("user"),
            "presence_penalty": asked("presence_penalty", 0.0),
            "frequency_penalty": asked("frequency_penalty", 0.0),
            **dict.fromkeys(
                ["kv_transfer_params", "ec_transfer_params", "input_messages", "output_messages"]
            ),
        }

    def error(self, lane: Lane, failure: Refusal) -> None:
        if not lane.frames:
            self.begin(lane)

    def breaks_on(self, failure: Refusal) -> Ending:
        return "close" if self.request.stream else "clean"
