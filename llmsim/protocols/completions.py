"""POST /v1/completions. The default shapes are vLLM's."""

from itertools import accumulate
from typing import Any

from llmsim.generation.logprobs import Score
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkFields, OpenAiStyle
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import ReplyPlan, some
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.parsing import Int, prompts_of, validated
from llmsim.tokens.pieces import join


class CompletionsBody(ChunkFields):
    prompt: Any
    logprobs: Int | None = None


def parse(body: Json) -> ParsedRequest:
    fields = validated(CompletionsBody, body)
    request = fields.request("completions", body, prompts_of(fields.prompt, "prompt"))
    request.logprobs = fields.logprobs
    return request


def example(prompt: str, max_tokens: int | None) -> Json:
    return {"model": "sim-model", "prompt": prompt, **some(max_tokens=max_tokens)}


class Completions(OpenAiStyle):
    chunk_object = "text_completion"
    sampling = SamplerProfile(default_max_tokens=16)
    raw_text = True

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self._openers: dict[int, Delta] = {}
        self._offsets: dict[int, list[int]] = {}

    def make_id(self) -> str:
        return f"cmpl-{self.plan.ids.hex('id', 16)}"

    @property
    def echoes(self) -> bool:
        return self.request.echo

    def first_alone(self) -> bool:
        return self.echoes or self.returns_ids

    def opens(self, delta: Delta) -> bool:
        """Whether this is its choice's first frame, which has the prompt if that is echoed."""
        return self._openers.get(delta.choice.index) is delta

    def write(self, lane: Lane, delta: Delta) -> None:
        if not lane.frames and self.first_alone():
            self._openers[lane.choice.index] = delta
            if self.echoes:
                delta.text = join([lane.choice.prompt.text, delta.text])
        super().write(lane, delta)

    def entry(self, delta: Delta) -> Json:
        choice = delta.choice
        return {
            "index": choice.index,
            "text": delta.text,
            "logprobs": self.logprobs_in(delta),
            "finish_reason": self.reason(choice) if delta.final else None,
            "stop_reason": choice.stop if delta.final else None,
            "prompt_token_ids": self.prompt_ids(choice) if self.opens(delta) else None,
            "token_ids": self.ids_in(delta),
            "weight_versions": None,
        }

    def logprobs_in(self, delta: Delta) -> Any:
        if self.request.logprobs is None:
            return None
        return delta.each(lambda one: self.logprobs(one.choice, one.tokens, one.first, self.opens(one)))

    def logprobs_of(self, choice: Outcome) -> Json | None:
        return None if self.request.logprobs is None else self.logprobs(choice, choice.sampled(), 0, True)

    def prompt_scores(self, choice: Outcome) -> list[Score]:
        prompt, tokenizer = choice.prompt, self.plan.tokenizer
        tokens = tokenizer.split(prompt.text) if prompt.ids is None else [*map(tokenizer.piece, prompt.ids)]
        return self.scores(tokens, -len(tokens))

    def logprobs(self, choice: Outcome, tokens: Any, position: int, opens: bool) -> Json:
        echoed = self.prompt_scores(choice) if opens and self.echoes else []
        scores = echoed + self.scores(tokens, position)
        names = [score.chosen.token for score in scores]
        chosen: list[float | None] = [score.chosen.logprob for score in scores]
        top: list[Json | None] = [
            {c.token: c.logprob for c in score.top or [score.chosen]} for score in scores
        ]
        if echoed:  # Nothing predicts the prompt's first token.
            chosen[0] = top[0] = None
        offsets = [*accumulate(map(len, names), initial=0 if opens else self._offset(choice, position))]
        return {"text_offset": offsets[:-1], "token_logprobs": chosen, "tokens": names, "top_logprobs": top}

    def _offset(self, choice: Outcome, position: int) -> int:
        if choice.index not in self._offsets:
            echoed = len(choice.prompt.text) if self.echoes else 0
            self._offsets[choice.index] = [*accumulate(map(len, choice.sampled()), initial=echoed)]
        return self._offsets[choice.index][position]

    def whole_text(self, choice: Outcome) -> Any:
        return join([choice.prompt.text if self.echoes else "", self.text(choice) or ""])

    def body_entry(self, choice: Outcome) -> Json:
        return {
            "index": choice.index,
            "text": self.whole_text(choice),
            "logprobs": self.logprobs_of(choice),
            "finish_reason": self.reason(choice),
            "stop_reason": choice.stop,
            "token_ids": self.ids_of(choice),
            "prompt_logprobs": None,
            "prompt_token_ids": self.prompt_ids(choice) if self.returns_ids else None,
            "routed_experts": None,
            "weight_versions": None,
        }

    def body(self) -> Json:
        return {
            **self.envelope("text_completion", [self.body_entry(choice) for choice in self.choices]),
            "service_tier": None,
            "system_fingerprint": self.fingerprint,
            **self.body_usage(),
            "kv_transfer_params": None,
            "ec_transfer_params": None,
            "metrics": None,
        }
