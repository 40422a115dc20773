"""`error`: the dialect's in-stream error takes the place of the rest of the reply."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import Field

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Model, Status, Text, by_shape
from llmsim.wire.http import ENGINE_FAILURE, Refusal


class Failure(Model):
    message: Text = ENGINE_FAILURE
    type: Text | None = Field(None, description="Instead of the dialect's name for the status")
    status: Status = 500
    fatal: bool = Field(False, description="The engine dies, and stays dead until a reset")


if TYPE_CHECKING:
    Described = str | Failure
else:
    Described = by_shape(scalar=Text, map=Failure)


class Error(Interjection):
    verb = "error"
    ends_generation = True

    error: Described = Field(description="The message, or a map of message, type, status and fatal")

    def act(self, stage: Stage) -> Iterable[Item] | None:
        given = self.error if isinstance(self.error, Failure) else Failure.model_construct(message=self.error)
        return stage.fail(Refusal(given.status, given.message, "engine", type=given.type, fatal=given.fatal))
