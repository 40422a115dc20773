"""What chat, completions and generate share: unnamed frames with a finish reason per choice, then [DONE]."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from llmsim.generation.outcome import Cause, Outcome
from llmsim.jsonio import Json
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.payloads import of_each_choice
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.wire.http import CREATED, Refusal

DONE = b"[DONE]"


def _error_body_as_it_is(failure: Refusal, body: Any) -> Any:
    return body


@dataclass(frozen=True, kw_only=True)
class ChunkProfile:
    on_last_token: tuple[Cause, ...] = ("limit",)  # The endings that are reported on the last token's frame.
    continuous_usage: bool = True  # The server honours `continuous_usage_stats`.
    usage_per_choice: bool = False  # No frame has the usage of them all.
    ends_without_reason: bool = True  # A choice with no reason still gets a finish frame, and usage.
    # An in-stream error's payload, from the failure and the dialect's error body.
    error_frame: Callable[[Refusal, Any], Any] = _error_body_as_it_is
    done_after_error: bool = True
    echoes: bool = True  # On completions, the server honours `echo`.
    named_call_stops: bool = False  # On chat, the reason for the call of a named tool is `stop`.
    names_call_with_arguments: bool = False  # On chat, no frame has a call's name alone.


class ChunkEncoder(Encoder):
    """The shapes here are the least that the servers have in common."""

    chunk_profile: ClassVar[ChunkProfile] = ChunkProfile()
    chunk_object: ClassVar[str]
    body_object: ClassVar[str]

    def __init__(self, plan: ReplyPlan) -> None:
        super().__init__(plan)
        self.usage_on: str | None = None  # own, finish, or every (which has a frame of its own too).
        if self.request.include_usage and self.has_usage:
            continuous = self.request.continuous_usage and self.chunk_profile.continuous_usage
            self.usage_on = self.style.usage or ("every" if continuous else "own")

    # Shapes.

    def entry(self, delta: Delta) -> Json:
        """A frame's one entry of `choices`."""
        raise NotImplementedError

    def body_entry(self, choice: Outcome) -> Json:
        """An entry of the unary reply's `choices`."""
        raise NotImplementedError

    def envelope(self, object: str, choices: list[Json]) -> Json:
        return {
            "id": self.id,
            "object": object,
            "created": CREATED,
            "model": self.plan.model,
            "choices": choices,
        }

    def usage(self, counts: Counts) -> Json:
        return {
            "prompt_tokens": counts.prompt,
            "completion_tokens": counts.completion,
            "total_tokens": counts.total,
        }

    def running_usage(self, counts: Counts) -> Json:
        return self.usage(counts)

    def chunk(self, delta: Delta) -> Json:
        """A frame with tokens, or with the finish reason (`delta.final`), or both."""
        return self.envelope(self.chunk_object, [self.entry(delta)]) | self.usage_in(delta)

    def usage_chunk(self) -> Json:
        return self.envelope(self.chunk_object, []) | {"usage": self.usage(self.counts())}

    def body(self) -> Any:
        return self.body_envelope() | self.body_usage()

    # Parts of them.

    def body_envelope(self) -> Json:
        return self.envelope(self.body_object, of_each_choice(self.body_entry, self.choices))

    def body_usage(self) -> Json:
        return {"usage": self.usage(self.counts())} if self.has_usage else {}

    def usage_in(self, delta: Delta) -> Json:
        """The `usage` key of a frame that has a choice, if it gets one."""
        if self.usage_on == "every":
            return {"usage": delta.each(self._usage_so_far)}
        if self.usage_on == "finish" and delta.final:
            return {"usage": self.usage(self.counts())}
        return {}

    def _usage_so_far(self, delta: Delta) -> Json:
        return self.running_usage(self.counts_at(delta.choice, delta.last, delta.final))

    def reason_in(self, delta: Delta) -> str | None:
        return self.reason(delta.choice) if delta.final else None

    # The order of the frames.

    def finishes_on_last_token(self, choice: Outcome) -> bool:
        if choice.cause == "abort":
            return self.plan.abort_is_known
        if self.style.finish is not None:
            return self.style.finish == "last_token"
        return choice.cause in self.chunk_profile.on_last_token

    def kinds(self, delta: Delta) -> tuple[str, ...]:
        kinds: tuple[str, ...] = () if delta.part is None else (delta.part.kind,)
        if delta.final:
            kinds += ("finish", "usage") if self.usage_on == "finish" else ("finish",)
        return kinds

    def write(self, lane: Lane, delta: Delta) -> None:
        lane.add(self.chunk(delta), *self.kinds(delta), carrying=delta)

    def finish(self, lane: Lane, delta: Delta) -> None:
        if self._has_ending(lane.choice):
            delta.text = (
                lane.text_so_far.get("text", "") if self.cumulative else self.detokenizer.release(lane.choice)
            )
            self.write(lane, delta)

    def end(self, lane: Lane) -> None:
        own_frame = self.usage_on in ("own", "every") and not self.chunk_profile.usage_per_choice
        if own_frame and any(map(self._has_ending, self.choices)):
            lane.add(self.usage_chunk(), "usage")
        lane.add(DONE, "done")

    def _has_ending(self, choice: Outcome) -> bool:
        return self.chunk_profile.ends_without_reason or choice.lie != "none"

    def error(self, lane: Lane, failure: Refusal) -> None:
        lane.add(self.chunk_profile.error_frame(failure, self.plan.error_body(failure)), "error")
        if self.chunk_profile.done_after_error:
            lane.add(DONE, "done")
