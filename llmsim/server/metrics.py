"""The figures behind /metrics. Requests are noted as they end, and added up in batches."""

from collections import deque
from collections.abc import Iterable, Iterator
from math import ceil, inf
from operator import attrgetter
from threading import Lock
from time import time
from typing import Any

from llmsim.dialects.families import Family, as_scripted, with_settings
from llmsim.dialects.series import Deployment, Load, Served
from llmsim.dialects.tally import Tally, page_of
from llmsim.journal import Ended
from llmsim.pipeline.responder import Responder
from llmsim.realtime import monotonic
from llmsim.scenario.metrics import ScriptedMetrics
from llmsim.server.engine import Engine
from llmsim.server.job import Job

_BATCH = 512  # Choices.
_STEPS = 10_000  # In a second. Times are rounded up to one, so that like requests can be added up together.
_TOKENS, _CAUSE = attrgetter("tokens"), attrgetter("cause")


class Metrics:
    def __init__(self) -> None:
        self.scripted: ScriptedMetrics | None = None  # Set while serving, in place of the scenario's.
        self._noted: deque[Served] = deque()
        self._choices = 0  # Of those.
        self._responder: Responder | None = None  # Under which they were noted.
        self._tally, self._adding = Tally(), Lock()  # A worker writes the page.
        # Of the requests that have ended, the last to be admitted: when, its cached tokens, and its prompt's.
        self._newest = -inf, 0, 0

    def observe(self, job: Job, ended: Ended, responder: Responder) -> None:
        if job.response.request is not None:
            if responder is not self._responder or self._choices >= _BATCH:
                self._add_up()
                self._responder = responder
            served = _served(job, ended)
            self._noted.append(served)
            self._choices += len(served.tokens) or 1
            if served.tokens and job.admitted is not None and job.admitted >= self._newest[0]:
                self._newest = job.admitted, served.cached, served.prompt

    def _add_up(self) -> None:
        with self._adding:
            if self._responder is not None and self._noted:
                noted, self._choices = [self._noted.popleft() for _ in range(len(self._noted))], 0
                self._tally.add(page_of(self._responder.dialect, self._responder.scenario), noted)

    def page(self, responder: Responder, engine: Engine) -> bytes:
        from prometheus_client import generate_latest

        self._add_up()
        scenario = responder.scenario
        page = page_of(responder.dialect, scenario)
        load = self._load(engine, Deployment.of(scenario))
        with self._adding:
            families = self._tally.families(page, load)
        if scripted := scenario.metrics if self.scripted is None else self.scripted:
            families = [as_scripted(*pair) for pair in with_settings(families, scripted, page.labels)]
        return generate_latest(_Collected(families))

    def _load(self, engine: Engine, deployment: Deployment) -> Load:
        running, waiting = [*engine.running], [*engine.waiting]
        newest = running[-1] if running else None
        if engine.retracted:
            running, waiting = [], running + waiting
        block = deployment.block if deployment.caches_prefixes else 1
        held = sum(ceil(job.playback.context_tokens / block) * block for job in running)
        adapters = len({*engine.adapters, *_adapters_of(running + waiting)})
        return Load(
            running=len(running),
            waiting=len(waiting),
            late=sum(job.late for job in waiting),
            held=min(held, deployment.capacity),
            hit_rate=self._hit_rate(newest),
            sleep_level=engine.sleep_level,
            abort_calls=engine.abort_calls,
            adapters=adapters,
            running_adapters=_adapters_of(running),
            waiting_adapters=_adapters_of(waiting),
            time=time() if adapters else 0,
        )

    def _hit_rate(self, job: Job | None) -> float:
        admitted, cached, prompt = self._newest
        if job is not None and job.response.request is not None and (job.admitted or 0) >= admitted:
            cached, prompt = job.playback.cached_tokens, job.response.request.prompt_tokens
        return min(1, cached / max(1, prompt))


def _adapters_of(jobs: Iterable[Job]) -> list[str]:
    requests = [job.response.request for job in jobs]
    return [*{request.adapter: None for request in requests if request and request.adapter is not None}]


class _Collected:
    """The families, as prometheus_client takes them."""

    def __init__(self, families: list[Family]) -> None:
        self._families = families

    def collect(self) -> Iterator[Any]:
        from prometheus_client import Metric

        for family in self._families:
            if family.is_shown:
                name = family.name.removesuffix("_total") if family.kind == "counter" else family.name
                metric = Metric(name, family.help, family.kind)
                for sample in family.samples:
                    # The name of a model or an adapter may hold half a surrogate pair.
                    labels = {
                        key: text.encode("utf-8", "replace").decode() for key, text in sample.labels.items()
                    }
                    metric.add_sample(sample.name, labels, sample.value)
                yield metric


def _served(job: Job, ended: Ended) -> Served:
    request, refusal, playback, now = job.response.request, job.response.refusal, job.playback, monotonic()
    assert request is not None
    stopped_by: str | None = job.aborted
    if ended == "client_left":
        stopped_by = ended
    elif playback.failure is not None:
        stopped_by = "error"
    status, refused = (refusal.status, refusal.cause) if refusal else (playback.answer.status, None)
    prompt, admitted, cached, limit = request.prompt_tokens, job.admitted is not None, 0, 0
    tokens: tuple[int, ...] = ()
    reasons: tuple[str, ...] = ()
    if not refusal and (choices := playback.choices):
        tokens = tuple(playback.tokens_so_far if ended == "client_left" else map(_TOKENS, choices))
        reasons, limit = tuple(map(_CAUSE, choices)), choices[0].limit
        if admitted and (choices[0].cached is not None or playback.reply.usage is not None):
            cached = playback.cached_tokens
    total = ceil((now - job.arrived) * _STEPS) / _STEPS
    queued = total if job.admitted is None else ceil((job.admitted - job.arrived) * _STEPS) / _STEPS
    first_token = total if not job.first_token else ceil((job.first_token - job.arrived) * _STEPS) / _STEPS
    return Served(
        request.protocol,
        request.stream,
        status,
        refused,
        prompt,
        admitted,
        cached,
        tokens,
        reasons,
        limit,
        queued,
        first_token,
        total,
        stopped_by,
    )
