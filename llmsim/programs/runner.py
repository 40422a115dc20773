"""Run the program once for a trial, in a space or on a server of its own, and with a deadline."""

import os
import subprocess
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

from llmsim import limits
from llmsim.journal import Exchange
from llmsim.judging.application import Conclusion
from llmsim.judging.printed import Printed
from llmsim.programs.environment import environment_of
from llmsim.programs.process import Process
from llmsim.realtime import monotonic
from llmsim.scenario.failures import refuses_port
from llmsim.scenario.schema import Scenario
from llmsim.testing.controls import Controls
from llmsim.testing.remote import RemoteSimulator
from llmsim.testing.simulator import Simulator
from llmsim.testing.trials import Ruling, Trials
from llmsim.testing.watchdog import Watchdog

STARTING = 3  # A program has so many timeouts in which to make its first request.
_LOOKING = 0.05  # Seconds between looks for that request.


class CheckError(Exception):
    """The check could not be made, which is neither a pass nor a finding."""


@dataclass(frozen=True, kw_only=True)
class ProgramRun:
    ruling: Ruling
    exchanges: list[Exchange]
    status: int | None  # None if its time ran out.
    stdout: str
    stderr: str

    @property
    def ending(self) -> str:
        if self.status is None:
            return "no end in time"
        return f"exit status {self.status}" if self.status >= 0 else f"signal {-self.status}"


class Runner:
    """Threads may share it."""

    def __init__(
        self,
        root: Simulator,
        command: Sequence[str],
        timeout: float,
        clients: Collection[str] | None = None,
    ) -> None:
        self.root, self.timeout, self._clients = root, timeout, clients
        self._command, self._numbers = command, count(1)
        # Starting takes most of a program's CPU. With more at once, their own deadlines could run out.
        self._starts = threading.Semaphore(cores())
        self._lock = threading.Lock()
        self._running: set[Process] = set()
        self._has_stopped = False

    @contextmanager
    def case(self, own: Scenario, case: Scenario, accepted: Collection[str] = ()) -> Iterator[Trials]:
        """The trials of a case that is laid over the program's own answer."""
        with self._own_server() if refuses_port(case) else self._space() as server:
            server.load(own)
            server._call("PUT", "/_llmsim/case", case, fault="never")
            try:
                yield Trials(server, accepted, self.timeout)
            except ValueError as error:  # A control refused.
                raise CheckError(f"the command must leave the control routes alone. {error}") from None

    def _own_server(self) -> Simulator:
        return Simulator(tls=self.root._certificate or False)

    @contextmanager
    def _space(self) -> Iterator[Controls]:
        space = RemoteSimulator._of(self.root)._space(f"check-{next(self._numbers)}")
        yield space
        space._call("DELETE", "/")

    def run(self, trials: Trials) -> ProgramRun:
        """Run the trial that has begun."""
        with self._starts:
            process = self._start(trials)
            in_time = self._await_request(process, trials)
        if not in_time:
            process.kill()
        with Watchdog(trials, process.kill) as watchdog:
            process.ended.wait()
        with self._lock:
            self._running.remove(process)
        status = process.status if in_time and not watchdog.has_fired else None
        stdout, stderr = process.stdout.text(), process.stderr.text()
        if status is None:
            conclusion = Conclusion(hung=True)
        elif status:
            conclusion = Conclusion(error=subprocess.CalledProcessError(status, self._command))
        elif process.stdout.overflowed:
            raise CheckError(f"the command printed over {limits.PRINTED_BYTES // limits.MIB} MiB on stdout")
        else:
            conclusion = Conclusion(value=Printed(stdout))
        ruling = trials.weigh(conclusion)
        return ProgramRun(
            ruling=ruling, exchanges=trials.exchanges(ruling), status=status, stdout=stdout, stderr=stderr
        )

    def _start(self, trials: Trials) -> Process:
        with self._lock:
            if self._has_stopped:
                raise CheckError("the check was stopped")
            try:
                process = Process(self._command, environment_of(trials.controls, self._clients))
            except OSError as error:
                raise CheckError(f"cannot run {self._command[0]}: {error.strerror}") from None
            self._running.add(process)
        return process

    def _await_request(self, process: Process, trials: Trials) -> bool:
        """Whether it made one, or ended, in time."""
        deadline = monotonic() + STARTING * self.timeout
        while not (process.ended.wait(_LOOKING) or trials.attempts_so_far()):
            if monotonic() > deadline:
                return False
        return True

    def stop(self) -> None:
        """End the programs that are running, and start no more."""
        with self._lock:
            self._has_stopped = True
            for process in self._running:
                process.kill()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
