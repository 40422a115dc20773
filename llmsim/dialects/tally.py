"""Finished requests added up, as the counters and histograms of a dialect's page."""

from bisect import bisect_left
from collections import Counter as Occurrences
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter

from llmsim.dialects.base import Dialect
from llmsim.dialects.families import Family, Sample
from llmsim.dialects.series import (
    PROMPT_FIGURES,
    TIMES,
    Counter,
    Deployment,
    Gauge,
    Histogram,
    Labels,
    Load,
    Page,
    Served,
)
from llmsim.scenario.schema import Scenario


def page_of(dialect: Dialect, scenario: Scenario) -> Page:
    return _page(dialect, Deployment.of(scenario))


@lru_cache(64)
def _page(dialect: Dialect, deployment: Deployment) -> Page:
    return dialect.metrics_page(deployment)


class Tally:
    def __init__(self) -> None:
        self._counts: dict[str, dict[Labels, float]] = defaultdict(dict)
        # By name and number of buckets: each bucket's own count, then the sum.
        self._spreads: dict[tuple[str, int], dict[Labels, list[float]]] = defaultdict(dict)

    def add(self, page: Page, noted: list[Served]) -> None:
        by_times, by_prompt = _alike_but_for(PROMPT_FIGURES, noted), _alike_but_for(TIMES, noted)
        for series in page.series:
            groups = by_times if "_seconds" in series.name else by_prompt
            if isinstance(series, Counter) and (amount_of := series.amount) is not None:
                counts, of_all = self._counts[series.name], series.of == "all"
                for served, count in groups:
                    if (served.tokens or of_all) and (amount := amount_of(served)):
                        labels = series.labels(served) if series.labels else ()
                        counts[labels] = counts.get(labels, 0) + amount * count
            elif isinstance(series, Histogram):
                self._spread(series, [group for group in groups if group[0].tokens])

    def _spread(self, series: Histogram, generated: list[tuple[Served, int]]) -> None:
        buckets, spreads = series.buckets, self._spreads[series.name, len(series.buckets)]
        labels_of, samples_of = series.labels, series.samples
        for served, count in generated:
            labels = labels_of(served) if labels_of else ()
            spread = spreads.get(labels) or spreads.setdefault(labels, [0] * (len(buckets) + 2))
            for value, times in samples_of(served):
                spread[bisect_left(buckets, value)] += times * count
                spread[-1] += value * times * count

    def families(self, page: Page, load: Load) -> list[Family]:
        totals = {name: sum(counts.values()) for name, counts in self._counts.items()}
        load = load._replace(totals=defaultdict(float, totals))
        families: dict[str, Family] = {}
        for series in page.series:
            family = Family(series.name, type(series).__name__.lower(), series.help, [], page.labels)
            if not isinstance(series, Gauge):
                family = family._replace(varies=not series.preset)
            elif series.is_shown is not None:
                family = family._replace(is_shown=series.is_shown(load), varies=callable(series.labels))
            samples = families.setdefault(series.name, family).samples
            for suffix, labels, value in self._samples(series, load):
                merged = {
                    key: text for key, text in {**page.labels, **dict(labels)}.items() if text is not None
                }
                samples.append(Sample(series.name + suffix, merged, value))
        return [_with_usual_labels(family) for family in families.values()]

    def _samples(
        self, series: Counter | Histogram | Gauge, load: Load
    ) -> Iterator[tuple[str, Labels, float]]:
        if isinstance(series, Gauge):
            yield "", series.labels(load) if callable(series.labels) else series.labels, series.value(load)
        elif isinstance(series, Counter):
            counts = self._counts[series.name]
            for labels in series.preset or counts:
                yield "", labels, series.read(load) if series.read else counts.get(labels, 0)
        else:
            empty = dict.fromkeys(series.preset, [0.0] * (len(series.buckets) + 2))
            for labels, spread in (empty | self._spreads[series.name, len(series.buckets)]).items():
                names = [*(repr(float(bound)) for bound in series.buckets), "+Inf"]
                for bound, count in zip(names, accumulate(spread[:-1]), strict=True):
                    yield "_bucket", (*labels, ("le", bound)), count
                yield "_count", labels, sum(spread[:-1])
                yield "_sum", labels, spread[-1]


def _alike_but_for(fields: tuple[str, ...], noted: list[Served]) -> list[tuple[Served, int]]:
    """One request of each group that differs only in those fields, and the size of its group."""
    key_of = itemgetter(*[index for index, name in enumerate(Served._fields) if name not in fields])
    keys = [*map(key_of, noted)]
    members = dict(zip(keys, noted, strict=True))
    return [(members[key], count) for key, count in Occurrences(keys).items()]


def _with_usual_labels(family: Family) -> Family:
    """Those that all its samples share. Where requests make the samples, the page's own stay."""
    if not family.samples or (family.varies and family.kind != "gauge"):
        return family
    first, *others = (sample.labels for sample in family.samples)
    shared = {key: text for key, text in first.items() if all(other.get(key) == text for other in others)}
    return family._replace(usual_labels=shared)
