"""Call the user's code once for `check`, and get control back if it outlasts its time.

The code runs where the test does, since it may use that thread's things, such as a database connection.
"""

import asyncio
import inspect
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from llmsim.judging.application import Conclusion
from llmsim.testing.threads import runs_on_asyncio
from llmsim.testing.trials import Trials
from llmsim.testing.watchdog import Watchdog


class _OutOfTime(BaseException):
    """No `except Exception` stops it."""


def call(trials: Trials, code: Callable[[], object]) -> Conclusion:
    can_be_signalled = (
        hasattr(signal, "pthread_kill") and threading.current_thread() is threading.main_thread()
    )
    conclusion = _call_here(trials, code) if can_be_signalled else _call_aside(trials, code)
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


def _call_here(trials: Trials, code: Callable[[], object]) -> Conclusion:
    """A signal ends a sleep or a read in the main thread. SIGALRM is left to the code's own deadlines."""
    is_running, main = True, threading.get_ident()

    def stop(*_: object) -> None:
        if is_running:
            raise _OutOfTime

    with (
        _unreported_in_finalizers(),
        _handling(signal.SIGUSR2, stop),
        Watchdog(trials, lambda: signal.pthread_kill(main, signal.SIGUSR2)) as watchdog,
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
def _unreported_in_finalizers() -> Iterator[None]:
    """Python drops an exception there and reports it, which pytest may turn into a failure."""
    report = sys.unraisablehook
    sys.unraisablehook = lambda found: None if found.exc_type is _OutOfTime else report(found)
    try:
        yield
    finally:
        sys.unraisablehook = report


@contextmanager
def _handling(number: int, handler: Callable[..., None]) -> Iterator[None]:
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, signal.SIG_DFL if before is None else before)


def _call_aside(trials: Trials, code: Callable[[], object]) -> Conclusion:
    """Without signals, code that hangs can only be left behind on a thread of its own."""
    conclusions: list[Conclusion | BaseException] = []
    over = threading.Event()

    def run() -> None:
        try:
            conclusions.append(_conclusion_of(code))
        except BaseException as error:  # Such as pytest's own fail and skip.
            conclusions.append(error)
        over.set()

    with Watchdog(trials, over.set) as watchdog:
        threading.Thread(
            target=copy_context().run, args=(run,), name="llmsim checked code", daemon=True
        ).start()
        over.wait()
    if watchdog.has_fired:
        return Conclusion(hung=True)
    if isinstance(conclusions[0], BaseException):
        raise conclusions[0]
    return conclusions[0]


async def call_async(trials: Trials, code: Callable[[], Awaitable[object]]) -> Conclusion:
    async def run() -> Conclusion:
        try:
            value = code()
            return Conclusion(value=await value if inspect.isawaitable(value) else value)
        except (Exception, SystemExit) as error:
            return Conclusion(error=error)

    return _finished(await (_on_asyncio if runs_on_asyncio() else _on_trio)(trials, run))


async def _on_asyncio(trials: Trials, run: Callable[[], Any]) -> Conclusion:
    task: asyncio.Task[Conclusion] = asyncio.create_task(run())
    with Watchdog(trials, lambda: task.get_loop().call_soon_threadsafe(task.cancel)) as watchdog:
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
    if watchdog.has_fired:
        return Conclusion(hung=True)
    return Conclusion(error=asyncio.CancelledError()) if task.cancelled() else task.result()


async def _on_trio(trials: Trials, run: Callable[[], Any]) -> Conclusion:
    import trio

    token, conclusion = trio.lowlevel.current_trio_token(), Conclusion(hung=True)
    with trio.CancelScope() as scope, Watchdog(trials, lambda: token.run_sync_soon(scope.cancel)) as watchdog:
        conclusion = await run()
    return Conclusion(hung=True) if watchdog.has_fired else conclusion
