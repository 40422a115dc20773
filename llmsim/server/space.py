"""A space: a scenario in force, with its own engine, journal and metrics."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from llmsim.journal import Ended
from llmsim.judging.idle_keys import idle_on, may_be_idle
from llmsim.judging.sweep import Sweep
from llmsim.judging.traffic import Traffic
from llmsim.pipeline.matching import Callback, Entry
from llmsim.pipeline.responder import Responder
from llmsim.pipeline.response import Response
from llmsim.pipeline.routing import means_to_generate
from llmsim.realtime import monotonic
from llmsim.scenario.schema import Rule
from llmsim.server.clock import Signal, let_others_run
from llmsim.server.collector import let_go
from llmsim.server.engine import Engine
from llmsim.server.job import Job
from llmsim.server.journal.ledger import Journal
from llmsim.server.journal.record import Record
from llmsim.server.log import log_exchange, warn, warn_once
from llmsim.server.metrics import Metrics
from llmsim.server.outages import Outages
from llmsim.server.prepared import Prepared
from llmsim.server.setup import Setup
from llmsim.server.transport.channel import Channel
from llmsim.server.workers import Work
from llmsim.wire.http import HttpRequest, Refusal

if TYPE_CHECKING:
    from llmsim.server.hub import Hub

# The causes for which llmsim, and not the server that it plays, refuses a request.
_FATES = {"unmatched": "was unmatched", "schema": "had no answer", "callback": "had no answer"}


class Space:
    def __init__(self, name: str, prepared: Prepared, hub: "Hub", *, shared: bool) -> None:
        hub.check_outages(name, prepared.outages)
        self.name, self._hub = name, hub
        self.starting = prepared.scenario, shared
        self.signal = Signal()
        self.jobs: dict[Job, None] = {}  # All that still have their channel, ended or not.
        self.outages = Outages(self, hub)
        self._start(prepared, None)

    def _start(self, prepared: Prepared, sweep: Sweep | None) -> None:
        self.engine = Engine(self.signal, self._metrics_page)
        self.journal = Journal(self._hub.ledger, self._hub.journal_length)
        self.metrics = Metrics()
        self.traffic = Traffic()
        self.setup = Setup(self.name, self.engine, prepared, shared=self.starting[1], sweep=sweep)
        self.others = 0  # Exchanges in the journal that were no generation requests.
        self._warn(prepared.warnings)

    @property
    def responder(self) -> Responder:
        return self.setup.responder

    def load(self, prepared: Prepared, *, shared: bool) -> None:
        """Requests in flight keep the scenario they have."""
        self._hub.check_outages(self.name, prepared.outages)
        self.traffic.note_replaced(self.setup.rules)
        held = self.setup.bulk()
        self.setup.load(prepared, shared=shared)
        let_go(held)
        self.metrics.scripted = None
        self._warn(prepared.warnings)

    def add_rule(self, rule: Rule, warnings: list[str], callback: Callback | None = None) -> Entry:
        entry = self.setup.rules.add(rule, callback)
        self._warn(f"{entry.name}: {warning}" for warning in warnings)
        return entry

    def _warn(self, warnings: Iterable[str]) -> None:
        warn_once(self.name, self.traffic, warnings)

    def note_stray(self, note: str, *, means_to_generate: bool) -> None:
        """A request that reached no route."""
        self.traffic.strays.append(note[:300])
        if means_to_generate:
            self.traffic.complain(note[:500])
        warn(self.name, note)

    def note_held(self, job: Job, hold: str) -> None:
        if self.setup.trial is not None and self.setup.trial.sends_pause(job, hold):
            self.setup.trial.paused = True
            self.engine.pause("abort", self.responder.dialect.pause_modes.get("abort"))
            self.engine.resume()

    def reset(self, prepared: Prepared) -> None:
        """`prepared` is of the starting scenario."""
        self.close()
        held = self.setup.bulk()
        self._start(prepared, self.setup.sweep)
        let_go(held)
        self.signal.changed()

    def close(self) -> None:
        self.hang_up()
        self.journal.discard()

    def hang_up(self) -> None:
        """End what is in flight, as a server does that goes down. It comes back neither paused nor dead."""
        self.kill([*self.jobs])
        self.up()
        self.engine.resume()

    def up(self) -> None:
        """End any outage, and revive an engine that is dead."""
        self.outages.end()

    def kill(self, jobs: list[Job]) -> None:
        """Break these off."""
        self._end_jobs(jobs, Job.kill)

    def dismiss(self, jobs: Iterable[Job]) -> None:
        """End these, if they are in flight, so that their clients do not try again."""
        self._end_jobs([job for job in jobs if job in self.jobs and job.is_open], Job.dismiss)

    def _end_jobs(self, jobs: list[Job], end: Callable[[Job], None]) -> None:
        for job in jobs[::-1]:  # From the queue's end, so that none is admitted.
            if job.is_open:
                self._close_books(job, "close")
            end(job)
            del self.jobs[job]

    def _metrics_page(self) -> bytes:
        return self.metrics.page(self.responder, self.engine)

    def begin(self, http: HttpRequest, response: Response, channel: Channel) -> Job:
        record = None
        if response.journaled:
            record = Record(self.journal.arrived + 1, http, channel.raw_headers, response)
            self.journal.add(record)
            self.others += response.request is None and not response.playback.call.generates
            self._note_answer(record, response)
        elif response.note is not None:
            self.note_stray(
                response.note, means_to_generate=means_to_generate(http.method, http.path, http.body)
            )
        elif http.method == "POST" and not response.steers:
            self.traffic.strays.append(f"POST {http.path:.200} arrived, and no rule names it.")
        if record is not None and response.playback.reply.timing.model_fields_set:
            record.started -= channel.waited()
        job = Job(response, record, channel)
        self.jobs[job] = None
        if self.outages.mode is not None:
            self.outages.meet(job)
        if self.setup.trial is not None and record is not None and response.playback.call.generates:
            self.setup.trial.note(job, record)
        if job.playback.uses_engine:
            self.engine.enter(job)
        if job.admitted is not None or not job.playback.uses_engine:
            job.admitted = job.arrived
        return job

    def answer(self, job: Job, response: Response) -> None:
        """Give a job that awaited a callback or a worker its real response. Its delays count from now."""
        assert job.record is not None
        job.response, job.playback, job.admitted = response, response.playback, None
        job.record.take(response)
        self._note_answer(job.record, response)
        self.outages.meet(job)
        if job.playback.uses_engine:
            self.engine.enter(job)
        else:
            job.admitted = monotonic()

    def _note_answer(self, record: Record, response: Response) -> None:
        if response.put_off is not None:  # It says nothing yet.
            return
        reply, request = record.reply, response.request
        if self.setup.sweep is not None and response.playback.call.generates:
            self.setup.sweep.note(response)
        elif request is not None and may_be_idle(reply):
            idle = idle_on(reply, self.responder.scenario.dialect, request.protocol)
            self._warn(f"{response.rule}: {warning}" for warning in idle)
        if request is not None and request.previous_id and not (request.earlier_turns or reply.http.body):
            self._warn(
                [f"no response is stored as {request.previous_id!r:.80}, so that conversation began anew"]
            )
        if response.refusal is not None and (fate := _FATES.get(response.refusal.cause)):
            problem = f"#{record.ordinal} {record.method} {record.path} {fate}. {response.refusal.message}"
            self.traffic.complain(problem)
            warn(self.name, problem)

    def give_up(self, job: Job, refusal: Refusal) -> None:
        """Break off a reply that has met a limit on its way."""
        problem = f"A reply on {job.channel.request.path:.200} was broken off. {refusal.message}"
        self.traffic.complain(problem)
        warn(self.name, problem)
        if job in self.jobs:
            self.kill([job])

    def end(self, job: Job, ended: Ended) -> None:
        """A reply is over, but for its last bytes. A job that a reset ended is in none of the books."""
        if job not in self.jobs:
            return
        failure = job.playback.failure
        if failure is None or not failure.fatal or job.aborted == "death" or job.is_hung:
            self._close_books(job, ended)
            return
        self.engine.running.pop(job, None)
        self.engine.die(silent=failure.silent)
        self._close_books(job, ended)
        if failure.outage is not None:
            self.outages.begin(failure.outage)

    def _close_books(self, job: Job, ended: Ended) -> None:
        record, playback = job.record, job.playback
        if record is None:
            return
        has_many_faults = playback.triggers and self.traffic.add_faults(job.response, self.setup.rules)
        self.metrics.observe(job, ended, self.responder)
        record.end(ended)
        self.journal.settle(record)
        self.engine.leave(job)
        log_exchange(self.name, record)
        if has_many_faults:
            Work(self.traffic.note_faults)

    def forget(self, job: Job) -> None:
        """Its channel is done with, any break included."""
        self.jobs.pop(job, None)
        if self.setup.trial is not None:
            self.signal.changed()

    async def settle(self) -> None:
        """Let the requests that a control has just woken run, so that the journal shows what it did."""
        await let_others_run(3)
