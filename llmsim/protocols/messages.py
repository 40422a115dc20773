"""POST /v1/messages. The default shapes are Anthropic's."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, Encoder, ReplyPlan
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.parsing import (
    Body,
    Int,
    MessageContent,
    SamplingFields,
    Turn,
    converse,
    text_of,
    validated,
)
from llmsim.wire.frames import Run
from llmsim.wire.http import Refusal
from llmsim.wire.sources import serialise

PING = b'{"type": "ping"}'
_DELTAS = {"text": ("text_delta", "text"), "reasoning": ("thinking_delta", "thinking")}


class InputMessage(Body):
    role: str
    content: str | list[Any]


class MessagesBody(SamplingFields):
    messages: list[InputMessage]
    max_tokens: Int
    system: MessageContent = None
    stop_sequences: list[str] | None = None


def parse(body: Json) -> ParsedRequest:
    fields = validated(MessagesBody, body)
    request = fields.request("messages", body, [])
    request.max_tokens = fields.max_tokens
    request.stop = fields.stop_sequences or ()
    return converse(request, _turns(fields))


def _turns(fields: MessagesBody) -> Iterator[Turn]:
    yield Turn("system", text_of(fields.system))
    called: dict[str, str] = {}
    for message in fields.messages:
        blocks = (
            [block for block in message.content if isinstance(block, dict)]
            if type(message.content) is list
            else []
        )
        called |= {
            text_of(b.get("id")): text_of(b.get("name")) for b in blocks if b.get("type") == "tool_use"
        }
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for result in results:
            yield Turn(
                "tool", text_of(result.get("content")), called.get(text_of(result.get("tool_use_id")), "")
            )
        # Text beside a tool's result, such as a reminder, does not make the turn a question.
        yield Turn("system" if results else message.role, text_of(message.content))


def example(prompt: str, max_tokens: int | None) -> Json:
    messages = [{"role": "user", "content": prompt}]
    return {
        "model": "sim-model",
        "max_tokens": 4096 if max_tokens is None else max_tokens,
        "messages": messages,
    }


class Messages(Encoder):
    named_events = True
    shows_blanks = False
    # The protocol has no word for an abort. vLLM reports none, which at least is no lie.
    reasons = {
        "stop": "end_turn",
        "length": "max_tokens",
        "tool_calls": "tool_use",
        "content_filter": "refusal",
        "abort": None,
    }

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.choice = self.choices[0]
        self.block_index = -1

    def make_id(self) -> str:
        return f"msg_01{self.plan.ids.alnum('id', 22)}"

    def make_call_id(self, label: str) -> str:
        return f"toolu_01{self.plan.ids.alnum(label, 22)}"

    def signature(self, part: Part) -> str:
        return b64encode(self.plan.ids.bytes(f"signature {part.index}", 96)).decode()

    @property
    def stop_sequence(self) -> str | None:
        return (
            self.choice.stop
            if isinstance(self.choice.stop, str) and self.reported_reason(self.choice) == "stop"
            else None
        )

    def reason(self, choice: Outcome) -> str | None:
        return "stop_sequence" if self.stop_sequence is not None else super().reason(choice)

    def ending(self) -> Json:
        reason = self.reason(self.choice)
        details = {"type": "refusal", "category": None, "explanation": None} if reason == "refusal" else None
        return {"stop_reason": reason, "stop_sequence": self.stop_sequence, "stop_details": details}

    def input_usage(self, counts: Counts) -> Json:
        cached = counts.cached or 0
        return {
            "input_tokens": max(0, counts.prompt - cached),
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": cached,
        }

    def output_usage(self, counts: Counts) -> Json:
        details = {"output_tokens_details": {"thinking_tokens": counts.reasoning}} if counts.reasoning else {}
        return {"output_tokens": counts.completion, **details}

    def usage(self, counts: Counts) -> Json:
        """The usage in a message object."""
        return {
            **self.input_usage(counts),
            "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0},
            **self.output_usage(counts),
            "service_tier": "standard",
            "inference_geo": "global",
        }

    def final_usage(self, counts: Counts) -> Json:
        """The usage in `message_delta`."""
        return self.input_usage(counts) | self.output_usage(counts)

    def message(self, content: list[Json], ending: Json, counts: Counts) -> Json:
        return {
            "model": self.plan.model,
            "id": self.id,
            "type": "message",
            "role": "assistant",
            "content": content,
            **ending,
            **({"usage": self.usage(counts)} if self.has_usage else {}),
        }

    def empty_message(self) -> Json:
        # Anthropic has counted one token by the time it sends this.
        counts = self.counts()._replace(completion=1, reasoning=0)
        return self.message([], dict.fromkeys(self.ending()), counts)

    def block(self, part: Part, whole: bool) -> Json:
        """A content block: empty, as a stream opens it, or `whole`."""
        text = part.text() if whole else ""
        if part.shown_as == "text":
            return {"type": "text", "text": text}
        if part.call is None:
            return {"type": "thinking", "thinking": text, "signature": self.signature(part) if whole else ""}
        call = {"type": "tool_use", "id": self.call_id(self.choice, part), "name": part.call.name}
        return call | {"input": tool_input(str(text)), "caller": {"type": "direct"}}

    def block_event(self, type: str, **fields: Any) -> Json:
        return {"type": type, "index": self.block_index, **fields}

    def block_delta(self, delta: Json) -> Json:
        return self.block_event("content_block_delta", delta=delta)

    def begin(self, lane: Lane) -> None:
        self.block_index = -1
        lane.add({"type": "message_start", "message": self.empty_message()}, "start")

    def open(self, lane: Lane, part: Part) -> None:
        self.block_index += 1
        start = self.block_event("content_block_start", content_block=self.block(part, whole=False))
        if part.call is None:
            lane.add(start)
        else:
            lane.add(start, "tool")
            self.open_call(lane)

    def open_call(self, lane: Lane) -> None:
        lane.add(self.block_delta({"type": "input_json_delta", "partial_json": ""}), "tool")

    def token_event(self, delta: Delta) -> Json:
        assert delta.part is not None
        type, key = _DELTAS.get(delta.part.shown_as, ("input_json_delta", "partial_json"))
        return self.block_delta({"type": type, key: delta.text})

    def write(self, lane: Lane, delta: Delta) -> None:
        assert delta.part is not None
        lane.add(self.token_event(delta), delta.part.kind, carrying=delta)

    def close(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "reasoning":
            self.sign(lane, part)
        if self.closes(part):
            lane.add(self.block_event("content_block_stop"))

    def sign(self, lane: Lane, part: Part) -> None:
        lane.add(self.block_delta({"type": "signature_delta", "signature": self.signature(part)}))

    def closes(self, part: Part) -> bool:
        """Whether a block gets its `content_block_stop`."""
        return part.complete or part.call is None

    def finish(self, lane: Lane, delta: Delta) -> None:
        event: Json = {"type": "message_delta", "delta": self.ending()}
        if self.has_usage:
            lane.add(event | {"usage": self.final_usage(self.counts())}, "finish", "usage", carrying=delta)
        else:
            lane.add(event, "finish", carrying=delta)

    def end(self, lane: Lane) -> None:
        lane.add({"type": "message_stop"}, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(
            {"type": "error", "error": {"details": None} | self.plan.error_body(failure)["error"]}, "error"
        )

    def ping(self) -> Run:
        return Run(source=serialise(PING, self.plan.framing, "ping"), kinds=("ping",), event="ping")

    def content(self) -> list[Json]:
        shown = [part for part in self.parts(self.choice) if part.shown_as != "text" or part.text()]
        return [self.block(part, whole=True) for part in shown]

    def body(self) -> Json:
        return self.message(self.content(), self.ending(), self.counts())


def tool_input(arguments: str) -> Json:
    """Arguments as an object. Of unfinished ones, only the finished parameters remain."""
    try:
        value = from_json(arguments.encode("utf-8", "replace"), allow_partial=True, allow_inf_nan=False)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
