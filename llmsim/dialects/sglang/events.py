"""SGLang's /v1/messages and /v1/responses."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.messages import EngineMessages
from llmsim.dialects.responses import EngineResponses
from llmsim.dialects.sglang.output import SAMPLING, SglangOutput
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.encoder import Counts, some
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.http import CREATED, Refusal


class SglangMessages(SglangOutput, EngineMessages):
    reasons = {**EngineMessages.reasons, "abort": "end_turn"}

    def make_id(self) -> str:
        return f"msg_{self.plan.ids.hex('id', 32)}"

    def ending(self) -> Json:
        return some(**super().ending())

    def empty_message(self) -> Json:
        return self.message([], {}, self.counts()._replace(completion=0))

    def final_usage(self, counts: Counts) -> Json:
        return {"output_tokens": counts.completion}

    def block(self, part: Part, whole: bool) -> Json:
        return {key: value for key, value in super().block(part, whole).items() if key != "signature"}

    def sign(self, lane: Lane, part: Part) -> None:
        pass


class SglangResponses(SglangOutput, EngineResponses):
    sampling = replace(SAMPLING, budget=lambda asked: asked - 2)
    late_headers = start_waits = False
    statuses = EngineResponses.statuses | {"abort": "failed"}

    def make_id(self) -> str:
        return f"resp_{self.plan.ids.hex('id', 32)}"

    def item_digits(self, label: str, part: Part) -> str:
        return self.plan.ids.hex(label, 8 if part.shown_as == "tool" else 32)

    def item_status(self, part: Part) -> str:
        return "completed"

    def item(self, part: Part, whole: bool) -> Json:
        return super().item(part, whole) | ({"phase": "final_answer"} if part.shown_as == "text" else {})

    def event(self, type: str, number: Any, fields: Json) -> Json:
        if "response" in fields:
            return {"type": type, **fields, "sequence_number": number}
        return super().event(type, number, fields)

    def usage(self, counts: Counts) -> Json:
        details = {"cached_tokens": counts.cached or 0, "cache_write_tokens": 0}
        return super().usage(counts) | {"input_tokens_details": details}

    def response(
        self, status: str | None, output: list[Json], usage: Json | None, error: Json | None = None
    ) -> Json:
        asked = self.asked
        reasoning = asked("reasoning") if isinstance(asked("reasoning"), dict) else {}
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
