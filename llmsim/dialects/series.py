"""How a dialect describes its metrics: each series is a name and a function of a finished request."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from llmsim.protocols.building import DEFAULT_MODEL
from llmsim.scenario.schema import Scenario

Labels = tuple[tuple[str, str | None], ...]  # None: this series lacks one that the rest of the page has.
_BLOCK = 16
_CACHED_SEQUENCES = 256  # The pretended KV cache holds this many full contexts, unless `max_running` is set.


class Deployment(NamedTuple):
    """What a page shows of the scenario."""

    model: str  # The served name, never the client's, which would let a client grow the page.
    context: int
    caches_prefixes: bool
    block: int
    capacity: int  # Tokens in the KV cache. A prefix cache lives in the same blocks as the running requests.

    @classmethod
    def of(cls, scenario: Scenario) -> "Deployment":
        cache, contexts = scenario.prefix_cache, scenario.max_running or _CACHED_SEQUENCES
        return cls(
            model=(scenario.models or [DEFAULT_MODEL])[0],
            context=scenario.context,
            caches_prefixes=cache is not None,
            block=cache.block if cache else _BLOCK,
            capacity=cache.block * cache.blocks if cache else scenario.context * contexts,
        )

    @property
    def blocks(self) -> int:
        return -(-self.capacity // self.block)


class Served(NamedTuple):
    """A generation request that has ended. Times are seconds since it arrived.

    Like requests are added up together, and few are alike in both their prompts and their times. So only a
    series with `_seconds` in its name may read the times, and it may not read the prompt's figures.
    """

    protocol: str
    stream: bool
    status: int
    refused: str | None  # The cause, if it never reached the engine.
    prompt: int
    admitted: bool  # It left the queue, so its prompt was looked up in the cache.
    cached: int
    tokens: tuple[int, ...]  # For each choice, as are the reasons.
    reasons: tuple[str, ...]
    limit: int
    queued: float
    first_token: float
    total: float
    stopped_by: str | None  # pause, abort, client_left or error.

    @property
    def uncached(self) -> int:
        return self.prompt - self.cached if self.prompt > self.cached else 0

    @property
    def gaps(self) -> int:
        return max(0, max(self.tokens, default=0) - 1)

    @property
    def decoding(self) -> float:
        return self.total - self.first_token

    @property
    def per_token(self) -> float:
        return self.decoding / max(1, self.gaps)


TIMES = ("queued", "first_token", "total")
PROMPT_FIGURES = ("prompt", "cached", "limit")


class Load(NamedTuple):
    """The engine as a scrape finds it."""

    running: int = 0
    waiting: int = 0
    late: int = 0  # Those of the waiting that came during a pause or an update.
    held: int = 0  # Tokens of the KV cache that running requests take up.
    hit_rate: float = 0  # The cached part of the prompt that was admitted last.
    sleep_level: int | None = None
    abort_calls: int = 0
    adapters: int = 0  # How many LoRA adapters are loaded or still in use.
    running_adapters: Sequence[str] = ()
    waiting_adapters: Sequence[str] = ()
    time: float = 0  # Since the epoch.
    totals: Mapping[str, float] = {}  # The counters, by name.


class Counter(NamedTuple):
    name: str
    help: str
    amount: Callable[[Served], float] | None = None  # None: no request adds to it.
    labels: Callable[[Served], Labels] | None = None
    preset: Sequence[Labels] = ((),)  # All its sets of labels. Empty: they appear as they occur.
    of: Literal["generated", "all"] = "generated"
    read: Callable[[Load], float] | None = None  # For a count that the engine keeps itself.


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
    labels: Labels | Callable[[Load], Labels] = ()
    is_shown: Callable[[Load], bool] | None = None  # None: always.


class Page(NamedTuple):
    series: Sequence[Counter | Histogram | Gauge]
    labels: Mapping[str, str]  # On every series.


def bounds(text: str) -> list[float]:
    return [*map(float, text.split())]


def has_adapters(load: Load) -> bool:
    return load.adapters > 0


def first_token(served: Served) -> list[tuple[float, int]]:
    return [(served.first_token, 1)] if any(served.tokens) else []


def between_tokens(served: Served) -> list[tuple[float, int]]:
    return [(served.per_token, served.gaps)]
