"""Waiting: on timers that many streams share, and for conditions.

The server never calls `asyncio.sleep`, which the test beside it may have mocked.
"""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Generator
from math import ceil
from types import coroutine
from typing import Any, TypeVar

from llmsim.realtime import monotonic
from llmsim.server.bursts import BurstSelector

T = TypeVar("T")
_CTRL_C_WAITS = sys.platform == "win32"  # It does not interrupt select().


class RealTimeLoop(asyncio.SelectorEventLoop):
    """Its timers run under a frozen clock. On Windows the default loop would close sockets differently."""

    time = staticmethod(monotonic)

    def __init__(self) -> None:
        super().__init__(BurstSelector())


def run_command(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run` for a command that serves."""

    def wake() -> None:
        runner.get_loop().call_later(0.2, wake)

    with asyncio.Runner(loop_factory=RealTimeLoop) as runner:
        if _CTRL_C_WAITS:
            wake()
        return runner.run(main)


@coroutine
def let_others_run(turns: int = 1) -> Generator[None, None, None]:
    for _ in range(turns):
        yield


async def sleep(seconds: float) -> None:
    await asyncio.wait([asyncio.get_running_loop().create_future()], timeout=seconds)


class Ticker:
    """One timer per millisecond, however many streams wake in it. A timer each makes them all late."""

    def __init__(self) -> None:
        self._due: dict[int, list[asyncio.Future[None]]] = {}

    def wake(self, future: asyncio.Future[None], deadline: float) -> None:
        tick = ceil(deadline * 1000)
        if tick in self._due:
            self._due[tick].append(future)
        else:
            self._due[tick] = [future]
            future.get_loop().call_later(tick / 1000 - monotonic(), self._fire, tick)

    def _fire(self, tick: int) -> None:
        for future in self._due.pop(tick):
            if not future.done():
                future.set_result(None)


class Signal:
    """Lets a control route wait for a condition without polling."""

    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], Callable[[], bool]] = {}

    def changed(self) -> None:
        for future, holds in self._waiting.items():
            if not future.done() and holds():
                future.set_result(None)

    async def until(self, holds: Callable[[], bool], timeout: float | None = None) -> bool:
        """Whether the condition came to hold in time."""
        if holds():
            return True
        future = asyncio.get_running_loop().create_future()
        self._waiting[future] = holds
        try:
            return bool((await asyncio.wait([future], timeout=timeout))[0])
        finally:
            del self._waiting[future]
