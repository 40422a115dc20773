"""A request in flight: its state in the engine, and the one way in which it waits."""

import asyncio
from collections.abc import Callable
from functools import partial
from math import inf
from typing import Literal, TypeVar

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline.response import Response
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.errors import vllm_error
from llmsim.realtime import monotonic
from llmsim.server.clock import Ticker
from llmsim.server.journal.record import Record
from llmsim.server.transport.channel import Channel
from llmsim.server.workers import Work
from llmsim.wire.http import ENGINE_FAILURE, JSON, Refusal

# A longer wait gets a timer of its own, which is cancelled if the wait ends early.
_SHARED_WAIT = 1.0
_MARKS = {"pause": "aborted by a pause", "abort": "aborted", "death": "the engine died"}

_TEST_ENDED = Refusal(400, "llmsim: the test or check that sent this request has ended.")
DISMISSAL = [("content-type", JSON), ("connection", "close")], jsonio.dumps(vllm_error(_TEST_ENDED))

_NO_CHOICES = frozenset[int]()

T = TypeVar("T")
Stopper = Literal["pause", "abort", "death"]


class Gone(Exception):
    """The client left, or a reset ended the request."""


class Job:
    __slots__ = (
        "_future",
        "aborted",
        "aborted_choices",
        "aborted_ids",
        "aborts_on_resume",
        "admitted",
        "arrived",
        "changes",
        "channel",
        "first_token",
        "is_hung",
        "is_working",
        "late",
        "parting",
        "playback",
        "record",
        "response",
    )

    def __init__(self, response: Response, record: Record | None, channel: Channel) -> None:
        self.response = response
        self.playback = response.playback
        self.record = record
        self.channel = channel
        self.arrived = monotonic() if record is None else record.started
        self.admitted: float | None = None  # When it left the queue.
        self.first_token: float | None = None
        self.aborted: Stopper | None = None
        self.late = self.aborts_on_resume = self.is_hung = False
        self.aborted_choices = _NO_CHOICES
        self.is_working = False  # A worker has its playback.
        self.changes: list[Callable[[], None]] = []  # Those that wait for a worker to make them.
        self.parting: Work[None] | None = None  # What must be over before its last bytes leave.
        self.aborted_ids: tuple[str, ...] = ()
        self._future: asyncio.Future[None] | None = None

    @property
    def request(self) -> ParsedRequest | None:
        return self.response.request

    @property
    def encoder(self) -> Encoder | None:
        return None if self.playback.encoded is None else self.playback.encoded.encoder

    @property
    def reply_id(self) -> str:
        return self.playback.reply_id

    @property
    def context_tokens(self) -> int:
        return self.playback.context_tokens

    def mark(self, what: str) -> None:
        if self.record is not None:
            self.record.mark(what, monotonic())

    def change(self, make: Callable[[], None]) -> None:
        """Do something to its playback between two steps: now if that is quick, or else before the next."""
        if self.playback.is_large or self.is_working or self.changes:
            self.changes.append(make)
        else:
            make()

    def abort(self, by: Stopper, *, silent: bool = False) -> None:
        """Of a `silent` death its client is not told."""
        self.aborted = by
        death = Refusal(500, ENGINE_FAILURE, "engine", fatal=True, silent=silent)
        self.change(partial(self.playback.interrupt, death if by == "death" else None))
        self.mark(_MARKS[by])
        self.wake()

    def abort_on_resume(self) -> None:
        if not self.aborts_on_resume:
            self.aborts_on_resume = True
            self.mark("marked to be aborted")

    def abort_choices(self, chosen: frozenset[int]) -> bool:
        if len(chosen | self.aborted_choices) >= len(self.playback.choices):
            return False
        self.aborted_choices |= chosen
        self.change(partial(self.playback.abort_choices, chosen))
        self.mark(f"aborted choice {', '.join(map(str, sorted(chosen)))}")
        return True

    def hang(self) -> None:
        """It sends nothing more, until it is killed or its client leaves."""
        if not self.is_hung:
            self.is_hung = True
            self.mark("the server hung")
            if self.record is not None:
                self.record.waits_for = "ever"

    def kill(self) -> None:
        self.channel.abort()
        self.wake()

    @property
    def is_open(self) -> bool:
        return self.record is not None and self.record.ended == "open"

    def dismiss(self) -> None:
        """A client tries again after a break, but not after a 400. That needs a head yet to be sent."""
        if self.record is not None and self.record.status is None and not self.channel.is_closed:
            self.channel.answer(400, *DISMISSAL)
        self.kill()

    def wake(self) -> None:
        if self._future is not None and not self._future.done():
            self._future.set_result(None)

    async def wait_for(self, work: Work[T], ticker: Ticker) -> T:
        if not work.future.done():
            ending = asyncio.wrap_future(work.future)
            ending.add_done_callback(lambda _: self.wake())
            try:
                while not work.future.done():
                    await self.sleep(ticker)
            finally:
                work.abandon()
                if not ending.cancel():
                    ending.exception()  # Or asyncio logs that nobody asked for it.
        return work.future.result()

    async def sleep(self, ticker: Ticker, deadline: float = inf) -> None:
        """Until the deadline, or until woken. The caller checks again what it was waiting for.

        A job that is hung sleeps for good.
        """
        loop = asyncio.get_running_loop()
        self._future = loop.create_future()
        timer = None
        if (left := deadline - monotonic()) <= _SHARED_WAIT:
            ticker.wake(self._future, deadline)
        elif left < inf:
            timer = loop.call_later(left, self.wake)
        try:
            if not self.channel.is_closed:
                await self._future
            while self.is_hung and not self.channel.is_closed:
                self._future = loop.create_future()
                await self._future
        finally:
            if timer is not None:
                timer.cancel()
        if self.channel.is_closed:
            raise Gone
