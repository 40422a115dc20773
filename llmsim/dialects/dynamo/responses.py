"""Dynamo's Responses. A stream ends with [DONE]."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.dynamo.profile import DYNAMO, as_told
from llmsim.dialects.engine_responses import ENGINE_RESPONSES, EngineResponses
from llmsim.dialects.parsers import arguments_closed
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import DONE
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id
from llmsim.protocols.responses.encode import ResponsesEncoder
from llmsim.wire.http import CREATED, Refusal


class DynamoResponses(EngineResponses):
    profile = replace(
        DYNAMO, reply_id=Id("resp_", hex=32), reasons=ResponsesEncoder.profile.reasons, closes_on_error=True
    )
    responses_profile = ENGINE_RESPONSES

    def default_reasoning(self) -> str:
        return super().default_reasoning() if self.asked("reasoning") else "hidden"

    def status(self) -> str | None:
        return "failed" if self.failed else super().status()

    def event(self, type: str, number: Any, fields: Json) -> Json:
        order = ("item_id", "output_index", "content_index")
        first = {key: fields[key] for key in order if key in fields}
        return {"type": type, **some(name=fields.get("name")), "sequence_number": number, **first} | fields

    def text_part(self, text: Any) -> Json:
        return {"type": "output_text", "annotations": [], "logprobs": [], "text": text}

    def item(self, part: Part, whole: bool) -> Json:
        item = super().item(part, whole)
        if part.shown_as == "text":
            item = {"content": item["content"]} | item
        return {"type": item["type"]} | item

    def arguments(self, part: Part) -> Any:
        return arguments_closed(part)

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "tool":
            lane.silent(part.end)
        super().open(lane, part)

    def usage(self, counts: Counts) -> Json:
        return super().usage(counts) | {"input_tokens_details": {"cached_tokens": counts.cached or 0}}

    def response(
        self, status: str | None, output: list[Json], usage: Json | None, error: Json | None = None
    ) -> Json:
        asked = self.asked
        tools = self.tools(type=None, name=None, parameters=None, strict=True, description=None)
        response = {
            "background": False,
            **self.repeated("billing conversation"),
            "created_at": CREATED,
            "completed_at": CREATED if status == "completed" else None,
            "error": error,
            "id": self.id,
            "incomplete_details": self.incomplete_details(status),
            **self.repeated("instructions max_output_tokens max_tool_calls"),
            "metadata": asked("metadata", {}),
            "model": self.plan.model,
            "object": "response",
            "output": output,
            "parallel_tool_calls": asked("parallel_tool_calls", True),
            **self.repeated("previous_response_id prompt prompt_cache_key prompt_cache_retention"),
            **self.repeated("reasoning safety_identifier"),
            "service_tier": "auto",
            "status": status,
            "temperature": asked("temperature", 1.0),
            "text": asked("text", {"format": {"type": "text"}}),
            "tool_choice": asked("tool_choice", "auto"),
            "tools": [some(**tool) if isinstance(tool, dict) else tool for tool in tools],
            "top_logprobs": asked("top_logprobs", 0),
            "top_p": asked("top_p", 1.0),
            "truncation": asked("truncation", "disabled"),
            "usage": usage,
        }
        if not self.request.stream:  # The nulls go last.
            response = some(**response) | response
        return response | {"presence_penalty": 0.0, "frequency_penalty": 0.0, "store": asked("store", False)}

    def end(self, lane: Lane) -> None:
        lane.add(DONE, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        error = {"code": "server_error", "message": as_told(failure).message}
        self.emit(lane, "failed", "error", response=self.response("failed", self.output(), None, error))
        self.end(lane)
