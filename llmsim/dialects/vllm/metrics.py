"""vLLM's /metrics."""

from collections.abc import Callable

from llmsim.dialects.series import (
    ABSENT,
    Counter,
    Gauge,
    Histogram,
    Page,
    Served,
    between_tokens,
    bounds,
    first_token,
)

_FIRST = bounds(".001 .005 .01 .02 .04 .06 .08 .1 .25 .5 .75 1 2.5 5 7.5 10 20 40 80 160 640 2560")
_PER_TOKEN = bounds(".01 .025 .05 .075 .1 .15 .2 .3 .4 .5 .75 1 2.5 5 7.5 10 20 40 80")
_REQUEST = bounds(".3 .5 .8 1 1.5 2 2.5 5 10 15 20 30 40 50 60 120 240 480 960 1920 7680")
_ITERATION = [1, *(2**power for power in range(3, 15))]
_CAUSES = {
    "stop": ("eos", "stop_string", "stop_id"),
    "length": ("limit",),
    "abort": ("abort",),
    "error": (),
    "repetition": (),
}


def _finished(served: Served) -> int:
    """The choices that vLLM counts: a pause's aborts, but not /abort_requests or a client that left."""
    return len(served.tokens) if served.stopped_by in (None, "pause") else 0


def _successes(reason: str) -> Counter:
    causes, labels = _CAUSES[reason], (("finished_reason", reason),)

    def amount(served: Served) -> int:
        if served.stopped_by == "error":
            return len(served.tokens) * (reason == "error")
        return _finished(served) and sum(map(served.reasons.count, causes))

    return Counter(
        "vllm:request_success_total", "Requests that finished.", amount, lambda _: labels, [labels]
    )


def _rejections(reason: str) -> Counter:
    labels = (("engine", ABSENT), ("reason", reason))

    def amount(served: Served) -> int:
        return served.refused == "overloaded" and reason == "max_num_queued_reqs"

    help = "Requests refused because the queue was full."
    return Counter("vllm:admission_rejections_total", help, amount, lambda _: labels, [labels], "all")


def _each(name: str, help: str, buckets: list[float], value: Callable[[Served], float]) -> Histogram:
    return Histogram(f"vllm:{name}", help, buckets, lambda served: [(value(served), _finished(served))])


def _iterations(served: Served) -> list[tuple[float, int]]:
    return [(served.prompt + len(served.tokens), 1), (len(served.tokens), served.gaps)]


def page(model: str, context: int) -> Page:
    sizes: list[float] = [
        size for power in range(10) for step in (1, 2, 5) if (size := step * 10**power) <= context
    ]
    waiting = "vllm:num_requests_waiting_by_reason"
    series: list[Counter | Histogram | Gauge] = [
        Gauge("vllm:num_requests_running", "Requests that are generating.", lambda load: load.running),
        Gauge("vllm:num_requests_waiting", "Requests in the queue.", lambda load: load.waiting),
        Gauge(waiting, "The same, by reason.", lambda load: load.waiting, (("reason", "capacity"),)),
        Gauge(waiting, "The same, by reason.", lambda _: 0, (("reason", "deferred"),)),
        Gauge("vllm:kv_cache_usage_perc", "The part of the cache in use.", lambda load: load.cache_usage),
        Counter("vllm:prompt_tokens_total", "Prompt tokens read.", lambda s: s.prompt * any(s.tokens)),
        Counter("vllm:generation_tokens_total", "Tokens generated.", lambda s: sum(s.tokens)),
        Counter("vllm:prompt_tokens_cached_total", "Prompt tokens found in the cache.", lambda _: 0),
        Counter("vllm:prefix_cache_queries_total", "Prompt tokens looked up.", lambda s: s.prompt),
        Counter("vllm:prefix_cache_hits_total", "Prompt tokens found by a lookup.", lambda _: 0),
        Counter("vllm:num_preemptions_total", "Requests put back in the queue.", lambda _: 0),
        *map(_successes, _CAUSES),
        *map(_rejections, ("max_num_queued_reqs", "max_num_queued_tokens")),
        Histogram("vllm:time_to_first_token_seconds", "Time to the first token.", _FIRST, first_token),
        Histogram("vllm:inter_token_latency_seconds", "Time between tokens.", _PER_TOKEN, between_tokens),
        Histogram("vllm:iteration_tokens_total", "Tokens in a step of the engine.", _ITERATION, _iterations),
        _each(
            "request_time_per_output_token_seconds", "Mean time a token.", _PER_TOKEN, lambda s: s.per_token
        ),
        _each("e2e_request_latency_seconds", "Time from arrival to the end.", _REQUEST, lambda s: s.total),
        _each("request_queue_time_seconds", "Time in the queue.", _REQUEST, lambda s: s.queued),
        _each("request_inference_time_seconds", "Time running.", _REQUEST, lambda s: s.total - s.queued),
        _each(
            "request_prefill_time_seconds", "Time in prefill.", _REQUEST, lambda s: s.first_token - s.queued
        ),
        _each("request_decode_time_seconds", "Time decoding.", _REQUEST, lambda s: s.decoding),
        _each("request_prompt_tokens", "Length of the prompt.", sizes, lambda s: s.prompt),
        Histogram(
            "vllm:request_generation_tokens",
            "Length of the output.",
            sizes,
            lambda s: [(tokens, 1) for tokens in s.tokens[: _finished(s)]],
        ),
        _each("request_max_num_generation_tokens", "The longest choice.", sizes, lambda s: max(s.tokens)),
        _each("request_params_max_tokens", "The budget.", sizes, lambda s: s.limit),
        _each("request_params_n", "Choices asked for.", bounds("1 2 5 10 20"), lambda s: len(s.tokens)),
    ]
    return Page(series, {"engine": "0", "model_name": model})
