"""Inputs that once blocked the server."""

from bench.costly.inputs import Input, Post, compact, word
from llmsim.jsonio import Json


def _chat(**keys: object) -> Post:
    return Post("/v1/chat/completions", compact({"messages": [{"role": "user", "content": "Hello"}], **keys}))


def _known(name: str, scenario: Json, request: Post, *, waits: bool = False) -> tuple[str, Input]:
    return name, Input(name, compact(scenario), request, waits=waits)


_LOGPROBS = _chat(n=8, logprobs=True, top_logprobs=20)
_INSERTS = [{"insert": {"a": n}, "after": f"token {n}"} for n in range(1, 1001)]
_RULES = [{"when": {"contains": word(n)}, "text": "a"} for n in range(10_000)]
_EMBEDDED = {"model": "sim-model", "input": [*map(word, range(2048))], "dimensions": 1536}

KNOWN = dict(
    [
        _known("unary-logprobs", {"tokens": 2560}, _LOGPROBS),
        _known("unary-logprobs-loop", {"tokens": 2560, "loop": True}, _LOGPROBS),
        _known(
            "generate-cut-from-the-end",
            {"tokens": 8000, "faults": {"cut": "close", "after": "byte -5"}},
            Post("/generate", b'{"text":"Hello","stream":true,"sampling_params":{"max_new_tokens":8000}}'),
        ),
        _known(
            "unary-day-of-pings",
            {"faults": {"stall": "24h", "keepalive": "10ms", "in": "text"}},
            _chat(),
            waits=True,
        ),
        _known("thousand-inserts", {"tokens": 1000, "faults": _INSERTS}, _chat(stream=True)),
        _known(
            "journal-of-a-huge-loop",
            {"text": ["a" * 30_000], "loop": True, "faults": {"cut": "close", "after": "token 2"}},
            _chat(stream=True),
        ),
        _known("ten-thousand-rules", {"text": "a", "rules": _RULES}, _chat()),
        _known("embedding-batch", {}, Post("/v1/embeddings", compact(_EMBEDDED))),
    ]
)
