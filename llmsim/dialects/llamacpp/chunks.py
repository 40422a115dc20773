"""What llama.cpp's chat and completions share. Usage is that of one choice, and comes with `timings`."""

from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.payloads import with_last
from llmsim.wire.http import CREATED


def envelope(encoder: Encoder, object: str, choices: list[Json]) -> Json:
    head = {"choices": choices, "created": CREATED, "id": encoder.id, "model": encoder.plan.model}
    return head | {"system_fingerprint": "b1-3c585b3", "object": object}


def usage(counts: Counts) -> Json:
    return {
        "completion_tokens": counts.completion,
        "prompt_tokens": counts.prompt,
        "total_tokens": counts.total,
        "prompt_tokens_details": {"cached_tokens": counts.cached or 0},
    }


def usage_of(encoder: Encoder, choice: Outcome) -> Json:
    return {"usage": usage(encoder.counts_at(choice, choice.tokens, final=True))} if encoder.has_usage else {}


def timings(encoder: Encoder, choice: Outcome) -> Json:
    """From the scenario's `timing`, not from the clock, so that the bytes are the same on every run."""
    counts, timing = encoder.counts_at(choice, choice.tokens, final=True), encoder.plan.reply.timing
    timings: Json = {"cache_n": counts.cached or 0}
    prefill = timing.ttft + timing.prefill * counts.prompt
    phases = (
        ("prompt", counts.prompt, prefill),
        ("predicted", counts.completion, timing.itl * counts.completion),
    )
    for name, count, seconds in phases:
        ms = round(max(seconds * 1000, 0.001), 3)
        timings |= {f"{name}_n": count, f"{name}_ms": ms, f"{name}_per_token_ms": ms / max(1, count)}
        timings[f"{name}_per_second"] = 1000 * count / ms
    return {"timings": timings}


def summed_up(encoder: Encoder, payload: Json, choice: Outcome) -> Json:
    """A unary reply or a last frame, with a choice's usage and timings added."""
    return with_last(payload | usage_of(encoder, choice), "id") | timings(encoder, choice)
