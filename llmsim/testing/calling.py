"""Call the user's code once for `check`, and get control back if it outlasts its time.

The code runs where the test does, since it may use that thread's things, such as a database connection.
"""

import asyncio
import inspect
import signal
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any

from llmsim.judging.application import Conclusion
from llmsim.realtime import monotonic
from llmsim.testing.checking import Check
from llmsim.testing.threads import runs_on_asyncio

_INSISTENCE = 0.5  # Seconds between interruptions of code that goes on all the same.


class _OutOfTime(BaseException):
    """No `except Exception` stops it."""


class _Watchdog:
    def __init__(self, check: Check, interrupt: Callable[[], object]) -> None:
        self.has_fired = False
        self._check, self._interrupt = check, interrupt
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="llmsim check", daemon=True)

    def __enter__(self) -> "_Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        began, allowed = monotonic(), self._check.timeout
        while monotonic() < began + allowed:
            if self._done.wait(max(0.05, began + allowed - monotonic())):
                return
            with suppress(ValueError, OSError):  # The code has reset the server, or that has gone.
                allowed = self._check.allowance()
        self.has_fired = True
        self._interrupt()
        while not self._done.wait(_INSISTENCE):
            with suppress(ValueError, OSError):
                self._check.end()  # The code may be waiting for a request of another thread's.
            self._interrupt()


def call(check: Check, code: Callable[[], object]) -> Conclusion:
    can_be_signalled = (
        hasattr(signal, "pthread_kill") and threading.current_thread() is threading.main_thread()
    )
    conclusion = _call_here(check, code) if can_be_signalled else _call_aside(check, code)
    if inspect.isawaitable(conclusion.value):
        if inspect.iscoroutine(conclusion.value):
            conclusion.value.close()
        raise TypeError("llmsim: this function is async: use `await llmsim.aio.check(...)`")
    return _finished(conclusion)


def _conclusion_of(code: Callable[[], object]) -> Conclusion:
    try:
        return Conclusion(value=code())
    except (Exception, SystemExit) as error:
        return Conclusion(error=error)


def _finished(conclusion: Conclusion) -> Conclusion:
    if inspect.isgenerator(conclusion.value) or inspect.isasyncgen(conclusion.value):
        raise TypeError(
            "llmsim: this function returned a generator: have it join the pieces, and return the answer"
        )
    return conclusion


def _call_here(check: Check, code: Callable[[], object]) -> Conclusion:
    """A signal ends a sleep or a read in the main thread. SIGALRM is left to the code's own deadlines."""
    is_running, main = True, threading.get_ident()

    def stop(*_: object) -> None:
        if is_running:
            raise _OutOfTime

    with (
        _handling(signal.SIGUSR2, stop),
        _Watchdog(check, lambda: signal.pthread_kill(main, signal.SIGUSR2)) as watchdog,
    ):
        try:
            conclusion = _conclusion_of(code)
            is_running = False
        except (_OutOfTime, BaseExceptionGroup):
            is_running = False
            if not watchdog.has_fired:
                raise
        finally:
            is_running = False
    return Conclusion(hung=True) if watchdog.has_fired else conclusion


@contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if before is None else before)


def _call_aside(check: Check, code: Callable[[], object]) -> Conclusion:
    """Without signals, code that hangs can only be left behind on a thread of its own."""
    conclusions: list[Conclusion | BaseException] = []
    over = threading.Event()

    def run() -> None:
        try:
            conclusions.append(_conclusion_of(code))
        except BaseException as error:  # Such as pytest's own fail and skip.
            conclusions.append(error)
        over.set()

    with _Watchdog(check, over.set) as watchdog:
        threading.Thread(
            target=copy_context().run, args=(run,), name="llmsim checked code", daemon=True
        ).start()
        over.wait()
    if watchdog.has_fired:
        return Conclusion(hung=True)
    if isinstance(conclusions[0], BaseException):
        raise conclusions[0]
    return conclusions[0]


async def call_async(check: Check, code: Callable[[], Awaitable[object]]) -> Conclusion:
    async def run() -> Conclusion:
        try:
            value = code()
            return Conclusion(value=await value if inspect.isawaitable(value) else value)
        except (Exception, SystemExit) as error:
            return Conclusion(error=error)

    return _finished(await (_on_asyncio if runs_on_asyncio() else _on_trio)(check, run))


async def _on_asyncio(check: Check, run: Callable[[], Any]) -> Conclusion:
    task: asyncio.Task[Conclusion] = asyncio.create_task(run())
    with _Watchdog(check, lambda: task.get_loop().call_soon_threadsafe(task.cancel)) as watchdog:
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
    if watchdog.has_fired:
        return Conclusion(hung=True)
    return Conclusion(error=asyncio.CancelledError()) if task.cancelled() else task.result()


async def _on_trio(check: Check, run: Callable[[], Any]) -> Conclusion:
    import trio

    token, conclusion = trio.lowlevel.current_trio_token(), Conclusion(hung=True)
    with trio.CancelScope() as scope, _Watchdog(check, lambda: token.run_sync_soon(scope.cancel)) as watchdog:
        conclusion = await run()
    return Conclusion(hung=True) if watchdog.has_fired else conclusion
