"""Ollama's /v1/chat/completions. No frame opens it, and an error in mid-stream is lost."""

from dataclasses import replace

from llmsim.dialects.ollama.detokenizer import CallsFirst
from llmsim.dialects.ollama.escaping import in_go
from llmsim.dialects.ollama.profile import V1_ROUTES, NumberId, ends_first_pass, reported
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat.encode import ChatEncoder
from llmsim.protocols.encoding.chunks import ChunkProfile
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some, with_last
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.ollama.encode import gives_up
from llmsim.wire.http import Refusal

CHUNKS = ChunkProfile(on_last_token=(), continuous_usage=False, echoes=False, names_call_with_arguments=True)
FINGERPRINT = {"system_fingerprint": "fp_ollama"}


def with_logprobs_last(entry: Json) -> Json:
    """They are left out unless there are any."""
    logprobs = entry.pop("logprobs")
    return entry | some(logprobs=logprobs)


class OllamaChat(ChatEncoder):
    profile = replace(V1_ROUTES, reply_id=NumberId("chatcmpl-", digits=3), detokenizer=CallsFirst)
    chunk_profile = CHUNKS
    lacks = Encoder.lacks  # type: ignore[assignment]

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(in_go(plan))

    def counts(self) -> Counts:
        return reported(self, super().counts())

    def envelope(self, object: str, choices: list[Json]) -> Json:
        return with_last(super().envelope(object, choices) | FINGERPRINT, "choices")

    def begin(self, lane: Lane) -> None:
        pass

    def open(self, lane: Lane, part: Part) -> None:
        pass

    def close(self, lane: Lane, part: Part) -> None:
        if ends_first_pass(self, part):
            lane.add(self._blank(lane))

    def _blank(self, lane: Lane) -> Json:
        return self.chunk(Delta(lane.choice, None, lane.tokens, lane.tokens, ""))

    def delta(self, delta: Delta) -> Json:
        part = delta.part
        if part is not None and part.shown_as == "tool":
            return self.role_delta | {"tool_calls": [self.call(delta.choice, part)]}
        return self.role_delta | super().delta(delta)

    def call(self, choice: Outcome, part: Part) -> Json:
        assert part.call is not None
        index = self.detokenizer.calls_before(choice, part)
        function = {"name": part.call.name, "arguments": part.text() or "{}"}
        return {"id": self.call_id(choice, part), "index": index, "type": "function", "function": function}

    def entry(self, delta: Delta) -> Json:
        return with_logprobs_last(super().entry(delta))

    def body_entry(self, choice: Outcome) -> Json:
        return with_logprobs_last(super().body_entry(choice))

    def finish(self, lane: Lane, delta: Delta) -> None:
        if not gives_up(self):
            super().finish(lane, delta)

    def end(self, lane: Lane) -> None:
        if not gives_up(self):
            super().end(lane)

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self._blank(lane) | {"model": ""}, "error")
