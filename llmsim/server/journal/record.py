"""What the journal keeps of an exchange while it is written: little, and nothing worked out yet."""

from collections.abc import Sequence
from copy import copy
from itertools import chain
from typing import Literal, NamedTuple

from llmsim import limits
from llmsim.faults.base import Fault
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest, Turn
from llmsim.journal import Ended
from llmsim.judging.problems import Unedited
from llmsim.pipeline.encoded import EncodedContent
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.response import Response
from llmsim.realtime import monotonic
from llmsim.server.journal.sent import SentBody
from llmsim.server.journal.whole import NO_BODY, WholeBody
from llmsim.wire.framing import Framing
from llmsim.wire.http import HttpRequest, RawHeaders, Refusal

_MOST_MARKS = 1000
_BETWEEN = b"\n"  # No header has one.


class Requested(NamedTuple):
    """What is kept of the parsed request."""

    max_tokens: int | None
    ignore_eos: bool
    stream: bool
    include_usage: bool
    names_tool: bool


_NOTHING_ASKED = Requested(None, False, False, False, False)


class Record:
    # These are seldom anything else, and every reply would pay for setting them. With 30 attributes of its
    # own, an object also gets a slower layout.
    unfired: Sequence[str] = ()
    marks: Sequence[tuple[str, float, int]] = ()
    dropped_tokens = False
    fired: Sequence[Fault] = ()
    unedited: Sequence[Unedited] | None = None  # For each choice, if a fault changed the frames.
    reached: Sequence[int] | None = None  # Each choice's tokens, if generation did not get to its end.
    batch: Sequence[Requested] = ()  # For each prompt, if they have parameters of their own.
    prompt_tokens: int | None = None  # Only where the scenario may falsify them.
    # What the body does not tell, since it has token ids or goes on with a stored conversation.
    earlier_turns: Sequence[Turn] = ()
    prompt: str | None = None
    failure: Refusal | None = None
    waits_for: Literal["ever", "test"] | None = None  # An endless stall, or a hold or pause.
    has_every_byte = False  # Its Content-Length has been sent, so the client sees nothing that follows.
    has_wrong_length = False
    leaks_reasoning = False

    def __init__(self, ordinal: int, http: HttpRequest, headers: RawHeaders, response: Response) -> None:
        self.ordinal = ordinal
        self.charged = 0  # What the ledger has it down for.
        self.method, self.path, self.body = http.method, http.path, http.body
        # Names and values in turn. One object is much quicker to keep and to free than dozens.
        self._headers = _BETWEEN.join(chain.from_iterable(headers))
        self.http_version, self.tls = http.version, http.tls
        self.connection, self.reused = http.connection, http.reused
        call, request = response.playback.call, response.request
        self.replica = call.scenario.replica
        self.protocol = None if call.route is None else call.route.protocol
        self.raw_path, self.query = http.raw_path, http.query
        self.framing: Framing | None = None  # The body's, if llmsim encoded it.
        self.asked = _NOTHING_ASKED if request is None else _asked(request)
        if request is not None and request.batch:
            self.batch = [_asked(one) for one in request.batch]
        self.started = monotonic()
        self.duration: float | None = None
        self.status: int | None = None
        self.ended: Ended = "open"
        self.choices: Sequence[Outcome] = ()
        self.reached_end = False
        self.sent: SentBody | WholeBody = NO_BODY
        self.request_cost = 1500 + len(http.body) + len(self._headers)
        if request is not None and (request.earlier_turns or request.prompts[0].ids is not None):
            self.earlier_turns, self.prompt = request.earlier_turns, request.asked
            self.request_cost += sum([len(prompt.text) for prompt in request.prompts])
        self.take(response)

    def take(self, response: Response) -> None:
        """Note which response is to be played. A callback's comes later than the request."""
        self.rule, self.reply, self.refusal = response.rule, response.playback.reply, response.refusal
        self._playback: Playback | None = response.playback
        if self.refusal is not None:  # Without its traceback, which would keep the whole request.
            self.refusal = Refusal(self.refusal.status, self.refusal.message[:2000], self.refusal.cause)

    @property
    def headers(self) -> RawHeaders:
        fields = iter(self._headers.split(_BETWEEN))
        return [*zip(fields, fields, strict=False)]

    @property
    def parsed(self) -> bool:
        return self.asked is not _NOTHING_ASKED

    def asked_of(self, choice: int) -> Requested:
        return self.batch[choice * len(self.batch) // len(self.choices)] if self.batch else self.asked

    @property
    def unmatched(self) -> bool:
        return self.refusal is not None and self.refusal.cause == "unmatched"

    @property
    def cut(self) -> bool:
        """Whether the server ended the reply before the client could have all of it."""
        if self.ended in ("open", "client_left"):
            return False
        broke = self.ended != "clean" and not self.has_every_byte
        return broke or self.has_wrong_length or not self.reached_end

    @property
    def sent_all(self) -> bool:
        ended = self.ended not in ("open", "client_left")
        return ended and not (self.cut or self.dropped_tokens) and self.failure is None

    @property
    def truncated(self) -> bool:
        return self.sent.truncated

    @property
    def cost(self) -> int:
        """About how many bytes of memory it takes."""
        return self.request_cost + self.sent.cost + 600 * len(self.choices)

    def mark(self, what: str, now: float) -> None:
        if len(self.marks) < _MOST_MARKS:
            self.marks = (*self.marks, (what, now, self.sent.frames))

    def end(self, ended: Ended) -> None:
        playback, self._playback = self._playback, None
        assert playback is not None
        self.ended, self.duration = ended, monotonic() - self.started
        self._take_from(playback)
        if playback.triggers:
            self.unfired = [fault.summary for fault in playback.unfired]

    def snapshot(self) -> "Record":
        """A record that no longer changes, so that another thread can read it."""
        if self._playback is None:
            return self
        still = copy(self)
        still._take_from(self._playback)
        still.sent, still._playback = self.sent.snapshot(), None
        return still

    def _take_from(self, playback: Playback) -> None:
        self.framing, self.choices, self.reached_end = (
            playback.framing,
            playback.choices,
            playback.reached_end,
        )
        if self.ended in ("open", "client_left"):
            self.reached = playback.tokens_so_far
        if playback.triggers:
            self.fired = [trigger.fault for trigger in playback.triggers if trigger.fired]
            self.dropped_tokens = playback.dropped_tokens
        if (encoded := playback.encoded) is None:
            return
        if encoded.failure is not None:
            self.failure = encoded.failure.with_traceback(None)
        if self.fired or self.reply.usage is not None:
            self.prompt_tokens = encoded.plan.request.prompt_tokens
        detokenizer = encoded.encoder.detokenizer
        is_edited = self.fired and any(fault.changes_frames for fault in self.fired)
        if (is_edited or detokenizer.loses_calls()) and not self.truncated:
            self.unedited = _unedited(encoded)
        if detokenizer.leaks_reasoning():
            self.leaks_reasoning = True


def _unedited(encoded: EncodedContent) -> list[Unedited] | None:
    encoder = encoded.encoder  # Once, as a worker may be replacing it.
    request, choices = encoder.plan.request, encoder.plan.choices
    if sum([choice.tokens for choice in choices]) > limits.SENT_BYTES // 8:
        return None
    return [
        Unedited(request.prompt_of(one.index).text if encoder.echoes else "", encoder.detokenizer.parts(one))
        for one in choices
    ]


def _asked(request: ParsedRequest) -> Requested:
    return Requested(
        request.max_tokens,
        request.ignore_eos,
        request.stream,
        request.include_usage,
        request.named_tool is not None,
    )
