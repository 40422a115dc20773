"""The figures behind /metrics. Requests are noted as they end, and added up in batches."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from math import ceil
from typing import Any

from llmsim.dialects.base import Dialect
from llmsim.dialects.series import ABSENT, Counter, Gauge, Histogram, Labels, Load, Page, Served
from llmsim.journal import Ended
from llmsim.pipeline.responder import Responder
from llmsim.protocols.building import DEFAULT_MODEL
from llmsim.realtime import monotonic
from llmsim.server.engine import Engine
from llmsim.server.job import Job

_BATCH = 32
_STEPS = 10_000  # In a second. Times are rounded up to one, so that like requests can be added up together.
_CACHED_SEQUENCES = 256  # The pretended KV cache holds this many full contexts, unless `max_running` is set.


@lru_cache(64)
def _page(dialect: Dialect, model: str, context: int) -> Page:
    return dialect.metrics_page(model, context)


def _page_of(responder: Responder) -> Page:
    # The label is the served name, never the client's, which would let a client grow the page.
    model = (responder.scenario.models or [DEFAULT_MODEL])[0].encode("utf-8", "replace").decode()
    return _page(responder.dialect, model, responder.scenario.context)


class Metrics:
    def __init__(self) -> None:
        self._noted: dict[Served, int] = {}  # Each with how often it happened.
        self._responder: Responder | None = None  # Under which they were noted.
        self._counts: dict[str, dict[Labels, float]] = defaultdict(dict)
        # By name and number of buckets: each bucket's own count, then the sum.
        self._spreads: dict[tuple[str, int], dict[Labels, list[float]]] = defaultdict(dict)

    def observe(self, job: Job, ended: Ended, responder: Responder) -> None:
        if job.response.request is not None:
            if responder is not self._responder or len(self._noted) >= _BATCH:
                self._add_up()
                self._responder = responder
            served = _served(job, ended)
            self._noted[served] = self._noted.get(served, 0) + 1

    def _add_up(self) -> None:
        if self._responder is None or not self._noted:
            return
        noted, self._noted = [*self._noted.items()], {}
        generated = [pair for pair in noted if pair[0].tokens]
        for series in _page_of(self._responder).series:
            if isinstance(series, Counter):
                counts = self._counts[series.name]
                for served, count in noted if series.of == "all" else generated:
                    if amount := series.amount(served):
                        labels = series.labels(served) if series.labels else ()
                        counts[labels] = counts.get(labels, 0) + amount * count
            elif isinstance(series, Histogram):
                self._spread(series, generated)

    def _spread(self, series: Histogram, generated: list[tuple[Served, int]]) -> None:
        buckets, spreads = series.buckets, self._spreads[series.name, len(series.buckets)]
        for served, count in generated:
            labels = series.labels(served) if series.labels else ()
            spread = spreads.get(labels) or spreads.setdefault(labels, [0] * (len(buckets) + 2))
            for value, times in series.samples(served):
                spread[bisect_left(buckets, value)] += times * count
                spread[-1] += value * times * count

    def page(self, responder: Responder, engine: Engine) -> bytes:
        from prometheus_client import generate_latest

        self._add_up()
        scenario = responder.scenario
        held = sum(job.playback.context_tokens for job in engine.running)
        usage = min(1, held / (scenario.context * (scenario.max_running or _CACHED_SEQUENCES)))
        totals = defaultdict(float, {name: sum(counts.values()) for name, counts in self._counts.items()})
        families = self._families(_page_of(responder), Load(*engine.load, usage, totals))
        return generate_latest(_Collected(families))

    def _families(self, page: Page, load: Load) -> list[Any]:
        from prometheus_client import Metric

        families: dict[str, Metric] = {}
        for series in page.series:
            kind = type(series).__name__.lower()
            name = series.name.removesuffix("_total") if kind == "counter" else series.name
            family = families.setdefault(name, Metric(name, series.help, kind))
            for suffix, labels, value in self._samples(series, load):
                merged = {
                    key: text for key, text in {**page.labels, **dict(labels)}.items() if text != ABSENT
                }
                family.add_sample(series.name + suffix, merged, value)
        return [*families.values()]

    def _samples(
        self, series: Counter | Histogram | Gauge, load: Load
    ) -> Iterator[tuple[str, Labels, float]]:
        if isinstance(series, Gauge):
            yield "", series.labels, series.value(load)
        elif isinstance(series, Counter):
            counts = self._counts[series.name]
            for labels in series.preset or counts:
                yield "", labels, counts.get(labels, 0)
        else:
            empty = dict.fromkeys(series.preset, [0.0] * (len(series.buckets) + 2))
            for labels, spread in (empty | self._spreads[series.name, len(series.buckets)]).items():
                names = [*(repr(float(bound)) for bound in series.buckets), "+Inf"]
                for bound, count in zip(names, accumulate(spread[:-1]), strict=True):
                    yield "_bucket", (*labels, ("le", bound)), count
                yield "_count", labels, sum(spread[:-1])
                yield "_sum", labels, spread[-1]


class _Collected:
    def __init__(self, families: list[Any]) -> None:
        self._families = families

    def collect(self) -> list[Any]:
        return self._families


def _served(job: Job, ended: Ended) -> Served:
    request, refusal, playback, now = job.response.request, job.response.refusal, job.playback, monotonic()
    assert request is not None
    choices = [] if refusal else playback.choices
    stopped_by: str | None = job.aborted
    if ended == "client_left":
        stopped_by = ended
    elif playback.failure is not None:
        stopped_by = "error"
    return Served(
        protocol=request.protocol,
        stream=request.stream,
        status=refusal.status if refusal else playback.answer.status,
        refused=refusal.cause if refusal else None,
        prompt=request.prompt_tokens,
        tokens=tuple(playback.tokens_generated(client_left=ended == "client_left")) if choices else (),
        reasons=tuple([choice.cause for choice in choices]),
        limit=choices[0].limit if choices else 0,
        queued=ceil(((job.admitted or now) - job.arrived) * _STEPS) / _STEPS,
        first_token=ceil(((job.first_token or now) - job.arrived) * _STEPS) / _STEPS,
        total=ceil((now - job.arrived) * _STEPS) / _STEPS,
        stopped_by=stopped_by,
    )
