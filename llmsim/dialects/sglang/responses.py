"""SGLang's Responses."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.engine_responses import ENGINE_RESPONSES, EngineResponses
from llmsim.dialects.sglang.profile import SGLANG
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.reading import as_map
from llmsim.protocols.responses.encode import ResponsesEncoder
from llmsim.wire.http import CREATED, Refusal


class SglangResponses(EngineResponses):
    profile = replace(
        SGLANG,
        reply_id=Id("resp_", hex=32),
        sampling=replace(SGLANG.sampling, budget=lambda asked: asked - 2),
        reasons=ResponsesEncoder.profile.reasons,
        late_headers=False,
        start_waits=False,
    )
    responses_profile = replace(ENGINE_RESPONSES, call_item_id=Id(hex=8), statuses={"abort": "failed"})

    def item_status(self, part: Part) -> str:
        return "completed"

    def item(self, part: Part, whole: bool) -> Json:
        return super().item(part, whole) | ({"phase": "final_answer"} if part.shown_as == "text" else {})

    def event(self, type: str, number: Any, fields: Json) -> Json:
        if "response" in fields:
            return {"type": type, **fields, "sequence_number": number}
        return super().event(type, number, fields)

    def usage(self, counts: Counts) -> Json:
        details = {"cached_tokens": counts.cached or 0, "cache_write_tokens": counts.cache_writes or 0}
        return super().usage(counts) | {"input_tokens_details": details}

    def response(
        self, status: str | None, output: list[Json], usage: Json | None, error: Json | None = None
    ) -> Json:
        asked = self.asked
        reasoning = as_map(asked("reasoning"))
        plain = status != "in_progress" and all(item["type"] == "message" for item in output)
        function = {"type": None, "name": None, "description": None, "parameters": None, "strict": False}
        return {
            "id": self.id,
            "object": "response",
            "created_at": CREATED,
            "model": self.plan.model,
            "output": output,
            "status": status,
            "usage": usage,
            "parallel_tool_calls": asked("parallel_tool_calls", True),
            "tool_choice": asked("tool_choice", "auto"),
            "tools": self.tools(**function, tools=None, defer_loading=None, format=None),
            "error": error
            or ({"code": "server_error", "message": "Aborted"} if status == "failed" else None),
            "incomplete_details": self.incomplete_details(status),
            **self.repeated("instructions max_output_tokens previous_response_id"),
            "reasoning": {key: reasoning.get(key) for key in ("effort", "summary")},
            "store": asked("store", True),
            "temperature": asked("temperature"),
            "text": asked("text", {"format": {"type": "text"}} if plain else None),
            "top_p": asked("top_p"),
            "truncation": asked("truncation", "disabled"),
            "user": asked("user"),
            "metadata": asked("metadata", {}),
        }

    def error(self, lane: Lane, failure: Refusal) -> None:
        error = {"code": "server_error", "message": failure.message}
        self.emit(lane, "failed", "error", "done", response=self.response("failed", [], None, error))
