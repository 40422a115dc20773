"""Dynamo's completions."""

from dataclasses import replace
from typing import Any

from llmsim.dialects.dynamo import chunks
from llmsim.dialects.dynamo.profile import DYNAMO, DYNAMO_CHUNKS
from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.completions.encode import CompletionsEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.encoding.profile import Id
from llmsim.wire.http import CREATED


class DynamoCompletions(CompletionsEncoder):
    profile = replace(DYNAMO, reply_id=Id("cmpl-", uuid=True))
    chunk_profile = DYNAMO_CHUNKS

    def envelope(self, object: str, choices: list[Json]) -> Json:
        head = {"id": self.id, "choices": choices, "created": CREATED, "model": self.plan.model}
        return head | {"system_fingerprint": None, "object": object}

    def usage(self, counts: Counts) -> Json:
        details = {"audio_tokens": None, "cached_tokens": counts.cached or 0}
        return super().usage(counts) | chunks.prompt_details(self.plan, details)

    def logprobs(self, choice: Outcome, tokens: Any, position: int, opens: bool) -> Json:
        found = super().logprobs(choice, tokens, position, opens)
        return {key: found[key] for key in ("tokens", "token_logprobs", "top_logprobs")} | {"text_offset": []}

    def choice_entry(self, choice: Outcome, text: Any, logprobs: Any, final: bool) -> Json:
        return some(**super().choice_entry(choice, text, logprobs, final))

    def chunk(self, delta: Delta) -> Json:
        chunk = super().chunk(delta)
        chunk.setdefault("usage", None)
        return chunk | chunks.nvext(self.request, delta.choice) if delta.final else chunk

    def body(self) -> Any:
        return super().body() | chunks.body_nvext(self.plan)
