"""Play a reply's steps onto its channel, on time.

Writes are gathered until something must be waited for, so a reply with no delays is one system call. The
last batch is held back until the journal is final.
"""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from llmsim.journal import Ended
from llmsim.pipeline.pacing import Pacer
from llmsim.pipeline.response import Response
from llmsim.realtime import monotonic
from llmsim.server.bursts import let_others_catch_up
from llmsim.server.callbacks import await_callback
from llmsim.server.clock import Ticker, let_others_run
from llmsim.server.collector import as_load
from llmsim.server.job import Gone, Job
from llmsim.server.journal.sent import SentBody
from llmsim.server.journal.whole import WholeBody
from llmsim.server.space import Space
from llmsim.server.workers import Work
from llmsim.wire.http import Refusal, has_body
from llmsim.wire.sources import Batch, Chunks
from llmsim.wire.steps import (
    AwaitEngine,
    AwaitRelease,
    End,
    Fired,
    Head,
    LetOthersRun,
    Naming,
    Pace,
    Step,
    Wait,
    Write,
)

_BATCH_BYTES = 48 << 10
_BATCH_WRITES = 512


class Delivery:
    def __init__(self, job: Job, space: Space, ticker: Ticker) -> None:
        self._job, self._space, self._engine = job, space, space.engine
        self._channel, self._ticker = job.channel, ticker
        self._head: Head | None = None
        self._ended = False

    async def play(self, work: Work[Response] | None = None) -> None:
        """`work` is what the job's response has put off, if that has begun."""
        job = self._job
        try:
            if self._engine.keeps_no_order:
                await let_others_catch_up()
                if self._channel.is_closed:
                    raise Gone
            if job.is_hung:
                await job.sleep(self._ticker)
            if job.response.awaited is not None or work is not None:
                await self._await_response(work)
            free = job.admitted is not None and not (job.aborted or self._engine.frozen)
            whole = job.playback.at_once() if free else None
            if whole is None:
                await self._play()
            else:
                await self._send_whole(*whole)
        except (Gone, ConnectionError):
            pass
        except Refusal as refusal:  # Too late for a status.
            self._space.give_up(job, refusal)
        finally:
            if not self._ended:
                is_whole = job.record is not None and job.record.has_every_byte
                self._end("clean" if is_whole else self._channel.lost_as)
            if work is not None:
                work.abandon()
            self._space.forget(job)
            job.playback.close()

    async def _send_whole(self, head: Head, chunks: list[Chunks], namings: list[Naming]) -> None:
        job = self._job
        assert job.record is not None
        if self._engine.keeps_no_order:
            del self._engine.running[job]  # It has all its tokens, so no pause or abort may find it.
            await let_others_catch_up()
            if job.is_hung or self._channel.is_closed:
                await job.sleep(self._ticker)
        self._begin(head)
        job.record.sent = WholeBody(chunks, namings, monotonic())
        self._end("clean")
        await let_others_catch_up()
        if not self._channel.is_closed:
            self._channel.finish(chunks)

    async def _await_response(self, work: Work[Response] | None) -> None:
        job = self._job
        while True:  # The prompts of a batch may have a callback each.
            if (put_off := job.response.put_off) is not None:
                response = await job.wait_for(work or Work(partial(as_load, put_off.work)), self._ticker)
                self._space.answer(job, put_off.finish(response))
            elif job.response.awaited is not None:
                await await_callback(job, job.response.awaited, self._space, self._ticker)
            else:
                return
            work = None

    async def _aside(self, steps: Iterator[Step]) -> list[Step]:
        """Have a worker make the changes that wait, and then find the next steps."""
        job = self._job
        if not job.changes:  # The loop may have stood still for the last steps.
            await let_others_run()
        changes, job.changes, job.is_working = job.changes, [], True
        work = Work(partial(as_load, _next_steps, changes, steps))
        if not work.future.done() and self._gathered:
            self._flush()
        found = await job.wait_for(work, self._ticker)
        job.is_working = False
        return found

    async def _play(self) -> None:
        job, bodiless = self._job, False
        self._body = SentBody()
        self._writes: list[Write] = []  # Gathered, and not yet journaled.
        self._out: list[Batch] = []  # Journaled, and not yet sent.
        self._gathered = self._sent = 0
        self._has_waited = False
        self._pacer: Pacer | None = None
        self._waited_until: float | None = None  # Where a series of waits has got to.
        if job.record is not None:
            job.record.sent = self._body
        steps, ahead = iter(job.playback), deque[Step]()
        while True:
            if not ahead and (job.changes or job.playback.is_costly):
                ahead += await self._aside(steps)
            step = ahead.popleft() if ahead else next(steps)
            if job.is_hung:  # While it waited for something other than time or the engine.
                await job.sleep(self._ticker)
            if type(step) is Write:
                if bodiless:
                    continue
                if self._gathered >= _BATCH_BYTES or len(self._writes) + len(self._out) >= _BATCH_WRITES:
                    await self._make_room()
                self._writes.append(step)
                self._gathered += step.chunks.size
            elif type(step) is Pace:
                await self._pace(step)
            elif type(step) is Head:
                self._begin(step)
                bodiless = not has_body(self._channel.request.method, step.status)
            elif type(step) is End:
                await self._finish(step, bodiless)
                return
            elif type(step) is Fired:
                self._journal()
                job.mark(step.fault)
            elif type(step) is Wait:
                await self._wait(step)
            elif type(step) is AwaitRelease:
                await self._hold(step.name)
            elif type(step) is AwaitEngine:
                await self._space.signal.until(step.ready)
            elif type(step) is LetOthersRun:
                await let_others_run()
                await self._until(0)

    def _begin(self, head: Head) -> None:
        self._head = head
        self._channel.send_head(head)
        if self._job.record is not None:
            self._job.record.status = head.status

    def _journal(self) -> None:
        """Journal the gathered writes. They leave with the next flush."""
        if self._writes:
            if self._job.record is not None:
                self._body.add(self._writes, monotonic())
            self._out += [write.chunks for write in self._writes]
            self._writes = []

    def _take(self) -> list[Batch]:
        """All that is gathered, to be sent now."""
        self._journal()
        if self._channel.is_closed:
            raise Gone
        out, self._out = self._out, []
        self._sent, self._gathered = self._sent + self._gathered, 0
        return out

    def _flush(self) -> None:
        self._channel.send(self._take())
        self._compare_with_length(self._sent)

    def _compare_with_length(self, sent: int) -> None:
        head, record = self._head, self._job.record
        if head is not None and record is not None and 0 < head.length <= sent:
            record.has_every_byte = self._channel.length_ends_body
            record.has_wrong_length = sent > head.length

    def _note_wait(self, waits_for: Literal["ever", "test"] | None) -> None:
        if self._job.record is not None and not self._job.is_hung:
            self._job.record.waits_for = waits_for
            self._space.signal.changed()

    async def _make_room(self) -> None:
        self._flush()
        await self._drain()
        await let_others_run()
        await self._until(0)

    async def _drain(self) -> None:
        if self._channel.unsent > _BATCH_BYTES // 2:
            self._body.shrink()
            await self._channel.drain()

    async def _until(self, deadline: float) -> None:
        """Wait for a place in the engine, the end of a pause, and the deadline. An abort ends each."""
        job, engine = self._job, self._engine
        while not job.aborted:
            if job.admitted is None or (engine.frozen and job.playback.uses_engine):
                self._flush()
                since, running = monotonic(), job.admitted is not None
                self._note_wait("test" if engine.paused else None)
                await job.sleep(self._ticker)
                self._note_wait(None)
                if running:
                    deadline += self._shift(since) * bool(deadline)
            elif deadline and deadline > monotonic():
                self._flush()
                await job.sleep(self._ticker, deadline)
            else:
                return

    def _shift(self, since: float) -> float:
        """Put off the tokens to come by the time that has just been spent on something else."""
        spent, self._has_waited = monotonic() - since, True
        if self._pacer is not None:
            self._pacer.shift(spent)
        return spent

    async def _pace(self, pace: Pace) -> None:
        job = self._job
        if self._pacer is None:
            if job.admitted is None or self._engine.frozen:
                await self._until(0)
            if job.changes:  # One may say how much of the prompt was cached.
                await self._aside(iter(()))
            timing, response = job.playback.reply.timing, job.response
            if not timing.model_fields_set or response.seed is None:
                job.first_token = monotonic()
                return
            prompt = 0 if response.request is None else job.playback.prefill_tokens(response.request)
            start = monotonic() if self._has_waited or job.admitted is None else job.admitted
            self._pacer = Pacer(timing, prompt, response.seed, self._engine.others, start)
        self._waited_until = None
        await self._drain()
        if not job.playback.reply.timing.catch_up:
            self._flush()
            self._pacer.count_from(monotonic())
        await self._until(self._pacer.deadline(pace.token))
        now = monotonic()
        if not job.aborted:
            job.playback.reach(self._pacer.reached(pace.token, now))
        job.first_token = job.first_token or now

    async def _wait(self, wait: Wait) -> None:
        await self._until(0)
        self._flush()
        since = monotonic()
        await self._drain()
        catches_up = self._job.playback.reply.timing.catch_up
        self._waited_until = ((catches_up and self._waited_until) or since) + wait.seconds
        pacer, self._pacer = self._pacer, None  # A pause within the wait must not shift the tokens twice.
        if wait.endless:
            self._note_wait("ever")
        await self._until(self._waited_until)
        if wait.endless and self._job.aborted:
            self._note_wait(None)
        await let_others_run()  # Even a wait of no time parts two writes.
        self._pacer = pacer
        self._shift(since)

    async def _hold(self, name: str) -> None:
        job, engine = self._job, self._engine
        await self._until(0)
        self._flush()
        since, self._waited_until = monotonic(), None
        if not job.aborted:
            engine.hold(name, job)
            if engine.holds(name, job):
                self._space.note_held(job, name)
        try:
            while engine.holds(name, job):
                self._note_wait("test")
                await job.sleep(self._ticker)
            self._note_wait(None)
        finally:
            engine.unhold(name, job)
        self._shift(since)
        await self._until(0)

    def _end(self, ended: Ended) -> None:
        self._ended = True
        self._space.end(self._job, ended)

    async def _finish(self, end: End, bodiless: bool) -> None:
        head = self._head
        if (
            end.how == "clean"
            and head is not None
            and not bodiless
            and self._sent + self._gathered < head.length
        ):
            if self._channel.length_ends_body:
                end = End("close")  # Only a close tells the client that the rest will never come.
            elif self._job.record is not None:
                self._job.record.has_wrong_length = True
        self._journal()
        if end.how != "clean" or (head is not None and head.closes):
            self._compare_with_length(self._sent + self._gathered)
        self._end(end.how)
        if self._job.parting is not None:
            await self._job.wait_for(self._job.parting, self._ticker)
        if end.how == "clean" and head is not None:
            self._channel.finish(self._take())
        else:
            self._flush()
            await self._channel.break_off(end)


def _next_steps(changes: list[Callable[[], None]], steps: Iterator[Step]) -> list[Step]:
    """As many as the server would play without a break."""
    for change in changes:
        change()
    found, size = [], 0
    for step in steps:
        found.append(step)
        if type(step) is Write:
            size += step.chunks.size
        if type(step) not in (Write, Head, Fired) or size >= _BATCH_BYTES or len(found) >= _BATCH_WRITES:
            break
    return found
