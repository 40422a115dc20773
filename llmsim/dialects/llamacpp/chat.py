"""llama.cpp's chat."""

from llmsim.dialects.llamacpp import chunks
from llmsim.dialects.llamacpp.profile import LLAMA, LLAMA_CHUNKS
from llmsim.generation.logprobs import Candidate
from llmsim.generation.outcome import Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.chat.encode import ChatEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import some, with_last


class LlamaChat(ChatEncoder):
    profile, chunk_profile = LLAMA, LLAMA_CHUNKS
    role_delta = {"role": "assistant", "content": None}
    _unnamed: Part | None = None  # The call whose name has yet to be sent.

    def envelope(self, object: str, choices: list[Json]) -> Json:
        return chunks.envelope(self, object, choices)

    def usage(self, counts: Counts) -> Json:
        return chunks.usage(counts)

    def first_alone(self) -> bool:
        return True

    def open(self, lane: Lane, part: Part) -> None:
        """A call's first frame has its name and the start of its arguments."""
        self._unnamed = part if part.shown_as == "tool" else None

    def close(self, lane: Lane, part: Part) -> None:
        if self._unnamed is part and part.complete:
            self.write_extra(lane, part, "{}")

    def delta(self, delta: Delta) -> Json:
        part = delta.part
        if part is None or part.call is None or part.shown_as != "tool":
            return {} if delta.text == "" else super().delta(delta)
        call: Json = {"index": part.call_index, "function": {"arguments": delta.text}}
        if self._unnamed is part:
            self._unnamed = None
            call = {"index": part.call_index, "id": self.call_id(delta.choice, part), "type": "function"}
            call["function"] = {"name": part.call.name, "arguments": delta.text}
        return {"tool_calls": [call]}

    def entry(self, delta: Delta) -> Json:
        return _in_its_order(super().entry(delta))

    def chunk(self, delta: Delta) -> Json:
        is_last = delta.final and self.usage_on in (None, "finish")
        return super().chunk(delta) | (chunks.timings(self, delta.choice) if is_last else {})

    def write(self, lane: Lane, delta: Delta) -> None:
        super().write(lane, delta)
        if delta.final and self.usage_on in ("own", "every"):
            frame = self.envelope(self.chunk_object, []) | chunks.usage_of(self, delta.choice)
            lane.add(frame | chunks.timings(self, delta.choice), "usage")

    def candidate(self, candidate: Candidate) -> Json:
        return {
            "id": candidate.id,
            "token": candidate.token,
            "bytes": candidate.utf8,
            "logprob": candidate.logprob,
        }

    def call(self, choice: Outcome, part: Part) -> Json:
        call = super().call(choice, part)
        return with_last(call, "id")

    def body_entry(self, choice: Outcome) -> Json:
        return _in_its_order(super().body_entry(choice))

    def body(self) -> Json:
        return chunks.summed_up(self, self.body_envelope(), self.choices[0])


def _in_its_order(entry: Json) -> Json:
    """The reason comes first, and logprobs only if there are any."""
    return {"finish_reason": entry["finish_reason"]} | some(**entry)
