"""Responses replies, in OpenAI's shapes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.reading import as_map
from llmsim.protocols.responses.items import refusal_part, server_tool_item, steps_of
from llmsim.wire.frames import Run
from llmsim.wire.framing import JsonBody
from llmsim.wire.http import CREATED, Refusal
from llmsim.wire.sources import serialise

_REASONS = {"length": "max_output_tokens"}
# The response's status, by reason. Any other reason is `incomplete`, and is named in `incomplete_details`.
_STATUSES = {
    "stop": "completed",
    "tool_calls": "completed",
    "abort": "cancelled",
    "none": None,
    **{status: status for status in ("completed", "failed", "cancelled")},
}
_ITEM_PREFIXES = {"text": "msg_", "refusal": "msg_", "reasoning": "rs_", "tool": "fc_"}
_ENCRYPTED = Id("gAAAAA", alnum=122)
_DELTA_EVENTS = {
    "text": "output_text.delta",
    "refusal": "refusal.delta",
    "tool": "function_call_arguments.delta",
}


@dataclass(frozen=True, kw_only=True)
class ResponsesProfile:
    item_id: Id = Id(hex=50)  # What follows the prefix of an item's id.
    call_item_id: Id | None = None  # The same for a call, if that differs.
    statuses: Mapping[str, str] = field(default_factory=dict)  # By reason, where they differ from the usual.
    reasoning_delta: str = "reasoning_summary_text.delta"


class ResponsesEncoder(Encoder):
    profile = Profile(
        reply_id=Id("resp_", hex=50),
        reasons=_REASONS,
        body_framing=JsonBody(ascii=True, indent=2),
        shows_blanks=False,
    )
    responses_profile: ClassVar[ResponsesProfile] = ResponsesProfile()
    named_events = seals_reasoning = True
    lacks = ()

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.choice = self.choices[0]
        self.output_index = -1

    def item_id(self, part: Part) -> str:
        profile = self.responses_profile
        style = (profile.call_item_id if part.shown_as == "tool" else None) or profile.item_id
        return _ITEM_PREFIXES[part.shown_as] + style.make(self.plan.ids, f"item {part.index}")

    def asked(self, key: str, default: Any = None) -> Any:
        """A field of the request, which the response repeats."""
        value = self.request.body.get(key)
        return default if value is None else value

    def repeated(self, keys: str) -> Json:
        return {key: self.asked(key) for key in keys.split()}

    def status(self) -> str | None:
        reason = self.detokenizer.reason(self.choice)
        if reason == "pause_turn" and self.choice.lie is None:  # The protocol has no such ending.
            reason = "stop"
        return self.responses_profile.statuses.get(reason, _STATUSES.get(reason, "incomplete"))

    def incomplete_details(self, status: str | None) -> Json | None:
        return {"reason": self.reason(self.choice)} if status == "incomplete" else None

    def item_status(self, part: Part) -> str:
        cut = part.index == len(self.choice.parts) - 1 and self.status() not in ("completed", None)
        return "incomplete" if cut and not (part.call and part.complete) else "completed"

    def usage(self, counts: Counts) -> Json:
        return {
            "input_tokens": counts.prompt,
            "input_tokens_details": {
                "cache_write_tokens": counts.cache_writes or 0,
                "cached_tokens": counts.cached or 0,
            },
            "output_tokens": counts.completion,
            "output_tokens_details": {"reasoning_tokens": counts.reasoning},
            "total_tokens": counts.total,
        }

    def response(
        self, status: str | None, output: list[Json], usage: Json | None, error: Json | None = None
    ) -> Json:
        asked = self.asked
        reasoning = as_map(asked("reasoning"))
        return {
            "id": self.id,
            "object": "response",
            "created_at": CREATED,
            "status": status,
            "background": False,
            "completed_at": CREATED if status == "completed" else None,
            "error": error,
            "frequency_penalty": 0.0,
            "incomplete_details": self.incomplete_details(status),
            "instructions": asked("instructions"),
            "max_output_tokens": asked("max_output_tokens"),
            "max_tool_calls": asked("max_tool_calls"),
            "model": self.plan.model,
            "moderation": None,
            "output": output,
            "parallel_tool_calls": asked("parallel_tool_calls", True),
            "presence_penalty": 0.0,
            "previous_response_id": asked("previous_response_id"),
            "prompt_cache_key": asked("prompt_cache_key"),
            "prompt_cache_retention": asked("prompt_cache_retention"),
            "reasoning": {key: reasoning.get(key) for key in ("context", "effort", "summary")},
            "safety_identifier": asked("safety_identifier"),
            "service_tier": "default",
            "store": asked("store", True),
            "temperature": asked("temperature", 1.0),
            "text": asked("text", {"format": {"type": "text"}, "verbosity": "medium"}),
            "tool_choice": asked("tool_choice", "auto"),
            "tool_usage": None,
            "tools": asked("tools", []),
            "top_logprobs": asked("top_logprobs", 0),
            "top_p": asked("top_p", 1.0),
            "truncation": asked("truncation", "disabled"),
            "usage": usage,
            "user": asked("user"),
            "metadata": asked("metadata", {}),
        }

    def output(self) -> list[Json]:
        return [self.any_item(part, whole=True) for part in self.detokenizer.parts(self.choice)]

    def final_response(self) -> Json:
        return self.response(
            self.status(), self.output(), self.usage(self.counts()) if self.has_usage else None
        )

    def body(self) -> Json:
        return self.final_response()

    def stored(self, failure: Refusal | None, *, ended: bool) -> Json:
        if failure is not None:
            return self.response("failed", [], None, {"code": "server_error", "message": failure.message})
        return self.final_response() if ended else self.response("in_progress", [], None)

    def encrypts_reasoning(self) -> bool:
        included = self.asked("include")
        return isinstance(included, list) and "reasoning.encrypted_content" in included

    def any_item(self, part: Part, whole: bool) -> Json:
        """An output item, also of the kinds whose shape is the same on every server."""
        if part.block is not None:
            return part.block
        if part.server_tool is not None:
            return server_tool_item(part, self.plan.ids, whole=whole)
        if part.shown_as == "refusal":
            message = self.item(replace(part, kind="text"), whole)
            return message | {"content": [refusal_part(part.text())] if whole else []}
        item = self.item(part, whole and not self.is_sealed(part))
        if whole and part.shown_as == "reasoning" and (self.is_sealed(part) or self.encrypts_reasoning()):
            item["encrypted_content"] = _ENCRYPTED.make(self.plan.ids, f"encrypted {part.index}")
        return item

    def text_part(self, text: Any) -> Json:
        return {"type": "output_text", "annotations": [], "logprobs": [], "text": text}

    def item(self, part: Part, whole: bool) -> Json:
        """The item of a text, a thought or a call: empty, as a stream adds it, or `whole`."""
        id, status = self.item_id(part), self.item_status(part) if whole else "in_progress"
        if part.shown_as == "text":
            content = [self.text_part(part.text())] if whole else []
            return {"id": id, "type": "message", "status": status, "content": content, "role": "assistant"}
        if part.call is None:
            summary = [{"type": "summary_text", "text": part.text()}] if whole else []
            return {
                "id": id,
                "type": "reasoning",
                "content": [],
                "encrypted_content": None,
                "summary": summary,
            }
        call = {
            "arguments": self.arguments(part) if whole else "",
            "call_id": self.call_id(self.choice, part),
        }
        return {"id": id, "type": "function_call", "status": status, **call, "name": part.call.name}

    def event(self, type: str, number: Any, fields: Json) -> Json:
        """Lay out an event's keys."""
        return {
            "type": type,
            **dict(sorted([*fields.items(), ("sequence_number", number)], key=lambda kv: kv[0])),
        }

    def emit(
        self, lane: Lane, name: str, /, *kinds: str, carrying: Delta | None = None, **fields: Any
    ) -> None:
        number = lane.frames if carrying is None else carrying.counting(lane.frames)
        type = name if name == "error" else f"response.{name}"
        lane.add(self.event(type, number, fields), *kinds, carrying=carrying)

    def within(self, part: Part) -> Json:
        """The keys that tie an event to its item."""
        keys: Json = {"item_id": self.item_id(part), "output_index": self.output_index}
        if part.shown_as != "tool":
            keys["summary_index" if part.shown_as == "reasoning" else "content_index"] = 0
        return keys

    def begin(self, lane: Lane) -> None:
        self.output_index = -1
        response = self.response("in_progress", [], None)
        self.emit(lane, "created", "start", response=response)
        self.emit(lane, "in_progress", "start", response=response)

    def open(self, lane: Lane, part: Part) -> None:
        self.output_index += 1
        kinds = ["tool"] if part.call else []
        self.emit(
            lane,
            "output_item.added",
            *kinds,
            output_index=self.output_index,
            item=self.any_item(part, whole=False),
        )
        if part.shown_as == "text":
            self.emit(lane, "content_part.added", **self.within(part), part=self.text_part(""))
        elif part.shown_as == "refusal":
            self.emit(lane, "content_part.added", **self.within(part), part=refusal_part(""))
        elif part.shown_as == "reasoning" and not self.is_sealed(part):
            self.open_thought(lane, part)

    def write_block(self, lane: Lane, part: Part, deltas: list[Delta]) -> None:
        """The item is added and done, with no deltas."""
        self.output_index += 1
        index, item = self.output_index, self.any_item(part, whole=True)
        kinds = ["server_tool"] if part.server_tool else []
        self.emit(
            lane, "output_item.added", *kinds, output_index=index, item=self.any_item(part, whole=False)
        )
        lane.silent(part.end)
        for step in steps_of(item) if part.server_tool else ():
            self.emit(lane, step, "server_tool", item_id=item["id"], output_index=index)
        self.emit(lane, "output_item.done", output_index=index, item=item)

    def open_thought(self, lane: Lane, part: Part) -> None:
        self.emit(
            lane,
            "reasoning_summary_part.added",
            **self.within(part),
            part={"type": "summary_text", "text": ""},
        )

    def delta_fields(self, delta: Delta, part: Part) -> Json:
        return (
            self.within(part) | {"delta": delta.text} | ({"logprobs": []} if part.shown_as == "text" else {})
        )

    def write(self, lane: Lane, delta: Delta) -> None:
        part = delta.part
        assert part is not None
        name = _DELTA_EVENTS.get(part.shown_as, self.responses_profile.reasoning_delta)
        if not self.is_sealed(part):
            self.emit(lane, name, part.kind, carrying=delta, **self.delta_fields(delta, part))

    def close(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "text":
            self.close_text(lane, part)
        elif part.shown_as == "refusal":
            self.emit(lane, "refusal.done", **self.within(part), refusal=part.text())
            self.emit(lane, "content_part.done", **self.within(part), part=refusal_part(part.text()))
        elif part.shown_as == "tool":
            self.close_call(lane, part)
        elif not self.is_sealed(part):
            self.close_thought(lane, part)
        self.emit(
            lane, "output_item.done", output_index=self.output_index, item=self.any_item(part, whole=True)
        )

    def close_text(self, lane: Lane, part: Part) -> None:
        self.emit(lane, "output_text.done", **self.within(part), text=part.text(), logprobs=[])
        self.emit(lane, "content_part.done", **self.within(part), part=self.text_part(part.text()))

    def close_thought(self, lane: Lane, part: Part) -> None:
        summary = {"type": "summary_text", "text": part.text()}
        self.emit(lane, "reasoning_summary_text.done", **self.within(part), text=part.text())
        self.emit(lane, "reasoning_summary_part.done", **self.within(part), part=summary)

    def close_call(self, lane: Lane, part: Part) -> None:
        self.emit(lane, "function_call_arguments.done", **self.within(part), arguments=self.arguments(part))

    def arguments(self, part: Part) -> Any:
        """A whole call's arguments."""
        return part.text()

    def finish(self, lane: Lane, delta: Delta) -> None:
        status = self.status() or "completed"
        kinds = ("finish", "usage", "done") if self.has_usage else ("finish", "done")
        name = status if status in ("completed", "failed") else "incomplete"
        self.emit(lane, name, *kinds, carrying=delta, response=self.final_response())

    def error(self, lane: Lane, failure: Refusal) -> None:
        error = self.plan.error_body(failure)["error"]
        told = {"code": error["code"] or error["type"], "message": error["message"]}
        self.emit(lane, "error", "error", error={"type": error["type"], **told, "param": error["param"]})
        self.emit(lane, "failed", "error", "done", response=self.response("failed", [], None, told))

    def ping(self) -> Run:
        source = serialise({"type": "keepalive"}, self.plan.framing, "keepalive")
        return Run(source=source, kinds=("ping",), event="keepalive")
