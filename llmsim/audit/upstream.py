"""llmsim as the gateway's upstream: a space for each request, and health checks that always pass."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

from llmsim.audit.leniency import acceptable
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.schema import Scenario
from llmsim.server.hub import ROOT, Hub
from llmsim.server.listener import Listener
from llmsim.server.space import Space
from llmsim.wire.http import HttpRequest

_MARK = re.compile(rb"audit[0-9a-f]{8}x\d+")
# Beside /health, which llmsim always has.
_HEALTH_PATHS = "/healthz /health_generate /health/ready /health/live /ready /readyz /live /livez /ping"
_MOST_REMEMBERED = 6


@dataclass
class Booking:
    """Where one of the audit's requests is answered."""

    mark: str
    scenario: Scenario
    space: Space
    framed: bool = True  # False if the gateway asked in HTTP/1.0.


class Upstream:
    def __init__(self, sock: socket.socket) -> None:
        rules = [{"when": {"path": path}, "http": {"body": ""}} for path in _HEALTH_PATHS.split()]
        self._hub = Hub(load_scenario({"text": "ok", "rules": rules}))
        self.listener = Listener(self._hub, sock, self._receive)
        self.asked_for: dict[str, None] = {}  # The first few methods and paths that came.
        self._bookings: dict[str, Booking] = {}
        self._run, self._numbers = os.urandom(4).hex(), count()  # New prompts, which no cache can answer.

    @property
    def was_called(self) -> bool:
        return self._hub.connections > 0

    @contextmanager
    def booked(self, scenario: Scenario) -> Iterator[Booking]:
        mark = f"audit{self._run}x{next(self._numbers)}"
        self._bookings[mark] = Booking(mark, scenario, self._hub.create(mark, scenario, shared=True))
        try:
            yield self._bookings[mark]
        finally:
            del self._bookings[mark]
            self._hub.remove(mark)

    def _receive(self, request: HttpRequest) -> tuple[str, HttpRequest]:
        """The space that the mark in its body names, and the request as that space's dialect takes it."""
        if len(self.asked_for) < _MOST_REMEMBERED:
            self.asked_for[f"{request.method} {request.path:.80}"] = None
        found = _MARK.search(request.body)
        booking = self._bookings.get(found[0].decode()) if found else None
        if booking is None:
            return ROOT, request
        booking.framed &= request.chunked_replies
        if booking.scenario.dialect is not None:
            headers, body = acceptable(request, booking.scenario)
            request = replace(request, headers=headers, body=body)
        return booking.mark, request
