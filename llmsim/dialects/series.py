"""How a dialect describes its metrics: each series is a name and a function of a finished request."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

Labels = tuple[tuple[str, str], ...]
ABSENT = "\0"  # As the value of a label: this series lacks one that the rest of the page has.


class Served(NamedTuple):
    """A generation request that has ended. Times are seconds since it arrived.

    It is a tuple so that like requests are quick to find and add up together. Give its values by name.
    """

    protocol: str
    stream: bool
    status: int
    refused: str | None  # The cause, if it never reached the engine.
    prompt: int
    tokens: tuple[int, ...]  # For each choice, as are the reasons.
    reasons: tuple[str, ...]
    limit: int
    queued: float
    first_token: float
    total: float
    stopped_by: str | None  # pause, abort, client_left or error.

    @property
    def gaps(self) -> int:
        return max(0, max(self.tokens, default=0) - 1)

    @property
    def decoding(self) -> float:
        return self.total - self.first_token

    @property
    def per_token(self) -> float:
        return self.decoding / max(1, self.gaps)


class Load(NamedTuple):
    running: int
    waiting: int
    cache_usage: float
    totals: Mapping[str, float]  # The counters, by name.


class Counter(NamedTuple):
    name: str
    help: str
    amount: Callable[[Served], float]
    labels: Callable[[Served], Labels] | None = None
    preset: Sequence[Labels] = ((),)  # All its sets of labels. Empty: they appear as they occur.
    of: Literal["generated", "all"] = "generated"


class Histogram(NamedTuple):
    name: str
    help: str
    buckets: Sequence[float]
    samples: Callable[[Served], list[tuple[float, int]]]  # Values, and how often each occurred.
    labels: Callable[[Served], Labels] | None = None
    preset: Sequence[Labels] = ((),)


class Gauge(NamedTuple):
    name: str
    help: str
    value: Callable[[Load], float]
    labels: Labels = ()


class Page(NamedTuple):
    series: Sequence[Counter | Histogram | Gauge]
    labels: Mapping[str, str]  # On every series.


def bounds(text: str) -> list[float]:
    return [*map(float, text.split())]


def first_token(served: Served) -> list[tuple[float, int]]:
    return [(served.first_token, 1)] if any(served.tokens) else []


def between_tokens(served: Served) -> list[tuple[float, int]]:
    return [(served.per_token, served.gaps)]
