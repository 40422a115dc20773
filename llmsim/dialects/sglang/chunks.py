"""SGLang's chat, completions and /generate."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.sglang.output import SAMPLING, SglangOutput
from llmsim.generation.logprobs import Candidate
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat import Chat
from llmsim.protocols.completions import Completions
from llmsim.protocols.encoding.chunks import DONE, OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, some
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.generate import Generate
from llmsim.tokens.tokenizer import EOS
from llmsim.wire.http import Refusal


class _SglangChunks(SglangOutput, OpenAiStyle):
    def make_id(self) -> str:
        return self.request_id()

    def ending(self, choice: Outcome, final: bool = True) -> Json:
        matched = (
            EOS.id
            if choice.cause == "eos" and self.reported_reason(choice) in ("stop", "tool_calls")
            else choice.stop
        )
        if choice.reason == "tool_calls" and not self.request.stream:
            matched = None
        return {
            "finish_reason": self.reason(choice) if final else None,
            "matched_stop": matched if final else None,
        }

    def usage(self, counts: Counts) -> Json:
        return {
            "prompt_tokens": counts.prompt,
            "total_tokens": counts.total,
            "completion_tokens": counts.completion,
            "prompt_tokens_details": None if counts.cached is None else {"cached_tokens": counts.cached},
            "reasoning_tokens": counts.reasoning,
            "completion_tokens_details": {"reasoning_tokens": counts.reasoning} if counts.reasoning else None,
        }

    def usage_chunk(self) -> Json:
        return self.envelope(self.chunk_object, []) | {"usage": self.usage(self.counts())}

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add({"error": self.plan.error_body(failure)}, "error")
        lane.add(DONE, "done")

    def unary(self, object: str, entries: list[Json]) -> Json:
        versions = [{"version": "default", "start": 0, "end": self.choices[0].tokens}]
        metadata = {"weight_version": "default", "weight_versions": versions}
        return self.envelope(object, entries) | self.body_usage() | {"metadata": metadata}


class SglangChat(_SglangChunks, Chat):
    on_last_token = ()

    def role_chunk(self, delta: Delta) -> Json:
        entry = self.entry(delta) | {"delta": {"reasoning_content": None, "role": "assistant", "content": ""}}
        return self.envelope(self.chunk_object, [entry])

    def _call_delta(self, part: Part, id: str | None, name: str | None, arguments: Any) -> Json:
        function = {"name": name, "arguments": arguments}
        call = {"id": id, "index": part.call_index, "type": "function", "function": function}
        return {"role": None, "content": None, "reasoning_content": None, "tool_calls": [call]}

    def call_opening(self, choice: Outcome, part: Part) -> Json:
        assert part.call is not None
        return self._call_delta(part, self.call_id(choice, part), part.call.name, "")

    def delta(self, delta: Delta) -> Json:
        part = delta.part
        if part is not None and part.shown_as == "tool":
            return self._call_delta(part, None, None, delta.text)
        return {"reasoning_content": None} | ({} if delta.text == "" else super().delta(delta))

    def entry(self, delta: Delta) -> Json:
        logprobs = None if delta.part is None else self.logprobs_in(delta)
        entry = {"index": delta.choice.index, "delta": self.delta(delta), "logprobs": logprobs}
        return entry | self.ending(delta.choice, delta.final)

    def chunk(self, delta: Delta) -> Json:
        chunk = self.envelope(self.chunk_object, [self.entry(delta)])
        if delta.part is not None and delta.part.shown_as == "tool":
            chunk["usage"] = None
        return chunk if delta.part is None and self.usage_on == "every" else chunk | self.usage_in(delta)

    def candidate(self, candidate: Candidate) -> Json:
        return {"token": candidate.token, "bytes": candidate.utf8, "logprob": candidate.logprob}

    def call(self, choice: Outcome, part: Part) -> Json:
        return {"id": "", "index": part.call_index} | super().call(choice, part)

    def body_entry(self, choice: Outcome) -> Json:
        message = {"role": "assistant", "content": self.text(choice) or ""}
        message |= self.thought(self.text(choice, "reasoning")) | some(tool_calls=self.calls(choice) or None)
        entry = {"index": choice.index, "message": message, "logprobs": self.logprobs_of(choice)}
        return entry | self.ending(choice)

    def body(self) -> Json:
        return self.unary("chat.completion", [*map(self.body_entry, self.choices)])


class SglangCompletions(_SglangChunks, Completions):
    sampling = replace(SAMPLING, default_max_tokens=16)
    on_last_token = ("limit", "stop_string", "stop_id")

    def logprobs(self, choice: Outcome, tokens: Any, position: int, opens: bool) -> Json:
        found = super().logprobs(choice, tokens, position, opens)
        return found | {"text_offset": [-1] * len(found["tokens"])}

    def entry(self, delta: Delta) -> Json:
        entry = {"index": delta.choice.index, "text": delta.text, "logprobs": self.logprobs_in(delta)}
        return entry | self.ending(delta.choice, delta.final)

    def chunk(self, delta: Delta) -> Json:
        return self.envelope(self.chunk_object, [self.entry(delta)]) | {"usage": None} | self.usage_in(delta)

    def usage_chunk(self) -> Json:
        return super().usage_chunk() | {"usage": some(**self.usage(self.counts()))}

    def body_entry(self, choice: Outcome) -> Json:
        entry = {"index": choice.index, "text": self.whole_text(choice), "logprobs": self.logprobs_of(choice)}
        return entry | self.ending(choice)

    def body(self) -> Json:
        return self.unary("text_completion", [*map(self.body_entry, self.choices)])


class SglangGenerate(SglangOutput, Generate):
    late_headers = False
    shows_blanks = True

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add({"error": {"message": failure.message}}, "error")
        lane.add(DONE, "done")
