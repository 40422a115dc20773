"""Dynamo's /v1/messages and /v1/responses. Both streams end with [DONE]."""

from typing import Any

from llmsim.dialects.dynamo.output import DynamoOutput
from llmsim.dialects.messages import EngineMessages
from llmsim.dialects.parsers import arguments_closed
from llmsim.dialects.responses import EngineResponses
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import DONE
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, ReplyPlan, some
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.messages import tool_input
from llmsim.wire.http import CREATED, Refusal


class DynamoMessages(DynamoOutput, EngineMessages):
    def make_id(self) -> str:
        return f"msg_{self.plan.ids.hex('id', 32)}"

    def make_call_id(self, label: str) -> str:
        return f"toolu_{self.plan.ids.hex(label, 32)}"

    def signature(self, part: Part) -> str:
        return "erased"

    def usage(self, counts: Counts) -> Json:
        cached = counts.cached or 0
        usage = {"input_tokens": max(0, counts.prompt - cached), "output_tokens": counts.completion}
        usage["cache_creation_input_tokens"] = 0
        return usage | {"cache_read_input_tokens": cached} if counts.completion else usage

    def _usage_at(self, tokens: int) -> Json:
        counts = self.counts_at(self.choice, tokens)
        return self.usage(counts) | {"total_tokens": counts.total}

    def block(self, part: Part, whole: bool) -> Json:
        block = super().block(part, whole)
        if part.shown_as == "reasoning":
            block.setdefault("signature", "")
        return block | {"input": tool_input(arguments_closed(part))} if whole and "input" in block else block

    def token_event(self, delta: Delta) -> Json:
        usage = {"usage": delta.each(lambda one: self._usage_at(one.last))} if self.has_usage else {}
        return super().token_event(delta) | usage

    def sign(self, lane: Lane, part: Part) -> None:
        """The signature comes with whatever follows the thought."""
        after = self.choice.parts[part.index + 1 :]
        tokens = self.choice.tokens if not after else after[0].end if after[0].call else after[0].start + 1
        event = self.block_delta({"type": "signature_delta", "signature": self.signature(part)})
        lane.add(event | {"usage": self._usage_at(tokens)} if self.has_usage else event)

    def ending(self) -> Json:
        return some(**super().ending()) if self.request.stream else super().ending()

    def empty_message(self) -> Json:
        ending = {"stop_reason": None, "stop_sequence": None}
        return self.message([], ending, self.counts()._replace(completion=0))

    def end(self, lane: Lane) -> None:
        super().end(lane)
        lane.add(DONE, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        super().error(lane, failure)
        lane.add(DONE, "done")


class DynamoResponses(DynamoOutput, EngineResponses):
    closes_on_error = True

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        if not self.asked("reasoning") and self.style.reasoning is None:
            self.reasoning = "hidden"

    def make_id(self) -> str:
        return f"resp_{self.plan.ids.hex('id', 32)}"

    def item_digits(self, label: str, part: Part) -> str:
        return self.plan.ids.hex(label, 32)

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
        elif part.call is not None and whole:
            item["arguments"] = arguments_closed(part)
        return {"type": item["type"]} | item

    def close_call(self, lane: Lane, part: Part) -> None:
        assert part.call is not None
        fields: Json = self.within(part) | {"arguments": arguments_closed(part), "name": part.call.name}
        self.emit(lane, "function_call_arguments.done", **fields)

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
        error = {"code": "server_error", "message": failure.message}
        self.emit(lane, "failed", "error", response=self.response("failed", self.output(), None, error))
        self.end(lane)
