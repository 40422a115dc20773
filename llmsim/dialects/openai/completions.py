"""OpenAI's completions."""

from dataclasses import replace

from llmsim.dialects.openai.profile import OPENAI, OPENAI_CHUNKS
from llmsim.jsonio import Json
from llmsim.protocols.completions.encode import CompletionsEncoder
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.payloads import with_last
from llmsim.protocols.encoding.profile import Id


class OpenAiCompletions(CompletionsEncoder):
    profile = replace(OPENAI, reply_id=Id("cmpl-", alnum=29), sampling=CompletionsEncoder.profile.sampling)
    chunk_profile = OPENAI_CHUNKS

    def chunk(self, delta: Delta) -> Json:
        chunk = with_last(self.envelope(self.chunk_object, [self.entry(delta)]), "model")
        return chunk | ({"usage": None} if self.usage_on else {}) | self.usage_in(delta)

    def usage_chunk(self) -> Json:
        return with_last(super().usage_chunk(), "choices")
