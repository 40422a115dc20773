"""Chat replies, in the least shapes that the servers have in common."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar

from llmsim.generation.logprobs import Candidate, Score
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkEncoder
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.wire.long_values import mapped

_REASONING_KEYS = {"reasoning_content": ("reasoning_content",), "both": ("reasoning", "reasoning_content")}


def opening_new_turns(profile: Profile) -> Profile:
    """For a server that answers a last message of the model's afresh, unless it is told to continue it."""
    return replace(profile, sampling=replace(profile.sampling, continues_messages=False))


class ChatEncoder(ChunkEncoder):
    profile = Profile(reply_id=Id("chatcmpl-", hex=16), call_id=Id("chatcmpl-tool-", hex=16))
    chunk_object, body_object = "chat.completion.chunk", "chat.completion"
    lacks = ("server_tool", "block")
    role_delta: ClassVar[Json] = {"role": "assistant", "content": ""}

    def begin(self, lane: Lane) -> None:
        lane.add(self.role_chunk(Delta(lane.choice, None, 0, 0, "")), "start")

    def role_chunk(self, delta: Delta) -> Json:
        return self.envelope(self.chunk_object, [self.entry(delta) | {"delta": self.role(delta.choice)}])

    def role(self, choice: Outcome) -> Json:
        """The `delta` of the frame that names the role."""
        return self.role_delta | {"content": None, "refusal": ""} if _refuses(choice) else self.role_delta

    def reason(self, choice: Outcome) -> str | None:
        reason = super().reason(choice)
        named = self.chunk_profile.named_call_stops and self.request.named_tool is not None
        return "stop" if named and reason == "tool_calls" and not choice.lie else reason

    def open(self, lane: Lane, part: Part) -> None:
        if part.shown_as == "tool":
            chunk = self.chunk(Delta(lane.choice, part, lane.tokens, lane.tokens, ""))
            chunk["choices"][0]["delta"] = self.call_opening(lane.choice, part)
            lane.add(chunk, "tool")

    def write_call(self, lane: Lane, part: Part, arguments: Delta) -> None:
        if self.chunk_profile.names_call_with_arguments:
            super().write_call(lane, part, arguments)
            return
        chunk = self.chunk(arguments)
        call = chunk["choices"][0]["delta"] = self.call_opening(lane.choice, part)
        call["tool_calls"][0]["function"]["arguments"] = arguments.text
        lane.add(chunk, *self.kinds(arguments), carrying=arguments)

    def call_opening(self, choice: Outcome, part: Part) -> Json:
        """The `delta` that names a call."""
        assert part.call is not None
        call = {"id": self.call_id(choice, part), "type": "function", "index": part.call_index}
        return {"content": None, "tool_calls": [call | {"function": {"name": part.call.name}}]}

    def thought(self, text: Any) -> Json:
        """Reasoning, under the key or keys that it goes by."""
        if self.detokenizer.reasoning == "content_list":
            return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}
        return dict.fromkeys(_REASONING_KEYS.get(self.detokenizer.reasoning, ("reasoning",)), text)

    def whole_thought(self, choice: Outcome) -> Json:
        thought = self.detokenizer.text(choice, "reasoning")
        if self.detokenizer.reasoning != "content_list":
            return self.thought(thought)
        if thought is None:
            return {}
        text = self.detokenizer.text(choice)
        return {"content": self.thought(thought)["content"] + [{"type": "text", "text": text}] * bool(text)}

    def delta(self, delta: Delta) -> Json:
        part = delta.part
        if part is None and not delta.text and _refuses(delta.choice):
            return {}
        if part is None or part.shown_as == "text":
            return {"content": delta.text}
        if part.shown_as == "reasoning":
            return self.thought(delta.text)
        if part.shown_as == "refusal":
            return {"refusal": delta.text}
        return {
            "content": None,
            "tool_calls": [{"index": part.call_index, "function": {"arguments": delta.text}}],
        }

    def entry(self, delta: Delta) -> Json:
        return {
            "index": delta.choice.index,
            "delta": self.delta(delta),
            "logprobs": None if delta.part is None else self.logprobs_in(delta),
            "finish_reason": self.reason_in(delta),
        }

    def message(self, choice: Outcome) -> Json:
        """What a choice says in a unary reply."""
        message = {"role": "assistant", "content": self.detokenizer.text(choice) or ""}
        return message | some(**self.whole_thought(choice), tool_calls=self.calls(choice))

    def body_entry(self, choice: Outcome) -> Json:
        message = self.message(choice)
        if (refusal := self.detokenizer.text(choice, "refusal")) is not None:
            message |= {"content": message["content"] or None, "refusal": refusal}
        return {
            "index": choice.index,
            "message": message,
            "logprobs": self.logprobs_of(choice),
            "finish_reason": self.reason(choice),
        }

    def calls(self, choice: Outcome) -> list[Json] | None:
        parts = self.detokenizer.parts(choice)
        return [self.call(choice, part) for part in parts if part.shown_as == "tool"] or None

    def call(self, choice: Outcome, part: Part) -> Json:
        assert part.call is not None
        function = {"name": part.call.name, "arguments": part.text()}
        return {"id": self.call_id(choice, part), "type": "function", "function": function}

    def logprobs_in(self, delta: Delta) -> Any:
        if self.request.logprobs is None:
            return None
        return delta.each(
            lambda one: self.logprobs(self.scores(one.choice, one.tokens, one.first)) if one.tokens else None
        )

    def logprobs_of(self, choice: Outcome) -> Json | None:
        return None if self.request.logprobs is None else self.logprobs(self.scores(choice))

    def logprobs(self, scores: Iterable[Score]) -> Json:
        return {"content": mapped(self.score, scores)}

    def score(self, score: Score) -> Json:
        return self.candidate(score.chosen) | {"top_logprobs": [*map(self.candidate, score.top)]}

    def candidate(self, candidate: Candidate) -> Json:
        return {"token": self.token_name(candidate), "logprob": candidate.logprob, "bytes": candidate.utf8}


def _refuses(choice: Outcome) -> bool:
    return bool(choice.script) and choice.script[-1].kind == "refusal"
