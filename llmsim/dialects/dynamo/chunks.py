"""Dynamo's chat and completions, with `nvext.detailed_finish_reason`."""

from typing import Any

from llmsim.dialects.dynamo.output import DynamoOutput
from llmsim.dialects.errors import phrase
from llmsim.dialects.parsers import arguments_closed, has_parsers
from llmsim.generation.logprobs import Score
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat import Chat
from llmsim.protocols.completions import Completions
from llmsim.protocols.encoding.chunks import DONE, OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, Encoder, some
from llmsim.protocols.encoding.lane import Lane
from llmsim.wire.http import CREATED, Refusal

_DETAILED = {"abort": "cancelled", "tool_calls": "stop"}


class _DynamoChunks(DynamoOutput, OpenAiStyle):
    def envelope(self, object: str, choices: list[Json]) -> Json:
        fingerprint = {"system_fingerprint": None} if self.raw_text else {}
        head = {"id": self.id, "choices": choices, "created": CREATED, "model": self.plan.model}
        return head | fingerprint | {"object": object}

    def nvext(self, choice: Outcome) -> Json:
        asked = self.request.body.get("nvext")
        fields = asked.get("extra_fields") if isinstance(asked, dict) else None
        if not isinstance(fields, list) or "detailed_finish_reason" not in fields or choice.lie == "none":
            return {}
        reason = choice.lie or ("length" if choice.cause == "limit" else choice.reason)
        return {"nvext": {"detailed_finish_reason": _DETAILED.get(reason, reason)}}

    def usage(self, counts: Counts) -> Json:
        usage: Json = {
            "prompt_tokens": counts.prompt,
            "completion_tokens": counts.completion,
            "total_tokens": counts.total,
        }
        if any(choice.tokens for choice in self.choices):  # The figure comes from the worker.
            audio = {"audio_tokens": None} if self.raw_text else {}
            usage["prompt_tokens_details"] = audio | {"cached_tokens": counts.cached or 0}
        if not self.raw_text and has_parsers(self.plan.reply):
            usage["completion_tokens_details"] = {"reasoning_tokens": counts.reasoning}
        return usage

    def running_usage(self, counts: Counts) -> Json:
        return self.usage(counts)

    def chunk(self, delta: Delta) -> Json:
        chunk = self.envelope(self.chunk_object, [self.entry(delta)])
        chunk |= ({"usage": None} if self.raw_text else {}) | self.usage_in(delta)
        return chunk | self.nvext(delta.choice) if delta.final else chunk

    def usage_chunk(self) -> Json:
        return self.envelope(self.chunk_object, []) | {"usage": self.usage(self.counts())}

    def finish(self, lane: Lane, delta: Delta) -> None:
        if lane.choice.lie != "none":
            super().finish(lane, delta)

    def end(self, lane: Lane) -> None:
        """A worker that gives no reason gives no usage either."""
        if all(choice.lie == "none" for choice in self.choices):
            self.usage_on = None
        super().end(lane)

    def error(self, lane: Lane, failure: Refusal) -> None:
        kind = failure.type or phrase(failure.status).lower().replace(" ", "_")
        lane.add({"error": {"message": failure.message, "type": kind, "code": failure.status}}, "error")
        lane.add(DONE, "done")

    def unary(self, object: str, entries: list[Json]) -> Json:
        """The body has one detailed reason: that of the choice which ended last."""
        last = max(self.choices, key=lambda choice: (choice.tokens, choice.cause == "abort", choice.index))
        return self.envelope(object, entries) | self.body_usage() | self.nvext(last)


class DynamoChat(_DynamoChunks, Chat):
    _introduces = False  # The frame being written is its choice's first, and so has the role.

    def make_id(self) -> str:
        return f"chatcmpl-{self.plan.ids.uuid('id')}"

    def first_alone(self) -> bool:
        return True

    def begin(self, lane: Lane) -> None:
        pass

    write_call = Encoder.write_call  # Its own frames join a name and arguments already.

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "reasoning" and not lane.frames:  # The opening marker leaves only the role.
            self._introduces = True
            lane.add(self.chunk(Delta(lane.choice, None, lane.tokens, lane.tokens, "")), "start")

    def kinds(self, delta: Delta) -> tuple[str, ...]:
        return ("start", *super().kinds(delta)) if self._introduces else super().kinds(delta)

    def write(self, lane: Lane, delta: Delta) -> None:
        self._introduces = not lane.frames
        super().write(lane, delta)

    def delta(self, delta: Delta) -> Json:
        part, fields = delta.part, {} if delta.text == "" else super().delta(delta)
        if part is not None and part.shown_as == "tool":
            fields = {
                "content": "",
                "tool_calls": [{"index": part.call_index} | self.call(delta.choice, part)],
            }
        return fields | {"role": "assistant"} if self._introduces else fields

    def entry(self, delta: Delta) -> Json:
        entry = {"index": delta.choice.index, "delta": self.delta(delta)}
        reason = self.reason(delta.choice) if delta.final else None
        return entry | {
            "finish_reason": reason,
            "logprobs": None if delta.part is None else self.logprobs_in(delta),
        }

    def logprobs(self, scores: list[Score]) -> Json:
        content = [
            {"token": chosen.token, "logprob": chosen.logprob, "token_id": chosen.id, "bytes": chosen.utf8}
            | {"top_logprobs": [*map(self.candidate, top)]}
            for chosen, top in scores
        ]
        return {"content": content, "refusal": None}

    def call(self, choice: Outcome, part: Part) -> Json:
        call = super().call(choice, part)
        call["function"]["arguments"] = arguments_closed(part) or "{}"
        return call

    def body_entry(self, choice: Outcome) -> Json:
        message = {"content": self.text(choice) or None, "refusal": None}
        message |= some(tool_calls=self.calls(choice) or None) | {"role": "assistant"}
        message |= some(**self.thought(self.text(choice, "reasoning")))
        entry = {"index": choice.index, "message": message, "finish_reason": self.reason(choice)}
        return entry | {"logprobs": self.logprobs_of(choice)}

    def body(self) -> Json:
        return self.unary("chat.completion", [*map(self.body_entry, self.choices)])


class DynamoCompletions(_DynamoChunks, Completions):
    @property
    def echoes(self) -> bool:
        return False

    def make_id(self) -> str:
        return f"cmpl-{self.plan.ids.uuid('id')}"

    def logprobs(self, choice: Outcome, tokens: Any, position: int, opens: bool) -> Json:
        found = super().logprobs(choice, tokens, position, opens)
        return {key: found[key] for key in ("tokens", "token_logprobs", "top_logprobs")} | {"text_offset": []}

    def entry(self, delta: Delta) -> Json:
        reason = self.reason(delta.choice) if delta.final else None
        optional = some(logprobs=self.logprobs_in(delta), finish_reason=reason)
        return {"text": delta.text, "index": delta.choice.index, **optional}

    def body_entry(self, choice: Outcome) -> Json:
        optional = some(logprobs=self.logprobs_of(choice), finish_reason=self.reason(choice))
        return {"text": self.whole_text(choice), "index": choice.index, **optional}

    def body(self) -> Json:
        return self.unary("text_completion", [*map(self.body_entry, self.choices)])
