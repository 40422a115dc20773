"""Try one input on a server of its own, under a cap on memory and time."""

import os
import re
import resource
import select
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from subprocess import Popen
from typing import NamedTuple

from bench.costly.client import Reply, fetch, read, send
from bench.costly.inputs import HOLD, Input
from bench.costly.watcher import watching
from e2e.running import free_port, listening

MEMORY_CAP = 3 << 30
LOAD_SECONDS = 15
SECONDS = 3  # For each other request, and for the exit.
_WAITING_SECONDS = 1  # For a reply that is scripted to outlast the trial.
_BUSY_SECONDS = 0.3  # Before SIGTERM, at most.
_PAGES = {name: f"/_llmsim/{name}" for name in ("journal", "overview", "verify")} | {"metrics": "/metrics"}


class Server(NamedTuple):
    process: Popen[bytes]
    port: int
    log: Path


class Step(NamedTuple):
    method: str
    path: str
    body: bytes = b""


@dataclass
class Trial:
    input: Input
    replies: dict[str, Reply] = field(default_factory=dict)  # By phase, for those that were reached.
    interruptions: list[Reply] = field(default_factory=list)
    delays: dict[str, tuple[float, str]] = field(default_factory=dict)  # The worst, and its phase.
    cpu_seconds: float = 0
    queued_seconds: float = 0  # The loop waited for a core. On a busy machine, that adds to the delays.
    added_bytes: int = 0  # At the peak of its resident memory.
    exit_seconds: float | None = None  # None if it died before SIGTERM.
    exit_status: int | None = None
    log: str = ""


def run(given: Input) -> Trial:
    trial, began = Trial(given), {}
    steps = {"load": Step("PUT", "/_llmsim/scenario", given.scenario), "reply": Step("POST", *given.request)}
    steps |= {name: Step("GET", path) for name, path in _PAGES.items()}
    with _serving() as server:
        with watching(server.port) as worst:
            cpu, queued, peak = _cpu_seconds(server), _queued_seconds(server), _peak_bytes(server)
            for phase, step in steps.items():
                began[phase] = time.monotonic()
                trial.replies[phase] = reply = _take(trial, server, phase, step)
                if (phase != "reply" and not reply.ended) or (
                    phase == "load" and (reply.status or 500) > 299
                ):
                    break
        for name, delay in worst.items():
            phases = [phase for phase, start in began.items() if start <= delay.middle]
            trial.delays[name] = delay.seconds, phases[-1] if phases else "load"
        trial.cpu_seconds, trial.added_bytes = _cpu_seconds(server) - cpu, max(0, _peak_bytes(server) - peak)
        trial.queued_seconds = _queued_seconds(server) - queued
        if server.process.poll() is None:
            slowest = max(trial.replies, key=lambda phase: trial.replies[phase].seconds)
            trial.exit_seconds = _exit_during(server, steps[slowest], trial.replies[slowest].seconds)
        trial.exit_status, trial.log = server.process.poll(), server.log.read_text(errors="replace")
    return trial


def idle_exit() -> float:
    """The seconds from SIGTERM to the exit of a server that has nothing to do."""
    times = []
    for _ in range(3):
        with _serving() as server:
            with watching(server.port):
                pass
            times.append(_exit_seconds(server))
    return median(times)


@contextmanager
def _serving() -> Iterator[Server]:
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        with listening(port, log, sys.executable, "-m", "llmsim", "serve", "--port", port) as process:
            resource.prlimit(process.pid, resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (60, 60))  # In case this process is killed.
            yield Server(process, port, log)


def _take(trial: Trial, server: Server, phase: str, step: Step) -> Reply:
    if phase != "reply":
        return fetch(server.port, *step, seconds=LOAD_SECONDS if phase == "load" else SECONDS)
    with ThreadPoolExecutor() as pool:
        interrupting = pool.submit(_interrupt, server, trial.input)
        reply = fetch(server.port, *step, seconds=_WAITING_SECONDS if trial.input.waits else SECONDS)
        trial.interruptions = interrupting.result()
    return reply


def _interrupt(server: Server, given: Input) -> list[Reply]:
    """If the reply is slow to reach its hold, they come wherever it is by then."""
    if given.interruptions:
        fetch(server.port, "GET", f"/_llmsim/holds/{HOLD}?timeout=1", seconds=SECONDS)
    return [fetch(server.port, "POST", *post, seconds=SECONDS) for post in given.interruptions]


def _exit_during(server: Server, step: Step, step_seconds: float) -> float:
    """Take the step again, and send SIGTERM before it is over."""
    with suppress(OSError), send(server.port, *step) as sock:
        read(sock, min(_BUSY_SECONDS, step_seconds / 2))
        return _exit_seconds(server)
    return _exit_seconds(server)


def _exit_seconds(server: Server) -> float:
    with open(os.pidfd_open(server.process.pid)) as exited:  # Popen.wait would poll, up to 50 ms apart.
        began = time.monotonic()
        server.process.terminate()
        select.select([exited], [], [], SECONDS)
        return time.monotonic() - began


def _cpu_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _queued_seconds(server: Server) -> float:
    with suppress(FileNotFoundError):  # Not every kernel counts them.
        return int(Path(f"/proc/{server.process.pid}/schedstat").read_text().split()[1]) / 1e9
    return 0


def _peak_bytes(server: Server) -> int:
    """A process that has died has none."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0
