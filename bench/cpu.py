"""The server's CPU for each 256-token reply, under wrk."""

from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median
from typing import Any

from bench import servers
from bench.servers import TOKENS, Server, cpu_seconds, wrk
from llmsim.jsonio import Json
from tests.support.answers import said
from tests.support.client import asking, fetch

PLAIN = {"tokens": TOKENS}
RULES = [{"when": {"contains": f"topic {number}"}, "text": "no"} for number in range(100)]
FAULTS = [
    {"repeat": "text 9"},
    {"set": {"/x": 1}, "at": "finish"},
    {"insert": ": hi\n\n", "after": "token 99"},
]
ROUNDS = 7


def microseconds(server: Server, request: tuple[Any, ...], seconds: int = 2) -> float:
    before = cpu_seconds(server)
    replies = wrk(server, *request, seconds)
    return (cpu_seconds(server) - before) / replies * 1e6


def measure() -> Iterator[tuple[str, str]]:
    with ExitStack() as stack:
        starts = {"llmsim": servers.llmsim(PLAIN), "aimock": servers.aimock(), "bare aiohttp": servers.bare()}
        running = {name: stack.enter_context(start) for name, start in starts.items()}
        for mode, stream in (("stream", True), ("unary", False)):
            request = asking(stream=stream)
            for server in running.values():
                got = fetch(server.url, *request)
                assert len(said(got).text.split()) == TOKENS
                assert not stream or len(got.data) > TOKENS
                wrk(server, *request, 3)
            rounds = [
                {name: microseconds(server, request) for name, server in running.items()}
                for _ in range(ROUNDS)
            ]
            costs = {name: median(one[name] for one in rounds) for name in running}
            for name, cost in costs.items():
                yield f"chat {mode}, {name}", f"{cost:.0f} us, {cost / costs['aimock']:.2f} of aimock"
    for protocol in ("completions", "messages", "responses", "generate"):
        yield protocol, _both_modes(PLAIN, protocol)
    for dialect in ("vllm", "sglang", "dynamo", "llamacpp", "openai"):
        yield f"chat as {dialect}", _both_modes(PLAIN | {"dialect": dialect}, "chat")
    yield (
        "chat behind 100 rules, with 3 faults",
        _both_modes(PLAIN | {"rules": RULES, "faults": FAULTS}, "chat"),
    )


def _both_modes(scenario: Json, protocol: str) -> str:
    costs = []
    with servers.llmsim(scenario) as server:
        for stream in (True, False):
            request = asking(protocol, stream, max_tokens=TOKENS)
            wrk(server, *request, 1)
            costs.append(microseconds(server, request, 2))
    return "{:.0f} us streamed, {:.0f} us unary".format(*costs)
