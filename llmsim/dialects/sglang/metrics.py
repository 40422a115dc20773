"""SGLang's /metrics."""

from llmsim.dialects.series import (
    Counter,
    Gauge,
    Histogram,
    Labels,
    Page,
    Served,
    between_tokens,
    bounds,
    first_token,
)

_FIRST = bounds(".1 .2 .4 .6 .8 1 2 4 6 8 10 20 40 60 80 100 200 400")
_REQUEST = [*_FIRST, 600, 1200, 1800, 2400]
_PER_TOKEN = bounds(".002 .004 .006 .008 .01 .015 .02 .025 .03 .035 .04 .06 .08 .1 .2 .4 .6 .8 1 2 4 6 8")
_RANKS = (("moe_ep_rank", "0"), ("pp_rank", "0"), ("tp_rank", "0"))
_BOTH = [(("is_streaming", "false"),), (("is_streaming", "true"),)]


def _streaming(served: Served) -> Labels:
    return _BOTH[served.stream]


def _aborted(served: Served) -> bool:
    return served.stopped_by in ("pause", "abort", "client_left") or "abort" in served.reasons


def page(model: str, context: int) -> Page:
    split = (_streaming, _BOTH)
    series: list[Counter | Histogram | Gauge] = [
        Counter("sglang:prompt_tokens_total", "Prompt tokens read.", lambda s: s.prompt, *split),
        Counter("sglang:generation_tokens_total", "Tokens generated.", lambda s: sum(s.tokens), *split),
        Counter("sglang:num_requests_total", "Requests that ended.", lambda s: len(s.tokens), *split),
        Counter("sglang:num_aborted_requests_total", "Requests that were aborted.", _aborted),
        Histogram(
            "sglang:time_to_first_token_seconds", "Time to the first token.", _FIRST, first_token, *split
        ),
        Histogram(
            "sglang:e2e_request_latency_seconds", "Time in all.", _REQUEST, lambda s: [(s.total, 1)], *split
        ),
        Histogram("sglang:inter_token_latency_seconds", "Time between tokens.", _PER_TOKEN, between_tokens),
        Gauge("sglang:num_running_reqs", "Requests that are generating.", lambda load: load.running, _RANKS),
        Gauge("sglang:num_queue_reqs", "Requests in the queue.", lambda load: load.waiting, _RANKS),
        Gauge("sglang:token_usage", "The part of the cache in use.", lambda load: load.cache_usage, _RANKS),
    ]
    return Page(series, {"engine_type": "unified", "model_name": model})
