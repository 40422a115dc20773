"""`repeat`: send frames twice."""

from functools import cached_property
from typing import Any

from pydantic import Field

from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.faults.set import count_borrowed, with_values
from llmsim.values import Pointer
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing


class Repeat(Edit):
    verb = "repeat"

    repeat: PlaceText = Field(description="The frames to send twice")
    with_: dict[Pointer, Any] = Field(
        {}, alias="with", description="Values to set in the copy, by JSON Pointer"
    )

    @property
    def writes_json(self) -> bool:
        return bool(self.with_)

    @cached_property
    def borrowed_values(self) -> int:
        return count_borrowed(self.with_)

    def placed(self) -> dict[Side, str]:
        return {"at": self.repeat}

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        copy = with_values(frame, framing, self.with_, self.borrowed_values) if self.with_ else frame
        return None if copy is None else [frame, copy]
