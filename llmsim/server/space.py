"""A space: a scenario in force, with its own engine, journal and metrics."""

from llmsim.journal import Ended
from llmsim.judging.traffic import Verdict
from llmsim.pipeline.responder import Responder, Response
from llmsim.scenario.schema import Scenario
from llmsim.server.clock import Signal, let_others_run
from llmsim.server.engine import Engine
from llmsim.server.job import Job
from llmsim.server.journal.ledger import Journal, Ledger
from llmsim.server.journal.record import Record
from llmsim.server.log import log_exchange, warn
from llmsim.server.metrics import Metrics
from llmsim.server.transport.channel import Channel
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import HttpRequest


class Space:
    def __init__(self, name: str, scenario: Scenario, ledger: Ledger, journal_length: int) -> None:
        self.name = name
        self.starting = scenario
        self.signal = Signal()
        self.jobs: dict[Job, None] = {}  # All that still have their channel, ended or not.
        self._ledger, self._journal_length = ledger, journal_length
        self._start()

    def _start(self) -> None:
        self.engine = Engine(self.signal, self._metrics_page)
        self.journal = Journal(self._ledger, self._journal_length)
        self.metrics = Metrics()
        self.verdict = Verdict()
        self._built_in = Tokenizer()  # It outlasts a new scenario, so that ids from before still decode.
        self.load(self.starting)

    def load(self, scenario: Scenario) -> None:
        """Requests in flight keep the scenario they have."""
        tokenizer = self._built_in if scenario.tokenizer is None else find_tokenizer(scenario.tokenizer)
        self.responder = Responder(scenario, self.engine, tokenizer, self.name)
        self.engine.configure(scenario)

    def reset(self) -> None:
        self.close()
        self._start()
        self.signal.changed()

    def close(self) -> None:
        self.hang_up()
        self.journal.discard()

    def hang_up(self) -> None:
        """End what is in flight, as a server does that goes down. It comes back neither paused nor dead."""
        for job in [*self.jobs][::-1]:  # From the queue's end, so that none is admitted.
            if job.record is not None and job.record.ended == "open":
                self.end(job, "close")
            job.kill()
        self.jobs.clear()
        self.engine.dead = False
        self.engine.resume()

    def _metrics_page(self) -> bytes:
        return self.metrics.page(self.responder, self.engine)

    def begin(self, http: HttpRequest, response: Response, channel: Channel) -> Job:
        record = None
        if response.journaled:
            record = Record(self.journal.arrived + 1, http, channel.raw_headers, response)
            self.journal.add(record)
            if record.unmatched and response.refusal is not None:
                problem = (
                    f"#{record.ordinal} {http.method} {http.path} was unmatched. {response.refusal.message}"
                )
                self.verdict.complain(problem)
                warn(self.name, problem)
        elif response.note is not None:
            self.verdict.strays.append(response.note[:300])
            warn(self.name, response.note)
        if record is not None and response.playback.reply.timing.model_fields_set:
            record.started -= channel.waited()
        job = Job(response, record, channel)
        self.jobs[job] = None
        if job.playback.uses_engine:
            self.engine.enter(job)
        if job.admitted is not None or not job.playback.uses_engine:
            job.admitted = job.arrived
        return job

    def end(self, job: Job, ended: Ended) -> None:
        """Close the books on a job. A job that a reset ended is in none of them."""
        record, playback = job.record, job.playback
        if job not in self.jobs or record is None:
            return
        if playback.failure is not None and playback.failure.fatal:
            self.engine.running.pop(job, None)
            self.engine.die()
        if playback.triggers:
            self.verdict.note_faults(job.response, ended=True)
        self.metrics.observe(job, ended, self.responder)
        record.end(ended)
        self.journal.settle(record)
        self.engine.leave(job)
        log_exchange(self.name, record)

    async def settle(self) -> None:
        """Let the requests that a control has just woken run, so that the journal shows what it did."""
        await let_others_run(3)
