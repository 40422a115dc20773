"""The server's CPU for each 256-token reply. Each figure is set against another from the same round."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import NamedTuple

from bench import loads, servers
from bench.loads import Load, over_http1, over_http2
from bench.servers import TOKENS, Server, cpu_seconds
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.schema import DIALECT_NAMES
from tests.support.answers import said
from tests.support.client import fetch

PLAIN = {"tokens": TOKENS}
RULES = [{"when": {"contains": f"topic {number}"}, "text": "no"} for number in range(100)]
FAULTS = [
    {"repeat": "text 9"},
    {"set": {"/x": 1}, "at": "finish"},
    {"insert": ": hi\n\n", "after": "token 99"},
]
WITHOUT_CHAT = ("anthropic", "bedrock", "gemini")


class Side(NamedTuple):
    server: Server
    load: Load
    send: Callable[[Server, Load, int], int] = over_http1

    def microseconds(self, seconds: int) -> float:
        before = cpu_seconds(self.server)
        replies = self.send(self.server, self.load, seconds)
        return (cpu_seconds(self.server) - before) / replies * 1e6


def compare(base: Side, *others: Side, rounds: int = 15, warm_up: int = 8) -> list[str]:
    """For each side: its median cost, and the median of the rounds' ratios to the base."""
    sides = [base, *others]
    for side in sides:  # Node, in the base, takes several seconds to reach its speed.
        side.microseconds(warm_up if side is base else 1)
    costs = list(zip(*[[side.microseconds(1) for side in sides] for _ in range(rounds)], strict=True))
    ratios = [[cost / usual for cost, usual in zip(own, costs[0], strict=True)] for own in costs]
    return [
        f"{median(own):5.0f} us, {median(times):.2f} times ({min(times):.2f} to {max(times):.2f})"
        for own, times in zip(costs, ratios, strict=True)
    ]


def measure() -> Iterator[tuple[str, str]]:
    """Against aimock."""
    chats = {
        "streamed, one message": loads.chat(stream=True),
        "unary, one message": loads.chat(stream=False),
        "unary, 20 messages": loads.chat(stream=False, messages=20),
    }
    with servers.aimock() as aimock, servers.llmsim(PLAIN) as llmsim, servers.bare() as bare:
        running = {"aimock": aimock, "llmsim": llmsim, "bare aiohttp": bare}
        for label, load in chats.items():
            for server in running.values():
                _check_reply(server, load)
            figures = compare(*[Side(server, load) for server in running.values()])
            yield from zip([f"{label}: {name}" for name in running], figures, strict=True)
        streams = chats["streamed, one message"], loads.of_protocol("generate", stream=True)
        yield "a /generate stream, against chat", compare(*[Side(llmsim, load) for load in streams])[1]


def _check_reply(server: Server, load: Load) -> None:
    got = fetch(server.url, load.path, load.bodies[0])
    assert len(said(got).text.split()) == TOKENS
    assert not load.bodies[0]["stream"] or len(got.data) > TOKENS


def measure_variants() -> Iterator[tuple[str, str]]:
    """Against llmsim's own chat over HTTP/1.1."""
    scenarios = {f"chat as {name}": {"dialect": name} for name in DIALECT_NAMES if name not in WITHOUT_CHAT}
    scenarios["chat behind 100 rules, with 3 faults"] = {"rules": RULES, "faults": FAULTS}
    with servers.llmsim(PLAIN) as plain, servers.llmsim(PLAIN, tls=True) as secure:
        for mode, stream in (("streamed", True), ("unary", False)):
            base = Side(plain, chat := loads.chat(stream=stream))
            sides = {name: Side(plain, loads.of_protocol(name, stream=stream)) for name in PROTOCOLS}
            sides["chat over TLS"] = Side(secure, chat)
            sides["chat over HTTP/2"] = Side(plain, chat, over_http2)
            sides["chat over HTTP/2 and TLS"] = Side(secure, chat, over_http2)
            for label, side in sides.items():
                yield f"{mode}: {label}", _briefly(base, side)
            for label, keys in scenarios.items():
                path = "/openai" * (keys.get("dialect") == "azure") + chat.path
                with servers.llmsim(PLAIN | keys) as server:
                    yield f"{mode}: {label}", _briefly(base, Side(server, chat._replace(path=path)))


def _briefly(base: Side, side: Side) -> str:
    return compare(base, side, rounds=3, warm_up=1)[1]
