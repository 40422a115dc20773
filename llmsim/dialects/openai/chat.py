"""OpenAI's chat."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.openai.profile import OPENAI, OPENAI_CHUNKS, obfuscates
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat.encode import ChatEncoder, opening_new_turns
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.wire.http import CREATED
from llmsim.wire.long_values import size_of

_SERVED_BY = {"service_tier": "default", "system_fingerprint": "fp_51db84afab"}


class OpenAiChat(ChatEncoder):
    profile = opening_new_turns(OPENAI)
    chunk_profile = replace(OPENAI_CHUNKS, on_last_token=(), named_call_stops=True)
    role_delta = {"role": "assistant", "content": "", "refusal": None}

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self._noise = plan.ids.alnum("obfuscation", 32)

    def usage_in(self, delta: Delta) -> Json:
        return ({"usage": None} if self.usage_on else {}) | super().usage_in(delta)

    def usage(self, counts: Counts) -> Json:
        predictions = {"accepted_prediction_tokens": 0, "rejected_prediction_tokens": 0}
        return super().usage(counts) | {
            "prompt_tokens_details": {
                "cached_tokens": counts.cached or 0,
                **some(cache_write_tokens=counts.cache_writes),
                "audio_tokens": 0,
            },
            "completion_tokens_details": {
                "reasoning_tokens": counts.reasoning,
                "audio_tokens": 0,
                **predictions,
            },
        }

    def _frame(self, choices: list[Json], usage: Json) -> Json:
        head = {"id": self.id, "object": self.chunk_object, "created": CREATED, "model": self.plan.model}
        return head | _SERVED_BY | {"choices": choices} | usage

    def _padding(self, size: int) -> str:
        """What makes the JSON of a frame of this size one more than a multiple of 16."""
        return self._noise[: (1 - size - len(',"obfuscation":""')) % 16]

    def _padded(self, frame: Json) -> Json:
        if not obfuscates(self.request):
            return frame
        return frame | {"obfuscation": self._padding(size_of(frame))}

    def chunk_with(self, delta: Delta, fields: Json) -> Json:
        """A frame with no tokens, whose `delta` is these fields."""
        return self._padded(self._frame([self.entry(delta) | {"delta": fields}], self.usage_in(delta)))

    def _opens_with_call(self, choice: Outcome) -> bool:
        parts = self.detokenizer.parts(choice)
        return self.style.calls != "whole" and len(parts) == 1 and parts[0].shown_as == "tool"

    def begin(self, lane: Lane) -> None:
        kinds = [part.shown_as for part in self.detokenizer.parts(lane.choice)]
        role = {"role": "assistant", "content": None} if kinds[:1] == ["tool"] else self.role(lane.choice)
        if not self._opens_with_call(lane.choice):
            lane.add(self.chunk_with(Delta(lane.choice, None, 0, 0, ""), role), "start")

    def open(self, lane: Lane, part: Part) -> None:
        if part.call is None or part.shown_as != "tool":
            return
        call = {"index": part.call_index, "id": self.call_id(lane.choice, part), "type": "function"}
        fields: Json = {"tool_calls": [call | {"function": {"name": part.call.name, "arguments": ""}}]}
        kinds = ["tool"]
        if self._opens_with_call(lane.choice):
            kinds = ["start", "tool"]
            fields = {"role": "assistant", "content": None, **fields, "refusal": None}
        lane.add(self.chunk_with(Delta(lane.choice, None, lane.tokens, lane.tokens, ""), fields), *kinds)

    def delta(self, delta: Delta) -> Json:
        return {} if delta.part is None else some(**super().delta(delta))

    def chunk(self, delta: Delta) -> Json:
        frame = self._frame([self.entry(delta)], self.usage_in(delta))
        if delta.frames == 1 or not obfuscates(self.request):
            return self._padded(frame)
        if self.request.logprobs is not None or self.usage_on == "every":
            return frame | {"obfuscation": delta.each(lambda one: self.chunk(one)["obfuscation"])}
        empty = Delta(delta.choice, delta.part, 0, 0, "")
        size = size_of(self._frame([self.entry(empty)], self.usage_in(empty))) - len('""')
        return frame | {"obfuscation": delta.of_text(lambda text: self._padding(size + size_of(text)))}

    def usage_chunk(self) -> Json:
        return self._padded(self._frame([], {"usage": self.usage(self.counts())}))

    def message(self, choice: Outcome) -> Json:
        calls = self.calls(choice)
        return {
            "role": "assistant",
            "content": self.detokenizer.text(choice) or (None if calls else ""),
            **some(tool_calls=calls, **self.whole_thought(choice)),
            "refusal": None,
            "annotations": [],
        }

    def body(self) -> Any:
        return super().body() | _SERVED_BY
