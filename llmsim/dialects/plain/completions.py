"""Completions in vLLM's shapes."""

from typing import Any

from llmsim.dialects.plain import chunks
from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.completions.encode import CompletionsEncoder
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.plan import ReplyPlan


class PlainCompletions(CompletionsEncoder):
    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.token_ids = chunks.TokenIds(plan)

    def first_alone(self) -> bool:
        return self.echoes or self.token_ids.wanted

    def prompt_logprobs_in(self, choice: Outcome) -> int:
        top = None if self.request.stream else self.request.prompt_logprobs
        return super().prompt_logprobs_in(choice) + self.count_prompt_scores(choice, top)

    def usage(self, counts: Counts) -> Json:
        return chunks.usage(counts, with_reasoning=counts.reasoning > 0)

    def choice_entry(self, choice: Outcome, text: Any, logprobs: Any, final: bool) -> Json:
        entry = {"index": choice.index} | super().choice_entry(choice, text, logprobs, final)
        return entry | {"stop_reason": choice.stop if final else None}

    def entry(self, delta: Delta) -> Json:
        prompt_ids = chunks.prompt_ids(self.plan, delta.choice) if self.opens(delta) else None
        return super().entry(delta) | {
            "prompt_token_ids": prompt_ids,
            "token_ids": self.token_ids.of_delta(delta),
            "weight_versions": chunks.weight_versions(self, delta.choice) if delta.final else None,
        }

    def chunk(self, delta: Delta) -> Json:
        return super().chunk(delta) | chunks.chunk_extras(self, delta)

    def usage_chunk(self) -> Json:
        return super().usage_chunk() | {"system_fingerprint": chunks.FINGERPRINT}

    def body_entry(self, choice: Outcome) -> Json:
        return super().body_entry(choice) | {
            "token_ids": self.token_ids.of_choice(choice),
            "prompt_logprobs": chunks.prompt_logprobs(self, choice, self.request.prompt_logprobs),
            "prompt_token_ids": self.token_ids.of_prompt(choice),
            "routed_experts": None,
            "weight_versions": chunks.weight_versions(self, choice),
        }

    def body(self) -> Json:
        return chunks.body_start(self) | chunks.TRANSFER_KEYS
