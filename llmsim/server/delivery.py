"""Play a reply's steps onto its connection, on time.

Writes are gathered until something must be waited for, so a reply with no delays is one system call. The
last batch is held back until the journal is final.
"""

import asyncio
from time import monotonic

from aiohttp import web

from llmsim.journal import Ended
from llmsim.pipeline.pacing import Pacer
from llmsim.server.clock import Ticker
from llmsim.server.job import Gone, Job
from llmsim.server.space import Space
from llmsim.server.transport.breaking import break_off
from llmsim.wire.http import phrase
from llmsim.wire.steps import AwaitRelease, End, Fired, Head, LetOthersRun, Pace, Wait, Write

_BATCH_BYTES = 48 << 10
_BATCH_WRITES = 512


class Delivery:
    def __init__(self, job: Job, space: Space, request: web.BaseRequest, ticker: Ticker) -> None:
        self._job, self._space, self._engine = job, space, space.engine
        self._request, self._ticker = request, ticker
        self._head: Head | None = None
        self._before = b""  # The head, until it is sent.
        self._writes: list[Write] = []  # Gathered, and not yet journaled.
        self._out: list[bytes] = []  # Journaled, and not yet sent.
        self._gathered = self._sent = 0
        self._ended = self._has_waited = False
        self._pacer: Pacer | None = None
        self._waited_until: float | None = None  # Where a series of waits has got to.

    async def play(self) -> bool:
        """Returns whether the connection can serve another request."""
        job = self._job
        try:
            free = job.admitted is not None and not (job.aborted or self._engine.frozen)
            whole = job.playback.at_once() if free else None
            if whole is None:
                return await self._play()
            head, self._writes = whole
            self._begin(head)
            self._gathered = sum([len(write.data) for write in self._writes])
            return await self._finish(End(), bodiless=False)
        except (Gone, ConnectionError):
            return False
        finally:
            self._end("client_left")
            self._space.jobs.pop(job, None)
            job.playback.close()

    async def _play(self) -> bool:
        job, bodiless = self._job, self._request.method == "HEAD"
        for step in job.playback:
            if type(step) is Write:
                if bodiless:
                    continue
                if self._gathered >= _BATCH_BYTES or len(self._writes) >= _BATCH_WRITES:
                    await self._make_room()
                self._writes.append(step)
                self._gathered += len(step.data)
            elif type(step) is Pace:
                await self._pace(step)
            elif type(step) is Head:
                self._begin(step)
                bodiless |= step.status in (204, 304)
            elif type(step) is End:
                return await self._finish(step, bodiless)
            elif type(step) is Fired:
                self._journal()
                job.mark(step.fault)
            elif type(step) is Wait:
                await self._wait(step)
            elif type(step) is AwaitRelease:
                await self._hold(step.name)
            elif type(step) is LetOthersRun:
                await asyncio.sleep(0)
                await self._until(0)
        raise AssertionError("a playback ends with an End")

    def _begin(self, head: Head) -> None:
        headers = head.headers
        if not self._request.keep_alive and all(name.lower() != "connection" for name, _ in headers):
            headers = [*headers, ("connection", "close")]
        lines = [f"HTTP/1.1 {head.status} {phrase(head.status)}", *[f"{k}: {v}" for k, v in headers], "", ""]
        if not "".join(lines).isprintable():  # A dialect may repeat a client's text in a header.
            lines = [" ".join(line.replace("\0", " ").splitlines()) for line in lines]
        self._head, self._before = head, "\r\n".join(lines).encode("utf-8", "replace")
        if self._job.record is not None:
            self._job.record.head(head)

    def _reusable(self, head: Head) -> bool:
        request = self._request
        return request.keep_alive and request.version >= (1, 1) and not head.closes

    def _journal(self) -> None:
        """Journal the gathered writes. They leave with the next flush."""
        if self._writes:
            if self._job.record is not None:
                self._job.record.wrote(self._writes, monotonic())
            self._out += [write.data for write in self._writes]
            self._writes = []

    def _flush(self, last: bytes = b"") -> None:
        self._journal()
        if self._job.transport.is_closing():
            raise Gone
        if self._out or self._before or last:
            self._job.transport.write(b"".join([self._before, *self._out, last]))
            self._sent += self._gathered
            self._before, self._out, self._gathered = b"", [], 0

    async def _make_room(self) -> None:
        self._flush()
        await self._drain()
        await asyncio.sleep(0)
        await self._until(0)

    async def _drain(self) -> None:
        if self._job.transport.get_write_buffer_size() > _BATCH_BYTES // 2:
            if self._job.record is not None:
                self._job.record.shrink()
            await self._request.writer.drain()

    async def _until(self, deadline: float) -> None:
        """Wait for a place in the engine, the end of a pause, and the deadline. An abort ends each."""
        job, engine = self._job, self._engine
        while not job.aborted:
            if job.admitted is None or (engine.frozen and job.playback.uses_engine):
                self._flush()
                since, running = monotonic(), job.admitted is not None
                await job.sleep(self._ticker)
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
            timing, response = job.playback.reply.timing, job.response
            if not timing.model_fields_set or response.seed is None:
                job.first_token = monotonic()
                return
            prompt = 0 if response.request is None else response.request.longest_prompt
            start = monotonic() if self._has_waited or job.admitted is None else job.admitted
            self._pacer = Pacer(timing, prompt, response.seed, self._engine.others, start)
        self._waited_until = None
        await self._drain()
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
        self._waited_until = (self._waited_until or since) + wait.seconds
        pacer, self._pacer = self._pacer, None  # A pause within the wait must not shift the tokens twice.
        await self._until(self._waited_until)
        await asyncio.sleep(0)  # Even a wait of no time parts two writes.
        self._pacer = pacer
        self._shift(since)

    async def _hold(self, name: str) -> None:
        job, engine = self._job, self._engine
        await self._until(0)
        self._flush()
        since, self._waited_until = monotonic(), None
        if not job.aborted:
            engine.hold(name, job)
        try:
            while engine.holds(name, job):
                await job.sleep(self._ticker)
        finally:
            engine.unhold(name, job)
        self._shift(since)
        await self._until(0)

    def _end(self, ended: Ended) -> None:
        if not self._ended:
            self._ended = True
            self._space.end(self._job, ended)

    async def _finish(self, end: End, bodiless: bool) -> bool:
        head = self._head
        if self._job.playback.answer.when_idle:
            await self._space.signal.until(lambda: not (self._engine.running and self._engine.paused))
        if (
            end.how == "clean"
            and head is not None
            and not bodiless
            and self._sent + self._gathered < head.length
        ):
            end = End("close")  # Only a close tells the client that the rest will never come.
        self._journal()
        self._end(end.how)
        if end.how == "clean" and head is not None:
            self._flush(b"0\r\n\r\n" if head.chunked and not bodiless else b"")
            return self._reusable(head)
        self._flush()
        await break_off(self._job.transport, end)
        return False
