"""`stall`: send nothing for a while, or nothing but keep-alives."""

from collections.abc import Iterator
from itertools import count
from math import inf
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import DURATION_SCHEMA, Duration, seconds
from llmsim.wire.steps import Wait


def _stall(value: Any) -> Any:
    return value if value == "forever" else seconds(value)


def _interval(value: float) -> float:
    if value < 0.001:
        raise ValueError("keep-alives must be at least 1ms apart")
    return value


class Stall(Interjection):
    verb = "stall"
    acts_on_generation = True

    stall: Annotated[
        float | Literal["forever"],
        PlainValidator(_stall),
        WithJsonSchema({"anyOf": [DURATION_SCHEMA, {"const": "forever"}]}),
    ] = Field(description="How long to wait, or forever")
    keepalive: Annotated[Duration, AfterValidator(_interval)] | None = Field(
        None, description="Send the protocol's ping this often meanwhile"
    )

    def act(self, stage: Stage) -> Iterator[Item]:
        total = inf if self.stall == "forever" else self.stall
        endless = total == inf
        # After an abort the server skips waits. A stall that begins then still sends its pings, so that the
        # bytes equal those of a scripted abort.
        replaying = stage.interrupted and not endless
        waited = 0.0
        if self.keepalive is not None:
            for beat in count(1):
                if beat * self.keepalive >= total - 1e-9:
                    break
                yield Wait(self.keepalive, endless)
                if stage.interrupted and not replaying:
                    return
                yield stage.ping()
                waited = beat * self.keepalive
        yield Wait(total - waited, endless)
