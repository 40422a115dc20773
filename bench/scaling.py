"""Whether cost grows linearly: the server's time and peak memory at one size, and at ten times that."""

from collections.abc import Iterator
from time import monotonic
from typing import Any

from bench import servers
from bench.servers import megabytes
from tests.support.client import asking, fetch


def _loading(text: str) -> tuple[str, bytes, str]:
    return "/_llmsim/scenario", text.encode(), "PUT"


CASES = {
    "a prompt of 0.5 MB": lambda times: asking(stream=False, prompt="word " * 100_000 * times),
    "2,000 messages": lambda times: asking(messages=[{"role": "user", "content": "Hi"}] * 2000 * times),
    "50,000 tokens": lambda times: asking(max_tokens=50_000 * times, ignore_eos=True),
    "50,000 tokens and a stop string": lambda times: asking(
        max_tokens=50_000 * times, ignore_eos=True, stop="zq"
    ),
    "2,000 tokens with logprobs": lambda times: asking(
        max_tokens=2000 * times, ignore_eos=True, logprobs=True
    ),
    "12 choices of 1,000 tokens": lambda times: asking(n=12 * times, max_tokens=1000, ignore_eos=True),
    "loading 1,000 rules": lambda times: _loading(
        "rules:\n" + "- {when: {contains: a}, text: b}\n" * 1000 * times
    ),
    "loading 0.5 MB of text": lambda times: _loading("text: " + "word " * 100_000 * times),
}


def cost(request: tuple[Any, ...]) -> tuple[float, float]:
    with servers.llmsim({"context": 10**8}) as server:
        fetch(server.url, *asking())
        fetch(server.url, *_loading("context: 100000000\nrules: {text: a, when: {contains: ''}}"))
        before, began = megabytes(server, "VmHWM"), monotonic()
        assert fetch(server.url, *request).status == 200
        return monotonic() - began, megabytes(server, "VmHWM") - before


def measure() -> Iterator[tuple[str, str]]:
    for label, request in CASES.items():
        (seconds, memory), (more_seconds, more_memory) = cost(request(1)), cost(request(10))
        yield (
            label,
            f"{seconds * 1000:.0f} -> {more_seconds * 1000:.0f} ms, {memory:.0f} -> {more_memory:.0f} MB",
        )
