"""A response: the playback of a reply, and what the server needs to know of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline.cases.overlay import Laid
from llmsim.pipeline.matching import Callback, Entry
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.replies import plain_answer, refusal_reply
from llmsim.scenario.defaults import with_defaults
from llmsim.scenario.schema import Reply
from llmsim.seeds import Seed
from llmsim.wire.http import Answer, Refusal


class Awaited(NamedTuple):
    """A callback for the server to run, and what makes the response from its result."""

    callback: Callback
    finish: Callable[[Reply | Refusal], "Response"]


class PutOff(NamedTuple):
    """Costly `work` that any thread may do. The server's own thread then passes its result to `finish`."""

    work: Callable[[], "Response"]
    finish: Callable[["Response"], "Response"]


@dataclass(slots=True)
class Response:
    playback: Playback
    journaled: bool = False  # A generation request, or one that a `path` rule answered. It takes an ordinal.
    request: ParsedRequest | None = None
    rule: str | None = None
    refusal: Refusal | None = None
    seed: Seed | None = None
    steers: bool = False  # It paused, resumed or aborted other requests.
    note: str | None = None  # Something that the log should say.
    laid: Laid | None = None  # In a sweep.
    # With either of these the playback is empty, and is never played.
    awaited: Awaited | None = None
    put_off: PutOff | None = None


def refused(dialect: Dialect, call: Call, refusal: Refusal, request: ParsedRequest | None = None) -> Response:
    playback = refusal_reply(dialect, call, refusal, request)
    return Response(playback=playback, journaled=call.generates, request=request, refusal=refusal)


def awaiting(
    dialect: Dialect,
    call: Call,
    entry: Entry,
    request: ParsedRequest | None,
    answer: Callable[[Entry], Response],
) -> Response:
    """What stands for the response until the rule's callback has returned."""
    assert entry.callback is not None

    def finish(result: Reply | Refusal) -> Response:
        try:
            if isinstance(result, Refusal):
                raise result
            if request is None and result.scripts_output:
                raise Refusal(
                    400, f"llmsim: nothing is generated on {call.http.path:.80}: return `http`.", "callback"
                )
            return answer(entry.with_reply(with_defaults(result, entry.reply)))
        except Refusal as refusal:
            return replace(refused(dialect, call, refusal, request), journaled=True, rule=entry.name)

    return Response(
        playback=plain_answer(dialect, call, Answer()),
        journaled=True,
        request=request,
        rule=entry.name,
        awaited=Awaited(entry.callback, finish),
    )
