"""SGLang's completions."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.sglang import chunks
from llmsim.dialects.sglang.profile import SGLANG, SGLANG_CHUNKS
from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.completions.encode import CompletionsEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.generate.encode import rid_of
from llmsim.wire.long_values import mapped


class SglangCompletions(CompletionsEncoder):
    profile = replace(SGLANG, chosen_id=rid_of, sampling=replace(SGLANG.sampling, default_max_tokens=16))
    chunk_profile = replace(SGLANG_CHUNKS, on_last_token=("limit", "stop_string", "stop_id"))

    def usage(self, counts: Counts) -> Json:
        return chunks.usage(counts)

    def logprobs(self, choice: Outcome, tokens: Any, position: int, opens: bool) -> Json:
        found = super().logprobs(choice, tokens, position, opens)
        return found | {"text_offset": mapped(lambda _: -1, found["tokens"])}

    def choice_entry(self, choice: Outcome, text: Any, logprobs: Any, final: bool) -> Json:
        entry = {"index": choice.index} | super().choice_entry(choice, text, logprobs, final)
        return entry | {"matched_stop": chunks.matched_stop(self, choice) if final else None}

    def chunk(self, delta: Delta) -> Json:
        chunk = super().chunk(delta)
        chunk.setdefault("usage", None)
        return chunk

    def usage_chunk(self) -> Json:
        return super().usage_chunk() | {"usage": some(**self.usage(self.counts()))}

    def body(self) -> Any:
        return super().body() | chunks.metadata(self.choices[0])
