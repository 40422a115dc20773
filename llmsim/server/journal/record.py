"""What the journal keeps of an exchange while it is written: little, and nothing worked out yet."""

from collections.abc import Sequence
from copy import copy
from itertools import chain

from llmsim.generation.outcome import Outcome
from llmsim.journal import Ended
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.responder import Response
from llmsim.realtime import monotonic
from llmsim.server.journal.sent import SentBody
from llmsim.wire.framing import Framing
from llmsim.wire.http import HttpRequest, RawHeaders

_MOST_MARKS = 1000


class Record:
    def __init__(self, ordinal: int, http: HttpRequest, headers: RawHeaders, response: Response) -> None:
        self.ordinal = ordinal
        self.method, self.path, self.headers, self.body = http.method, http.path, headers, http.body
        route = response.playback.call.route
        self.protocol = None if route is None else route.protocol
        self.framing: Framing | None = None  # The body's, if llmsim encoded it.
        self.rule = response.rule
        self.unmatched = response.refusal is not None and response.refusal.cause == "unmatched"
        self.max_tokens = None if response.request is None else response.request.max_tokens
        self.started = monotonic()
        self.duration: float | None = None
        self.status: int | None = None
        self.ended: Ended = "open"
        self.choices: Sequence[Outcome] = ()
        self.sent_all = False
        self.unfired: list[str] = []
        self.marks: list[tuple[str, float, int]] = []
        self.sent = SentBody()
        self.gzip = response.playback.reply.wire.gzip
        self._playback: Playback | None = response.playback
        self.request_cost = 1500 + len(http.body) + 150 * len(headers) + sum(map(len, chain(*headers)))

    @property
    def truncated(self) -> bool:
        return self.sent.truncated

    @property
    def cost(self) -> int:
        """About how many bytes of memory it takes."""
        return self.request_cost + self.sent.cost + 600 * len(self.choices)

    def mark(self, what: str, now: float) -> None:
        if len(self.marks) < _MOST_MARKS:
            self.marks.append((what, now, self.sent.frames))

    def end(self, ended: Ended) -> None:
        playback, self._playback = self._playback, None
        assert playback is not None
        self.ended, self.duration = ended, monotonic() - self.started
        self.framing = playback.framing
        self.choices = playback.choices
        self.sent_all = playback.sent_all and ended != "client_left"
        if playback.triggers:
            self.unfired = [fault.summary for fault in playback.unfired]

    def snapshot(self) -> "Record":
        """A record that no longer changes, so that another thread can read it."""
        if self._playback is None:
            return self
        still = copy(self)
        still.choices, still.framing, still._playback = self._playback.choices, self._playback.framing, None
        still.marks, still.sent = [*self.marks], self.sent.snapshot()
        return still
