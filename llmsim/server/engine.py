"""The scheduler of one space: a FIFO queue, the pause, and the holds. This file owns that state."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from llmsim.dialects.controls import Chosen, Condition, EngineControls, InFlight
from llmsim.generation.versions import FIRST_VERSION
from llmsim.pipeline.playback import Playback
from llmsim.realtime import monotonic
from llmsim.scenario.schema import Scenario
from llmsim.server.backlog import Backlog
from llmsim.server.clock import Signal
from llmsim.server.job import Job, Stopper
from llmsim.server.prefix_cache import PrefixCache
from llmsim.server.workers import Work


class Engine(EngineControls):
    def __init__(self, signal: Signal, metrics_page: Callable[[], bytes]) -> None:
        super().__init__()
        self.cache: PrefixCache | None = None
        self.running: dict[Job, None] = {}
        self.waiting: OrderedDict[Job, None] = OrderedDict()
        self.held: dict[str, dict[Job, None]] = {}
        self.released: set[str] = set()
        self._signal, self._metrics_page = signal, metrics_page
        self._backlog = Backlog()
        self._has_late = False
        self._timer: asyncio.TimerHandle | None = None
        self._max_running: int | None = None
        self._max_waiting: int | None = None

    def configure(self, scenario: Scenario) -> None:
        """Take a new scenario's limits. Its holds start closed."""
        self._max_running, self._max_waiting = scenario.max_running, scenario.max_waiting
        if self.cache is None or self.cache.size != scenario.prefix_cache:
            self.cache = None if scenario.prefix_cache is None else PrefixCache(scenario.prefix_cache)
        self.released.clear()
        self._admit()

    @property
    def load(self) -> tuple[int, int]:
        return len(self.running), len(self.waiting)

    @property
    def keeps_no_order(self) -> bool:
        """Whether it makes no difference to a request that others run at the same time."""
        return self._max_running is None and self.cache is None

    def requests(self) -> Iterator[Job]:
        return chain(self.running, self.waiting)

    def metrics_page(self) -> bytes:
        return self._metrics_page()

    def others(self) -> int:
        return max(0, len(self.running) - 1)

    def full(self) -> bool:
        if self._max_running is None or self._max_waiting is None:
            return False
        return len(self.running) + len(self.waiting) >= self._max_running + self._max_waiting

    def enter(self, job: Job) -> None:
        if self.paused is not None or self._backlog.holds_new:
            job.late = self._has_late = True
        elif not (self.waiting or self.offloaded) and self._max_running is None:
            self._run(job)
            return
        self.waiting[job] = None
        self._admit()

    def leave(self, job: Job) -> None:
        if job.aborted is None and not job.late and _stands_for_an_abort_call(job):
            self.abort_calls += 1
        self._remove(job)
        self._move_on()

    def when(self, ready: Condition, act: Callable[[], object], *, holds_new: bool = False) -> Condition:
        if not ready():
            return self._backlog.add(ready, act, holds_new=holds_new)
        act()
        return lambda: True

    def after(self, seconds: float) -> Condition:
        def ring() -> None:
            self._timer = None
            self._move_on()

        if self._timer is not None:
            self._timer.cancel()
        timer = self._timer = asyncio.get_running_loop().call_later(seconds, ring)
        return lambda: self._timer is not timer

    def _move_on(self) -> None:
        """After a request has gone or the pause has changed."""
        self._backlog.run()
        if self._has_late and self.paused is None and not self._backlog.holds_new:
            self._has_late = False
            for job in self.waiting:
                job.late = False
        if self.waiting:
            self._admit()
        self._signal.changed()

    def _remove(self, job: Job) -> None:
        if self.cache is not None and job in self.running and job.playback.encoded is not None:
            keep = partial(self.cache.keep_replies, job.playback.encoded.plan, job.playback.tokens_so_far)
            if job.playback.is_large:
                job.parting = Work(keep)
            else:
                keep()
        self.running.pop(job, None)
        self.waiting.pop(job, None)

    def _admit(self) -> None:
        most = self._max_running
        while self.waiting and self.paused is None and (most is None or len(self.running) < most):
            if (job := next(iter(self.waiting))).late:
                return
            if self.offloaded:
                self._die_without_memory()
                return
            del self.waiting[job]
            self._run(job)
            job.wake()

    def _run(self, job: Job) -> None:
        self.running[job] = None
        job.admitted = monotonic()
        if self.weight_version != FIRST_VERSION:
            job.change(partial(job.playback.note_weight_version, self.weight_version))
        if self.cache is not None:
            job.change(partial(_look_up, self.cache, job.playback))

    def set_weight_version(self, version: str) -> None:
        self.weight_version = version
        for job in self.running:
            job.mark(f"weight version {version!r:.80}")
            job.change(partial(job.playback.note_weight_version, version))

    def flush_cache(self) -> None:
        if self.cache is not None:
            self.cache.clear()

    def pause(self, in_flight: InFlight, mode: str | None = None, aborts: Chosen | None = None) -> None:
        self.paused, self.frozen = mode or in_flight, in_flight == "keep"
        self.retracted &= self.frozen
        if aborts is not None:
            self._abort([*filter(aborts, self.requests())], "pause")
        elif in_flight == "abort":
            self.abort_calls += 1
            self._abort([*self.requests()], "pause")
        for job in self.running:
            job.mark(f"paused ({self.paused})")
            job.wake()
            job.change(partial(job.playback.note_pause, self.paused))
        self._move_on()

    def resume(self) -> None:
        """End a pause, or vLLM's sleep."""
        if self.sleep_level is not None:
            self.sleep_level, self.offloaded = None, set()
        self.unpause()

    def unpause(self) -> None:
        if self.paused is None:
            return
        self._abort([job for job in self.running if job.aborts_on_resume], "abort")
        if self.offloaded and self.running:
            self._die_without_memory()
        self.paused, self.frozen, self.retracted = None, False, False
        for job in self.running:
            job.mark("resumed")
            job.wake()
        self._move_on()

    def abort(self, chosen: Chosen | None = None) -> int:
        self.abort_calls += chosen is None
        jobs = [*filter(chosen, self.requests())]
        self._abort(jobs, "abort")
        return len(jobs)

    def _die_without_memory(self) -> None:
        """A real engine reads memory that is no longer mapped."""
        for job in self.requests():
            job.mark("the engine ran while its memory was released")
        self.die()

    def die(self, *, silent: bool = False) -> None:
        if not self.dead:
            self.dead = True
            self._abort([*self.requests()], "death", silent=silent)

    def _abort(self, jobs: list[Job], by: Stopper, *, silent: bool = False) -> None:
        for job in jobs:
            if job.admitted is None:
                job.change(partial(job.playback.note_weight_version, self.weight_version))
            job.abort(by, silent=silent)
            self._remove(job)
        for name, held in list(self.held.items()):
            for job in [job for job in held if job.aborted]:
                self.unhold(name, job)
        self._move_on()

    def hold(self, name: str, job: Job) -> None:
        if name not in self.released:
            self.held.setdefault(name, {})[job] = None
            self._signal.changed()

    def holds(self, name: str, job: Job) -> bool:
        return job in self.held.get(name, ())

    def unhold(self, name: str, job: Job) -> None:
        if self.holds(name, job):
            del self.held[name][job]
            if not self.held[name]:
                del self.held[name]

    def release(self, name: str) -> int:
        """Open a hold for good. Returns how many requests were waiting there."""
        self.released.add(name)
        jobs = self.held.pop(name, {})
        for job in jobs:
            job.mark(f"released {name}")
            job.wake()
        return len(jobs)


def _look_up(cache: PrefixCache, playback: Playback) -> None:
    if playback.encoded is not None:
        playback.note_cached(cache.read_prompts(playback.encoded.plan))


def _stands_for_an_abort_call(job: Job) -> bool:
    """SGLang calls its own abort for a client that left, and a scripted abort is someone else's call."""
    playback = job.playback
    if playback.uses_engine and job.record is not None and job.record.ended == "client_left":
        return True
    return bool(playback.triggers) and any(choice.reason == "abort" for choice in playback.choices)
