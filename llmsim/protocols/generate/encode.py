"""Replies on SGLang's native route. Each frame of a stream repeats the text and ids so far."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from llmsim.generation.logprobs import Candidate, Score
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import ChunkEncoder, ChunkProfile
from llmsim.protocols.encoding.deltas import Delta, Deltas
from llmsim.protocols.encoding.payloads import of_each_choice, version_spans, without_first
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.encoding.profile import Id, Profile
from llmsim.protocols.parsing import flag
from llmsim.wire.http import CREATED
from llmsim.wire.long_values import listed, mapped
from llmsim.wire.slots import Growing

# About how many bytes each takes.
_ID_BYTES, _LOGPROB_BYTES = 4, 24


def rid_of(request: ParsedRequest) -> str | None:
    rid = request.body.get("rid")
    return rid if isinstance(rid, str) else None


def _prompt_start(request: ParsedRequest) -> int:
    """The first of the prompt's tokens that has logprobs."""
    start = request.body.get("logprob_start_len")
    return start if isinstance(start, int) and start >= 0 else -1


class GenerateEncoder(ChunkEncoder):
    profile = Profile(
        reply_id=Id(hex=32),
        chosen_id=rid_of,
        sampling=SamplerProfile(stops_in=("text", "reasoning")),
        reasons={"tool_calls": "stop"},
    )
    chunk_profile = ChunkProfile(on_last_token=("limit", "stop_string", "stop_id"), usage_per_choice=True)
    raw_text = cumulative_frames = True

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.usage_on = "finish" if self.has_usage else None
        prompts = self.request.body.get("text") or self.request.body.get("input_ids")
        self.batched = len(self.choices) > 1 or (isinstance(prompts, list) and type(prompts[0]) is not int)
        self._sampled: dict[int, tuple[Iterator[str], list[str]]] = {}
        self._ids: dict[int, Iterable[int]] = {}
        self._growing: dict[tuple[int, str], Growing] = {}  # By choice and key.

    def first_alone(self) -> bool:
        return True

    def prompt_logprobs_in(self, choice: Outcome) -> int:
        request = self.request.of_choice(choice.index)
        return self.count_prompt_scores(choice, request.logprobs, _prompt_start(request))

    def choice_id(self, choice: Outcome) -> str:
        rid = self.request.body.get("rid")
        if isinstance(rid, list) and len(rid) == len(self.choices):
            return str(rid[choice.index])
        return f"{self.id}_{choice.index}" if self.batched else self.id

    def tokens(self, delta: Delta) -> Iterable[str]:
        """The tokens that one frame lists: its own, or all so far."""
        choice = delta.choice
        if self.cumulative or not delta.first:
            return listed(lambda: islice(choice.sampled(), delta.last), delta.last)
        source, seen = self._sampled.setdefault(choice.index, (choice.sampled(), []))
        seen += islice(source, max(0, delta.last - len(seen)))
        return listed(lambda: seen[delta.first : delta.last], delta.last - delta.first)

    def _so_far(self, delta: Deltas, key: str, items: Iterable[Any], item_bytes: int) -> Any:
        """A cumulative stream lists each item many times, and works it out once."""
        growing = Growing(items, flat=key == "output_ids")
        return delta.so_far(self._growing.setdefault((delta.choice.index, key), growing), item_bytes)

    def token_ids(self, delta: Delta) -> Any:
        id_of, choice = self.plan.tokenizer.id, delta.choice
        if not self.cumulative:
            return delta.each(lambda one: mapped(id_of, self.tokens(one)))
        if choice.index not in self._ids:
            self._ids[choice.index] = listed(lambda: map(id_of, choice.sampled()), choice.tokens)
        ids = self._ids[choice.index]
        if isinstance(delta, Deltas):
            return self._so_far(delta, "output_ids", ids, _ID_BYTES)
        return listed(lambda: islice(ids, delta.last), delta.last)

    def chunk(self, delta: Delta) -> Json:
        chunk = {"text": delta.text, "output_ids": self.token_ids(delta), "meta_info": self.meta_info(delta)}
        return chunk | {"index": delta.choice.index} if self.batched and self.request.stream else chunk

    def finish_reason(self, choice: Outcome) -> Json | None:
        reason = self.reason(choice)
        if reason == "stop" and choice.reason == "tool_calls" and choice.cause == "limit":
            reason = "length"  # This route knows nothing of calls.
        if reason == "stop":
            return {
                "type": "stop",
                "matched": self.plan.tokenizer.eos.id if choice.stop is None else choice.stop,
            }
        if reason == "length":
            return {"type": "length", "length": choice.tokens}
        if reason == "abort":
            return {"type": "abort", "message": "Aborted", "status_code": None, "err_type": None}
        return None if reason is None else {"type": reason}

    def meta_info(self, delta: Delta) -> Json:
        choice, final, now = delta.choice, delta.final, float(CREATED)
        counts = self.counts_at(choice, delta.last, final)
        cached = counts.cached or 0
        version: Any = choice.versions.at(0)
        if len(choice.versions.starts) > 1:
            version = delta.of_last(lambda last: choice.versions.at(last - 1))
        reasoning: Any = counts.reasoning
        if not final and delta.part is not None and delta.part.kind == "reasoning":
            reasoning = delta.of_last(partial(self.detokenizer.reasoning_tokens, choice))
        meta: Json = {
            "id": self.choice_id(choice),
            "finish_reason": self.finish_reason(choice) if final else None,
            "prompt_tokens": counts.prompt,
            "weight_version": version,
            "num_retractions": delta.when_sent(lambda: self.plan.pauses.count("retract")),
            "storage_prefetch_wait": 0.0,
            "storage_staging_wait": 0.0,
            "forward_entry_time": now,
            "prefill_finished_time": now,
            "queue_time": 0.0,
            **(self.logprobs(delta) if self.request.of_choice(choice.index).logprobs is not None else {}),
            "reasoning_tokens": reasoning,
            "completion_tokens": counts.completion if final else delta.of_last(),
            "cached_tokens": cached,
            **({"weight_versions": version_spans(choice)} if final else {}),
            "cached_tokens_details": {"device": cached, "host": 0},
            "dp_rank": None,
        }
        if not self.has_usage:
            meta = {key: value for key, value in meta.items() if "_tokens" not in key}
        sent = {"response_sent_to_client_ts": now}
        if not final:
            return meta if delta.first else meta | sent
        meta |= {"e2e_latency": 0.0, "request_received_ts": now, "first_token_latency": 0.0}
        meta["api_server_dispatch_finish_ts"] = now
        finished = {"request_finished_ts": now, "decode_throughput": 0.0}
        return meta | sent | finished if self.request.stream and delta.first else meta | finished | sent

    def logprobs(self, delta: Delta) -> Json:
        choice, request = delta.choice, self.request.of_choice(delta.choice.index)
        named, start = flag(request.body, "return_text_in_logprobs"), _prompt_start(request)

        def entry(candidate: Candidate) -> list[Any]:
            return [candidate.logprob, candidate.id, candidate.token if named else None]

        def chosen(score: Score) -> list[Any]:
            return entry(score.chosen)

        def candidates(score: Score) -> list[Any]:
            return [*map(entry, score.top)]

        def output(key: str, item: Callable[[Score], Any], top: int) -> Any:
            if self.cumulative and isinstance(delta, Deltas):
                items = map(item, self.scorer.of_output(choice, choice.sampled(), 0, top))
                return self._so_far(delta, key, items, _LOGPROB_BYTES * max(1, top))
            return delta.each(lambda one: mapped(item, self._scores_in(one, top)))

        prompt = mapped(chosen, self.prompt_scores(choice, 0, start))
        found: Json = {
            "input_token_logprobs": without_first(prompt, lambda first: [None, *first[1:]]),
            "output_token_logprobs": output("chosen", chosen, 0),
            "output_token_logprobs_length": delta.of_last(),
        }
        if top := request.logprobs:
            found["input_top_logprobs"] = without_first(
                mapped(candidates, self.prompt_scores(choice, top, start))
            )
            found["output_top_logprobs"] = output("candidates", candidates, top)
        return found

    def _scores_in(self, delta: Delta, top: int) -> Iterable[Score]:
        return self.scores(delta.choice, self.tokens(delta), 0 if self.cumulative else delta.first, top)

    def body_entry(self, choice: Outcome) -> Json:
        delta = Delta(choice, None, 0, choice.tokens, self.detokenizer.text(choice) or "")
        delta.final = True
        return self.chunk(delta)

    def body(self) -> Any:
        return (
            of_each_choice(self.body_entry, self.choices)
            if self.batched
            else self.body_entry(self.choices[0])
        )
