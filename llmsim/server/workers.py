"""Run what may take long on another thread, so that the loop goes on serving.

The loop first stands still for a moment. Most such work is over by then, and so keeps its place among the
other things that the loop does. Only work that outlasts the moment runs beside them.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

MOMENT = 0.01
# Each system call of the loop lets a worker run for this long. Python's usual 5 ms would add up.
_SWITCH_INTERVAL = 0.0002
_IDLE_SECONDS = 10


class Work(Generic[T]):
    """It begins at once, and runs to its end even if nobody waits for it any more."""

    def __init__(self, function: Callable[[], T]) -> None:
        self.future: Future[T] = Future()
        _POOL.run(function, self.future)
        if wait([self.future], MOMENT).not_done:
            _POOL.share_time_with(self.future)

    async def result(self) -> T:
        if not self.future.done():
            await asyncio.wrap_future(self.future)
        return self.future.result()


async def aside(function: Callable[[], T]) -> T:
    """The function may touch no socket and nothing of asyncio's. The server's state may change under it."""
    return await Work(function).result()


class _Pool:
    """The standard library's joins its threads at exit, so that a signal would have to wait for them."""

    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self._queue: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lock = threading.RLock()
        self._long = 0  # Works that have outlasted the moment.
        self._usual_interval = sys.getswitchinterval()

    def run(self, function: Callable[[], T], future: Future[T]) -> None:
        future.set_running_or_notify_cancel()
        self._queue.put((function, future))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="llmsim worker", daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                self._perform(*self._queue.get(timeout=_IDLE_SECONDS))
            except Empty:
                if self._idle.acquire(blocking=False):
                    return

    def _perform(self, function: Callable[[], T], future: Future[T]) -> None:
        try:
            result = function()
        except BaseException as error:
            self._idle.release()
            future.set_exception(error)
        else:
            self._idle.release()
            future.set_result(result)

    def share_time_with(self, future: Future[Any]) -> None:
        """Switch threads often until it is done. The setting is the whole process's, so it is put back."""
        with self._lock:
            if not self._long:
                self._usual_interval = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual_interval, _SWITCH_INTERVAL))
            self._long += 1
        future.add_done_callback(self._note_end)

    def _note_end(self, _: Future[Any]) -> None:
        with self._lock:
            self._long -= 1
            if not self._long:
                sys.setswitchinterval(self._usual_interval)


_POOL = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.start_over)  # The child has none of the threads.
