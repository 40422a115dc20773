"""`error`: the dialect's in-stream error takes the place of the rest of the reply."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Duration, Model, Status, Text, by_shape
from llmsim.wire.http import ENGINE_FAILURE, Refusal
from llmsim.wire.outage import Outage, OutageMode


class Failure(Model):
    message: Text = ENGINE_FAILURE
    type: Text | None = Field(None, description="Instead of the dialect's name for the status")
    status: Status = 500
    fatal: bool = Field(False, description="The engine dies, and stays dead until up() or a reset")
    silent: bool = Field(False, description="With fatal: no error is sent, and the connections close")
    down: OutageMode | None = Field(None, description="With fatal: the server goes down in this way")
    for_: Duration | None = Field(None, alias="for", description="How long it is down. Unset: until up()")

    @property
    def outage(self) -> Outage | None:
        return None if self.down is None else Outage(self.down, self.for_)

    @model_validator(mode="after")
    def _has_keys_that_act(self) -> Self:
        if self.for_ is not None and self.down is None:
            raise ValueError("`for` is how long the server is down: add `down`, as in `down: refuse`")
        if (self.down or self.silent) and not self.fatal:
            key = "down" if self.down else "silent"
            raise ValueError(f"`{key}` says what follows the engine's death: add `fatal: true`")
        if self.silent and (said := sorted(self.model_fields_set & {"message", "type", "status"})):
            raise ValueError(f"a silent error is never sent: remove `{said[0]}`, or `silent`")
        return self


if TYPE_CHECKING:
    Described = str | Failure
else:
    Described = by_shape(scalar=Text, map=Failure)


class Error(Interjection):
    verb = "error"
    ends_generation = True

    error: Described = Field(description="The message, or a map of message, type, status, fatal and more")

    @property
    def outage(self) -> Outage | None:
        return self.error.outage if isinstance(self.error, Failure) else None

    def act(self, stage: Stage) -> Iterable[Item] | None:
        given = self.error if isinstance(self.error, Failure) else Failure.model_construct(message=self.error)
        return stage.fail(
            Refusal(
                given.status,
                given.message,
                "engine",
                type=given.type,
                fatal=given.fatal,
                outage=given.outage,
                silent=given.silent,
            )
        )
