"""What other clients feel meanwhile. It has a process of its own, so that reading a reply cannot delay it."""

import multiprocessing
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from multiprocessing.connection import Connection
from typing import NamedTuple

from bench.costly.client import fetch, send

_PACE = 0.01
_SPACE = "/s/watcher"  # Which the input's scenario, pauses and aborts do not touch.
_SCENARIO = b'{"tokens":100000,"timing":{"itl":%f}}' % _PACE
_REQUEST = b'{"messages":[{"role":"user","content":"Hello"}],"stream":true}'


class Delay(NamedTuple):
    seconds: float
    middle: float  # By time.monotonic().


@contextmanager
def watching(port: int) -> Iterator[dict[str, Delay]]:
    """Once it is over, the map has the worst delay of `health` and of `stream`."""
    assert fetch(port, "PUT", f"{_SPACE}/_llmsim/scenario", _SCENARIO, seconds=30).status in (200, 201, 204)
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_watch, args=(port, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        worst: dict[str, Delay] = ours.recv()
        yield worst
        ours.send("stop")
        worst.update(ours.recv())
    finally:
        process.kill()
        process.join()
        ours.close()


def _watch(port: int, parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it.
    beats = {"health": _health(port), "stream": _stream(port)}
    for source in beats.values():
        next(source)
    times = {name: [time.monotonic()] for name in beats}
    for name, source in beats.items():
        threading.Thread(target=_note, args=(source, times[name]), daemon=True).start()
    parent.send({})
    parent.recv()
    parent.send({name: _worst([*noted, time.monotonic()]) for name, noted in times.items()})


def _note(beats: Iterator[None], times: list[float]) -> None:
    with suppress(OSError):
        for _ in beats:
            times.append(time.monotonic())


def _worst(times: list[float]) -> Delay:
    return max(Delay(max(0, end - start - _PACE), (start + end) / 2) for start, end in pairwise(times))


def _health(port: int) -> Iterator[None]:
    while fetch(port, "GET", "/_llmsim/health", seconds=60).status == 200:
        yield
        time.sleep(_PACE)


def _stream(port: int) -> Iterator[None]:
    with send(port, "POST", f"{_SPACE}/v1/chat/completions", _REQUEST) as sock:
        sock.settimeout(60)
        while sock.recv(1 << 16):
            yield
