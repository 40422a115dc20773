"""A space's outage: how each mode begins, whom it meets, and how it ends. This file owns that state."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

from llmsim.server.job import Job
from llmsim.server.log import inform, warn
from llmsim.server.transport.channel import Channel
from llmsim.wire.outage import Outage, OutageMode

if TYPE_CHECKING:
    from llmsim.server.hub import Hub
    from llmsim.server.space import Space


class Gate(Protocol):
    """The port that a hub is served on."""

    def refuse(self, spared: Iterable[Channel]) -> None: ...

    def listen(self) -> None:
        """Raises OSError if the port has been taken."""


class Outages:
    def __init__(self, space: "Space", hub: "Hub") -> None:
        self.mode: OutageMode | None = None
        self._space, self._hub = space, hub
        self._timer: asyncio.TimerHandle | None = None
        self._awaits_request = False  # A test asked for it, and it has yet to fail a request.

    def begin(self, outage: Outage, asker: Channel | None = None, *, is_ordered: bool = False) -> None:
        """It takes the place of any other. `asker` awaits the answer of the control that ordered it."""
        space = self._space
        if outage.mode != self.mode:
            self._leave_mode()
            # A client may fairly give up after a fatal error, and only the kernel knows whom it refuses.
            self._awaits_request = is_ordered and outage.mode != "refuse"
        self.mode, space.engine.unhealthy = outage.mode, outage.mode == "unhealthy"
        self._end_after(outage.seconds)
        length = "" if outage.seconds is None else f" for {outage.seconds:g} s"
        inform(space.name, f"The server is down ({outage.mode}){length}.")
        if outage.mode == "refuse":
            self._close_port(asker)
        elif outage.mode == "hang":
            for job in space.jobs:
                if not _is_ending(job):
                    self.meet(job)
        space.signal.changed()

    def meet(self, job: Job) -> None:
        """Let the outage act on a request."""
        refusal = job.response.refusal
        if self.mode == "hang":
            job.hang()
            self._awaits_request = False
        elif self.mode == "unhealthy" and refusal is not None and refusal.status == 503:
            job.mark("the server was unhealthy")
            self._awaits_request = False

    def end(self) -> None:
        """Serve again, with a live engine."""
        engine, was_down = self._space.engine, self.mode is not None
        self._leave_mode()
        if engine.dead:
            engine.dead = False
            engine.resume()
        if was_down:
            inform(self._space.name, "The outage is over.")

    def problems(self) -> list[str]:
        """For `verify`."""
        unmet = f"the outage `{self.mode}` never failed a request: none came its way while it lasted"
        return [unmet] if self._awaits_request else []

    def _close_port(self, asker: Channel | None) -> None:
        """It is every space's, so the requests of all are broken off."""
        assert self._hub.gate is not None
        spared = [] if asker is None else [asker]
        for space in self._hub.spaces.values():
            spared += [job.channel for job in space.jobs if _is_ending(job)]
        self._hub.gate.refuse(spared)
        self._hub.leftovers.clear()  # A retry may now be this test's own, of a first try that was refused.
        for space in self._hub.spaces.values():
            stopped = [job for job in space.jobs if not _is_ending(job)]
            for job in stopped:
                job.mark("the server went down")
            space.kill(stopped)

    def _leave_mode(self) -> None:
        space, mode = self._space, self.mode
        for problem in self.problems():
            space.traffic.complain(problem)
        self.mode, self._awaits_request, space.engine.unhealthy = None, False, False
        self._end_after(None)
        if mode == "hang":
            space.kill([job for job in space.jobs if job.is_hung])
        elif mode == "refuse":
            try:
                self._hub.listen()
            except OSError as error:
                space.traffic.complain(str(error.strerror))
                warn(space.name, str(error.strerror))

    def _end_after(self, seconds: float | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, self.end)


def _is_ending(job: Job) -> bool:
    """Whether all that is left of it are its last bytes, or its word of the engine's death."""
    has_ended = job.record is not None and not job.is_open
    return not job.is_hung and (has_ended or job.aborted == "death")
