"""Interrupt the code of a trial when its time is up."""

import threading
from collections.abc import Callable
from contextlib import suppress

from llmsim.realtime import monotonic
from llmsim.testing.trials import Trials

_INSISTENCE = 0.5  # Seconds between interruptions of code that goes on all the same.


class Watchdog:
    def __init__(self, trials: Trials, interrupt: Callable[[], object]) -> None:
        self.has_fired = False
        self._trials, self._interrupt = trials, interrupt
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="llmsim check", daemon=True)

    def __enter__(self) -> "Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        began, allowed = monotonic(), self._trials.timeout
        while monotonic() < began + allowed:
            if self._done.wait(max(0.05, began + allowed - monotonic())):
                return
            with suppress(ValueError, OSError):  # The code has reset the server, or that has gone.
                allowed = self._trials.allowance()
        self.has_fired = True
        self._interrupt()
        while not self._done.wait(_INSISTENCE):
            with suppress(ValueError, OSError):
                self._trials.end()  # The code may be waiting for a request of another thread's.
            self._interrupt()
