"""OpenAI's chat, completions and Responses. Reasoning is counted, and shown only as a summary on request."""

from typing import Any

from llmsim import jsonio
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat import Chat
from llmsim.protocols.completions import Completions
from llmsim.protocols.encoding.chunks import OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, Encoder, ReplyPlan, some, with_last
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.responses import Responses
from llmsim.wire.framing import JsonBody
from llmsim.wire.http import CREATED, Refusal

PRETTY = JsonBody(indent=2, final=b"\n")


def _obfuscates(plan: ReplyPlan) -> bool:
    options = plan.request.body.get("stream_options")
    return not (isinstance(options, dict) and options.get("include_obfuscation") is False)


class _OpenAiChunks(OpenAiStyle):
    body_framing = PRETTY
    continuous_usage = shows_blanks = False
    reasoning_as = "hidden"

    def usage(self, counts: Counts) -> Json:
        return {
            "prompt_tokens": counts.prompt,
            "completion_tokens": counts.completion,
            "total_tokens": counts.total,
        }

    def running_usage(self, counts: Counts) -> Json:
        return self.usage(counts)

    def usage_in(self, delta: Delta) -> Json:
        return ({"usage": None} if self.usage_on else {}) | super().usage_in(delta)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")


class OpenAiChat(_OpenAiChunks, Chat):
    on_last_token = ()
    fingerprint = "fp_51db84afab"

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self._noise = plan.ids.alnum("obfuscation", 32)

    def make_id(self) -> str:
        return f"chatcmpl-{self.plan.ids.alnum('id', 29)}"

    make_call_id = Encoder.make_call_id

    def usage(self, counts: Counts) -> Json:
        predictions = {"accepted_prediction_tokens": 0, "rejected_prediction_tokens": 0}
        return super().usage(counts) | {
            "prompt_tokens_details": {"cached_tokens": counts.cached or 0, "audio_tokens": 0},
            "completion_tokens_details": {
                "reasoning_tokens": counts.reasoning,
                "audio_tokens": 0,
                **predictions,
            },
        }

    def _frame(self, choices: list[Json], usage: Json) -> Json:
        head = {"id": self.id, "object": self.chunk_object, "created": CREATED, "model": self.plan.model}
        return (
            head
            | {"service_tier": "default", "system_fingerprint": self.fingerprint, "choices": choices}
            | usage
        )

    def _padding(self, size: int, offset: int = 0) -> str:
        """What makes the JSON of a frame of this size one more than a multiple of 16."""
        return self._noise[offset % 16 :][: (1 - size - len(',"obfuscation":""')) % 16]

    def _padded(self, frame: Json) -> Json:
        if not _obfuscates(self.plan):
            return frame
        return frame | {"obfuscation": self._padding(len(jsonio.dumps(frame, fallback=str)))}

    def _with(self, delta: Delta, fields: Json) -> Json:
        return self._padded(self._frame([self.entry(delta) | {"delta": fields}], self.usage_in(delta)))

    def _opens_with_call(self, choice: Outcome) -> bool:
        return self.style.calls != "whole" and [part.shown_as for part in self.parts(choice)] == ["tool"]

    def begin(self, lane: Lane) -> None:
        kinds = [part.shown_as for part in self.parts(lane.choice)]
        role = {"content": None} if kinds[:1] == ["tool"] else {"content": "", "refusal": None}
        if not self._opens_with_call(lane.choice):
            lane.add(self._with(Delta(lane.choice, None, 0, 0, ""), {"role": "assistant", **role}), "start")

    def open(self, lane: Lane, part: Part) -> None:
        if part.call is None or part.shown_as != "tool":
            return
        call = {"index": part.call_index, "id": self.call_id(lane.choice, part), "type": "function"}
        fields: Json = {"tool_calls": [call | {"function": {"name": part.call.name, "arguments": ""}}]}
        kinds = ["tool"] if lane.frames else ["start", "tool"]
        if not lane.frames:
            fields = {"role": "assistant", "content": None, **fields, "refusal": None}
        lane.add(self._with(Delta(lane.choice, None, lane.tokens, lane.tokens, ""), fields), *kinds)

    def delta(self, delta: Delta) -> Json:
        return {} if delta.part is None else some(**super().delta(delta))

    def entry(self, delta: Delta) -> Json:
        logprobs = None if delta.part is None else self.logprobs_in(delta)
        entry = {"index": delta.choice.index, "delta": self.delta(delta), "logprobs": logprobs}
        return entry | {"finish_reason": self.reason(delta.choice) if delta.final else None}

    def chunk(self, delta: Delta) -> Json:
        frame = self._frame([self.entry(delta)], self.usage_in(delta))
        if delta.frames == 1 or not _obfuscates(self.plan):
            return self._padded(frame)
        if self.request.logprobs is not None or self.usage_on == "every":
            return frame | {"obfuscation": delta.each(lambda one: self.chunk(one)["obfuscation"])}
        empty = Delta(delta.choice, delta.part, 0, 0, "")
        size = len(jsonio.dumps(self._frame([self.entry(empty)], self.usage_in(empty)))) - len('""')
        return frame | {
            "obfuscation": delta.of_text(lambda text: self._padding(size + len(jsonio.dumps(text))))
        }

    def usage_chunk(self) -> Json:
        return self._padded(self._frame([], {"usage": self.usage(self.counts())}))

    def body_entry(self, choice: Outcome) -> Json:
        calls = self.calls(choice)
        message = {"role": "assistant", "content": self.text(choice) or (None if calls else "")}
        message |= some(tool_calls=calls or None, **self.thought(self.text(choice, "reasoning")))
        entry = {"index": choice.index, "message": message | {"refusal": None, "annotations": []}}
        return entry | {"logprobs": self.logprobs_of(choice), "finish_reason": self.reason(choice)}

    def body(self) -> Json:
        body = self.envelope("chat.completion", [*map(self.body_entry, self.choices)]) | self.body_usage()
        return body | {"service_tier": "default", "system_fingerprint": self.fingerprint}


class OpenAiCompletions(_OpenAiChunks, Completions):
    def make_id(self) -> str:
        return f"cmpl-{self.plan.ids.alnum('id', 29)}"

    def entry(self, delta: Delta) -> Json:
        entry = {"text": delta.text, "index": delta.choice.index, "logprobs": self.logprobs_in(delta)}
        return entry | {"finish_reason": self.reason(delta.choice) if delta.final else None}

    def chunk(self, delta: Delta) -> Json:
        chunk = self.envelope(self.chunk_object, [self.entry(delta)])
        return with_last(chunk, "model") | self.usage_in(delta)

    def usage_chunk(self) -> Json:
        chunk = self.envelope(self.chunk_object, []) | {"usage": self.usage(self.counts())}
        return with_last(chunk, "choices")

    def body_entry(self, choice: Outcome) -> Json:
        entry = {"text": self.whole_text(choice), "index": choice.index, "logprobs": self.logprobs_of(choice)}
        return entry | {"finish_reason": self.reason(choice)}

    def body(self) -> Json:
        return self.envelope("text_completion", [*map(self.body_entry, self.choices)]) | self.body_usage()


class OpenAiResponses(Responses):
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
        if _obfuscates(self.plan):
            fields["obfuscation"] = delta.of_text(lambda text: self._noise[: -len(text) % 16])
        return fields
