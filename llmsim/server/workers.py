"""Run what may take long on another thread, so that the loop goes on serving.

The loop first stands still for a moment. Most such work is over by then, and so keeps its place among the
other things that the loop does. Only work that outlasts the moment runs beside them.
"""

import asyncio
import atexit
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

MOMENT = 0.005
# Each system call of the loop lets a worker run for this long. Python's usual 5 ms would add up.
SWITCH_INTERVAL = 0.0002
_IDLE_SECONDS = 10
_GRACE = 1.0  # For abandoned work. It may be in the middle of an import, which is best left to finish.


class Abandoned(BaseException):
    """Raised in a worker, wherever it is."""


class Work(Generic[T]):
    """It begins at once."""

    def __init__(self, function: Callable[[], T]) -> None:
        self.future: Future[T] = Future()
        self.future.set_running_or_notify_cancel()
        self._function: Callable[[], T] | None = function
        self._thread: int | None = None
        self._ending = threading.Lock()  # Whoever takes it first, the worker or `stop`, ends the work.
        _POOL.run(self)
        if wait([self.future], MOMENT).not_done:
            _POOL.share_time_with(self)

    async def result(self) -> T:
        if not self.future.done():
            await asyncio.wrap_future(self.future)
        return self.future.result()

    def abandon(self) -> None:
        """Nobody wants its result any more. It could go on for minutes, and slow all that follows."""
        if not self.future.done():
            timer = threading.Timer(_GRACE, self.stop)  # The loop may be about to close.
            timer.daemon = True
            timer.start()

    def stop(self) -> None:
        from ctypes import c_ulong, py_object, pythonapi

        if self._thread is not None and self._ending.acquire(blocking=False):
            pythonapi.PyThreadState_SetAsyncExc(c_ulong(self._thread), py_object(Abandoned))

    def perform(self, on_idle: Callable[[], None]) -> None:
        """`on_idle` comes before the result, so that the work which follows can have the same thread."""
        try:
            self._thread = threading.get_ident()
            result = self._call()
        except BaseException as error:
            on_idle()
            self.future.set_exception(error)
        else:
            on_idle()
            self.future.set_result(result)

    def _call(self) -> T:
        function, self._function = self._function, None
        assert function is not None
        try:
            return function()
        finally:
            if not self._ending.acquire(blocking=False) and not isinstance(sys.exception(), Abandoned):
                threading.Event().wait(_GRACE)  # It is on its way, and must not hit the next work.


async def aside(function: Callable[[], T]) -> T:
    """The function may touch no socket and nothing of asyncio's. The server's state may change under it."""
    work = Work(function)
    try:
        return await work.result()
    finally:
        work.abandon()


def are_busy() -> bool:
    return bool(_POOL.long)


class _Pool:
    """The standard library's joins its threads at exit, so that a signal would have to wait for them."""

    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self.long: dict[Future[Any], Work[Any]] = {}  # What has outlasted the moment.
        self._queue: SimpleQueue[Work[Any]] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._lock = threading.Lock()
        self._usual_interval = sys.getswitchinterval()

    def run(self, work: Work[Any]) -> None:
        self._queue.put(work)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="llmsim worker", daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                self._queue.get(timeout=_IDLE_SECONDS).perform(self._idle.release)
            except Empty:
                if self._idle.acquire(blocking=False):
                    return

    def share_time_with(self, work: Work[Any]) -> None:
        """Switch threads often until it is done. The setting is the whole process's, so it is put back."""
        with self._lock:
            if not self.long:
                self._usual_interval = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual_interval, SWITCH_INTERVAL))
            self.long[work.future] = work
        work.future.add_done_callback(self._note_end)

    def _note_end(self, future: Future[Any]) -> None:
        with self._lock:
            del self.long[future]
            if not self.long:
                sys.setswitchinterval(self._usual_interval)

    def stop_all(self) -> None:
        """At exit, Python ends threads in a way that aborts the process if one is in pydantic-core."""
        running = self.long.copy()
        for work in running.values():
            work.stop()
        wait(running, _GRACE)


_POOL = _Pool()
atexit.register(_POOL.stop_all)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_POOL.start_over)  # The child has none of the threads.
