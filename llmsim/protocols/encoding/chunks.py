"""What chat, completions and generate share: unnamed frames with a finish reason per choice, then [DONE]."""

from typing import Any, ClassVar

from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Counts, Encoder, ReplyPlan
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.parsing import Body, Int, SamplingFields, strings
from llmsim.wire.http import CREATED, Refusal

DONE = b"[DONE]"


class StreamOptions(Body):
    include_usage: bool | None = None
    continuous_usage_stats: bool | None = None


class ChunkFields(SamplingFields):
    max_tokens: Int | None = None
    stop: str | list[str] | None = None
    stop_token_ids: list[Int] | None = None
    include_stop_str_in_output: bool | None = None
    n: Int | None = None
    echo: bool | None = None
    stream_options: StreamOptions | None = None

    def request(self, protocol: str, body: Json, prompts: list[Prompt]) -> ParsedRequest:
        request = super().request(protocol, body, prompts)
        request.max_tokens = self.max_tokens
        request.stop = strings(self.stop)
        request.stop_ids = self.stop_token_ids or ()
        request.keeps_stop = bool(self.include_stop_str_in_output)
        request.n = 1 if self.n is None else self.n
        request.echo = bool(self.echo)
        if self.stream_options is not None and self.stream_options.include_usage:
            request.include_usage = True
            request.continuous_usage = bool(self.stream_options.continuous_usage_stats)
        return request


class Chunks(Encoder):
    on_last_token: ClassVar[tuple[str, ...]] = (
        "limit",
    )  # Causes of an ending that go on the last token's frame.
    usage_frame: ClassVar[str] = "own"  # The default of `frames.usage`.
    continuous_usage: ClassVar[bool] = True  # The server honours `continuous_usage_stats`.

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.usage_on: str | None = None  # own, finish, or every (which has a frame of its own too).
        if self.request.include_usage and self.has_usage:
            continuous = self.request.continuous_usage and self.continuous_usage
            self.usage_on = self.style.usage or ("every" if continuous else self.usage_frame)

    def chunk(self, delta: Delta) -> Json:
        """A frame with tokens, or with the finish reason (`delta.final`), or both."""
        raise NotImplementedError

    def usage_chunk(self) -> Json:
        raise NotImplementedError

    def usage(self, counts: Counts) -> Json:
        raise NotImplementedError

    def usage_in(self, delta: Delta) -> Json:
        """The `usage` key of a frame that has a choice, if it gets one."""
        if self.usage_on == "every":
            return {
                "usage": delta.each(
                    lambda one: self.running_usage(self.counts_at(one.choice, one.last, one.final))
                )
            }
        if self.usage_on == "finish" and delta.final:
            return {"usage": self.usage(self.counts())}
        return {}

    def running_usage(self, counts: Counts) -> Json:
        return self.usage(counts)

    def finishes_on_last_token(self, choice: Outcome) -> bool:
        if choice.cause == "abort":
            return self.plan.abort_is_known
        if self.style.finish is not None:
            return self.style.finish == "last_token"
        return choice.cause in self.on_last_token

    def kinds(self, delta: Delta) -> tuple[str, ...]:
        kinds: tuple[str, ...] = () if delta.part is None else (delta.part.kind,)
        if delta.final:
            kinds += ("finish", "usage") if self.usage_on == "finish" else ("finish",)
        return kinds

    def write(self, lane: Lane, delta: Delta) -> None:
        lane.add(self.chunk(delta), *self.kinds(delta), carrying=delta)

    def finish(self, lane: Lane, delta: Delta) -> None:
        if self.cumulative:
            delta.text = lane.text_so_far.get("text", "")
        self.write(lane, delta)

    def end(self, lane: Lane) -> None:
        if self.usage_on in ("own", "every"):
            lane.add(self.usage_chunk(), "usage")
        lane.add(DONE, "done")

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.plan.error_body(failure), "error")
        lane.add(DONE, "done")


class OpenAiStyle(Chunks):
    """The envelope and usage of chat and completions, in vLLM's shapes."""

    chunk_object: ClassVar[str]
    fingerprint: ClassVar[str | None] = "vllm-0.35.0-7a170486"

    def envelope(self, object: str, choices: list[Json]) -> Json:
        return {
            "id": self.id,
            "object": object,
            "created": CREATED,
            "model": self.plan.model,
            "choices": choices,
        }

    def entry(self, delta: Delta) -> Json:
        """A frame's one entry of `choices`."""
        raise NotImplementedError

    def chunk(self, delta: Delta) -> Json:
        chunk = self.envelope(self.chunk_object, [self.entry(delta)]) | self.usage_in(delta)
        if delta.final and self.usage_on in (None, "finish"):
            chunk["system_fingerprint"] = self.fingerprint
        chunk["kv_transfer_params"] = None
        return chunk

    def usage_chunk(self) -> Json:
        usage = self.usage(self.counts())
        return self.envelope(self.chunk_object, []) | {"usage": usage, "system_fingerprint": self.fingerprint}

    def usage(self, counts: Counts) -> Json:
        usage: Json = {
            "prompt_tokens": counts.prompt,
            "total_tokens": counts.total,
            "completion_tokens": counts.completion,
        }
        if counts.cached is not None:
            usage["prompt_tokens_details"] = {
                "cached_tokens": counts.cached,
                "created_cache_tokens": 0,
                "multimodal_tokens": None,
            }
        if self.counts_reasoning(counts):
            usage["completion_tokens_details"] = {"reasoning_tokens": counts.reasoning}
        return usage

    def counts_reasoning(self, counts: Counts) -> bool:
        return counts.reasoning > 0

    def running_usage(self, counts: Counts) -> Json:
        usage = self.usage(counts)
        usage.setdefault("completion_tokens_details", None)
        return usage

    def body_usage(self) -> Json:
        return {"usage": self.running_usage(self.counts())} if self.has_usage else {}

    def token_ids(self, tokens: Any) -> list[int]:
        return [self.plan.tokenizer.id(token) for token in tokens]

    @property
    def returns_ids(self) -> bool:
        return self.request.body.get("return_token_ids") is True

    def ids_in(self, delta: Delta) -> Any:
        return delta.each(lambda one: self.token_ids(one.tokens)) if self.returns_ids else None

    def ids_of(self, choice: Outcome) -> list[int] | None:
        return self.token_ids(choice.sampled()) if self.returns_ids else None
