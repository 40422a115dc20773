"""What a client's connection has been used for, whichever HTTP it speaks."""

import asyncio
from collections.abc import Callable


class Connection:
    def __init__(self, number: int, transport: asyncio.Transport) -> None:
        self.number, self.transport = number, transport
        self.is_encrypted = transport.get_extra_info("sslcontext") is not None
        self.idle_timeout: float | None = None  # Seconds without a request after which it is closed.
        self.reused = False  # A request has come on it.
        self._in_flight = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    def begin_request(self) -> None:
        self.reused = True
        self._in_flight += 1
        if self._idle_timer is not None:
            self.cancel_idle_timer()

    def end_request(self, close: Callable[[], None]) -> None:
        """`close` is how its HTTP closes an idle connection."""
        self._in_flight -= 1
        if self.idle_timeout is not None and not self._in_flight and not self.transport.is_closing():
            self._idle_timer = asyncio.get_running_loop().call_later(self.idle_timeout, close)

    def cancel_idle_timer(self) -> None:
        if self._idle_timer is not None:
            self._idle_timer.cancel()
            self._idle_timer = None
