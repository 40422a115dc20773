"""`stall`: send nothing for a while, or nothing but keep-alives."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema, model_validator

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.faults.insert import Inserted, extra_frame
from llmsim.values import DURATION_SCHEMA, Duration, seconds
from llmsim.wire.frames import Run
from llmsim.wire.steps import Wait


def _stall(value: Any) -> Any:
    return value if value == "forever" else seconds(value)


def _interval(value: float) -> float:
    if value < 0.001:
        raise ValueError("keep-alives must be at least 1ms apart")
    return value


def _pings_within(total: float, interval: float) -> int:
    """None is sent at the very end."""
    beats = range(1, int(total / interval) + 2)
    return bisect_left(beats, total - 1e-9, key=lambda beat: beat * interval)


class Stall(Interjection):
    verb = "stall"
    delays_generation = True

    stall: Annotated[
        float | Literal["forever"],
        PlainValidator(_stall),
        WithJsonSchema({"anyOf": [DURATION_SCHEMA, {"const": "forever"}]}),
    ] = Field(description="How long to wait, or forever")
    keepalive: Annotated[Duration, AfterValidator(_interval)] | None = Field(
        None, description="Send the protocol's ping this often meanwhile"
    )
    ping: Inserted | None = Field(
        None, description="Send this instead: a map as a frame, a string as raw bytes"
    )

    @model_validator(mode="after")
    def _ping_is_sent(self) -> Self:
        if self.ping is not None and self.keepalive is None:
            raise ValueError("`ping` is never sent without `keepalive`: say how often, as in keepalive: 1s")
        return self

    @property
    def seconds(self) -> float:
        return inf if self.stall == "forever" else self.stall

    def act(self, stage: Stage) -> Iterator[Item]:
        total = self.seconds
        endless = total == inf
        # After an abort the server skips waits. A stall that begins then still sends its pings, so that the
        # bytes equal those of a scripted abort.
        replaying = stage.interrupted and not endless
        waited = 0.0
        if self.keepalive is not None:
            pings = 0 if endless else _pings_within(total, self.keepalive)
            for _ in count() if endless else stage.beats(pings):
                yield Wait(self.keepalive, endless)
                if stage.interrupted and not replaying:
                    return
                yield self._ping(stage)
            waited = pings * self.keepalive
        yield Wait(total - waited, endless)

    def _ping(self, stage: Stage) -> Run:
        usual = stage.ping()
        if self.ping is None or not stage.is_stream:  # A unary body takes nothing but white space.
            return usual
        return replace(extra_frame(stage, self.ping), kinds=usual.kinds)
