"""The two kinds of fault: an `Interjection` does something at a point, an `Edit` changes frames."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import ClassVar, Literal, Protocol, Self

from pydantic import Field, model_validator

from llmsim import jsonio
from llmsim.faults.places import Place, PlaceText, parse_place
from llmsim.values import Model, as_data
from llmsim.wire.frames import Ending, Run
from llmsim.wire.framing import Framing
from llmsim.wire.http import Refusal
from llmsim.wire.outage import Outage
from llmsim.wire.steps import Step

Item = Run | Step
Side = Literal["before", "after", "at", "in"]
Moment = Literal["before", "edit", "inside", "behind"]


class Stage(Protocol):
    """What a fault can see and do of the reply that it acts on."""

    framing: Framing
    is_stream: bool
    interrupted: bool  # The test has aborted the request.
    beats: Callable[[int], Iterable[int]]  # Counts off that many pings, or those of them that must be played.

    def ping(self) -> Run:
        """A keep-alive frame."""

    def frame(self, payload: jsonio.Json) -> Run:
        """A frame that is framed like the reply's own."""

    def abort(self) -> bool:
        """Abort generation here. False if it had ended."""

    def fail(self, failure: Refusal) -> Iterable[Item] | None:
        """Replace the rest of the reply with an error. None if it can carry no error."""


class Fault(Model):
    verb: ClassVar[str]
    # Traits. The pipeline asks for these, and never for a verb.
    ends_generation: ClassVar[bool] = False  # The engine stops at its place.
    delays_generation: ClassVar[bool] = False  # The engine waits at its place.
    fits_on_last_token: ClassVar[bool] = False  # Its ending can be reported on the last token's frame.
    changes_frames: ClassVar[bool] = False  # The frames may no longer say what the engine generated.
    omits_frames: ClassVar[bool] = False

    @property
    def seconds(self) -> float:
        """How long it makes the client wait, each time that it fires."""
        return 0

    @property
    def ending(self) -> Ending | None:
        """How it ends the body at its place, if it does."""
        return None

    @property
    def outage(self) -> Outage | None:
        """How it takes the server down, if it does."""
        return None

    @property
    def writes_json(self) -> bool:
        """Whether it sends JSON that the scenario wrote, which suits one protocol only."""
        return False

    def placed(self) -> dict[Side, str]:
        """The places that were written, by the key they were written under."""
        raise NotImplementedError

    @cached_property
    def side(self) -> Side:
        return next(iter(self.placed()))

    @cached_property
    def place(self) -> Place:
        return parse_place(self.placed()[self.side])

    @cached_property
    def moment(self) -> Moment:
        """When it acts, as a frame at its place goes by."""
        if not isinstance(self, Interjection):
            return "edit"
        return "before" if self.side == "before" else "inside" if self.inside() else "behind"

    @cached_property
    def summary(self) -> str:
        """The fault on one line, for logs and the journal."""
        keys = as_data(self)
        keys = {self.verb: keys.pop(self.verb)} | keys
        plain = {k: v for k, v in keys.items() if isinstance(v, str) and v.isprintable()}
        return ", ".join(
            f"{k}: {plain.get(k) or jsonio.dumps(v, ascii=True).decode():.80}" for k, v in keys.items()
        )


class Interjection(Fault):
    before: PlaceText | None = Field(None, description="Ahead of the first such frame")
    after: PlaceText | None = Field(None, description="Behind the last such frame")
    at: PlaceText | None = Field(None, description="Behind each such frame")
    in_: PlaceText | None = Field(None, alias="in", description="In the middle of the first such frame")

    def act(self, stage: Stage) -> Iterable[Item] | None:
        """What happens at the place. None if there is nothing to act on."""
        raise NotImplementedError

    def inside(self) -> bool:
        return self.side == "in"

    def placed(self) -> dict[Side, str]:
        sides: dict[Side, str | None] = {
            "before": self.before,
            "after": self.after,
            "at": self.at,
            "in": self.in_,
        }
        return {side: place for side, place in sides.items() if place is not None}

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if len(self.placed()) != 1:
            raise ValueError(
                f"`{self.verb}` needs exactly one of before, after, at and in, as in `after: token 5`"
            )
        if self.side == "in" and self.place.unit in ("headers", "byte"):
            raise ValueError(f"only a frame has a middle: write `after: {self.in_}`")
        if self.side == "before" and self.place == Place("byte", 0):
            raise ValueError("bytes count from 1: write `before: byte 1`")
        return self


class Edit(Fault):
    changes_frames = True

    @cached_property
    def borrowed_values(self) -> int:
        """How many values it copies from the frame itself."""
        return 0

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        """What goes out instead of this frame. None if the fault does not apply to it."""
        raise NotImplementedError

    @model_validator(mode="after")
    def _names_frames(self) -> Self:
        if self.place.unit in ("headers", "byte"):
            raise ValueError(f"`{self.verb}` acts on frames, not {self.place.unit}: name one, as in `finish`")
        return self
