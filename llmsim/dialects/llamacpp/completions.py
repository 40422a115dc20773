"""llama.cpp's completions. The last frame has the usage, whether or not it was asked for."""

from llmsim.dialects.llamacpp import chunks
from llmsim.dialects.llamacpp.profile import LLAMA, LLAMA_CHUNKS
from llmsim.jsonio import Json
from llmsim.protocols.completions.encode import CompletionsEncoder
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import with_last


class LlamaCompletions(CompletionsEncoder):
    profile, chunk_profile = LLAMA, LLAMA_CHUNKS

    def envelope(self, object: str, choices: list[Json]) -> Json:
        return chunks.envelope(self, object, choices)

    def chunk(self, delta: Delta) -> Json:
        chunk = self.envelope(self.chunk_object, [self.entry(delta)])
        return chunks.summed_up(self, chunk, delta.choice) if delta.final else with_last(chunk, "id")

    def kinds(self, delta: Delta) -> tuple[str, ...]:
        return (*super().kinds(delta), "usage") if delta.final and self.has_usage else super().kinds(delta)

    def finish(self, lane: Lane, delta: Delta) -> None:
        if lane.choice.cause == "eos":  # The EOS is a token, with no text.
            lane.add(self.chunk(Delta(lane.choice, None, lane.tokens, lane.tokens, "")))
        super().finish(lane, delta)

    def body(self) -> Json:
        return chunks.summed_up(self, self.body_envelope(), self.choices[0])
