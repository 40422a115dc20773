"""What vLLM's shapes of chat and completions share."""

from collections.abc import Iterable
from typing import Any

from llmsim.generation.logprobs import Score
from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.payloads import version_spans, without_first
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.parsing import flag
from llmsim.wire.long_values import SHORT_VALUES, LongList, listed, mapped

FINGERPRINT = "vllm-0.35.0-7a170486"
TRANSFER_KEYS = {"kv_transfer_params": None, "ec_transfer_params": None, "metrics": None}


def usage(counts: Counts, with_reasoning: bool) -> Json:
    found: Json = {
        "prompt_tokens": counts.prompt,
        "total_tokens": counts.total,
        "completion_tokens": counts.completion,
    }
    if counts.cached is not None or counts.cache_writes is not None:
        found["prompt_tokens_details"] = {
            "cached_tokens": counts.cached or 0,
            "created_cache_tokens": counts.cache_writes or 0,
            "multimodal_tokens": None,
        }
    if with_reasoning:
        found["completion_tokens_details"] = {"reasoning_tokens": counts.reasoning}
    return found


def with_details(usage: Json) -> Json:
    """Usage that has the key of its details even if there are none."""
    return usage | {"completion_tokens_details": usage.get("completion_tokens_details")}


def chunk_extras(encoder: ChunkEncoder, delta: Delta) -> Json:
    """The keys behind a frame's choices and usage. The last frame has the fingerprint."""
    if delta.final and encoder.usage_on in (None, "finish"):
        return {"system_fingerprint": FINGERPRINT, "kv_transfer_params": None}
    return {"kv_transfer_params": None}


def body_start(encoder: ChunkEncoder) -> Json:
    """A unary reply, as far as its usage."""
    body = encoder.body_envelope() | {"service_tier": None, "system_fingerprint": FINGERPRINT}
    if encoder.has_usage:
        body["usage"] = with_details(encoder.usage(encoder.counts()))
    return body


def prompt_logprobs(encoder: ChunkEncoder, choice: Outcome, top: int | None) -> Iterable[Json | None] | None:
    return None if top is None else without_first(mapped(_by_id, encoder.prompt_scores(choice, top)))


def _by_id(score: Score) -> Json:
    return {
        str(one.id): {"logprob": one.logprob, "rank": rank, "decoded_token": one.token}
        for rank, one in enumerate(score.top or [score.chosen], 1)
    }


def weight_versions(encoder: ChunkEncoder, choice: Outcome) -> list[Json] | None:
    if not flag(encoder.request.body, "return_weight_versions"):
        return None
    return version_spans(choice) if choice.tokens else []


class TokenIds:
    """The ids that a request gets with `return_token_ids`. Without it, each is None."""

    def __init__(self, plan: ReplyPlan) -> None:
        self.wanted = flag(plan.request.body, "return_token_ids")
        self._plan, self._tokenizer = plan, plan.tokenizer

    def of_delta(self, delta: Delta) -> Any:
        return delta.each(self._of_frame) if self.wanted else None

    def _of_frame(self, delta: Delta) -> Iterable[int]:
        if len(delta.tokens) <= SHORT_VALUES:
            return [*map(self._tokenizer.id, delta.tokens)]
        return LongList(lambda: map(self._tokenizer.id, delta.tokens))

    def of_choice(self, choice: Outcome) -> Iterable[int] | None:
        return (
            listed(lambda: map(self._tokenizer.id, choice.sampled()), choice.tokens) if self.wanted else None
        )

    def of_prompt(self, choice: Outcome) -> Iterable[int] | None:
        return prompt_ids(self._plan, choice) if self.wanted else None


def prompt_ids(plan: ReplyPlan, choice: Outcome) -> Iterable[int]:
    prompt = plan.request.prompt_of(choice.index)
    return listed(lambda: prompt.token_ids(plan.tokenizer), prompt.tokens)
