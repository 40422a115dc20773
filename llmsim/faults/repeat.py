"""`repeat`: send frames twice."""

from typing import Any

from pydantic import Field

from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.faults.set import with_values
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

    def placed(self) -> dict[Side, str]:
        return {"at": self.repeat}

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        copy = with_values(frame, framing, self.with_) if self.with_ else frame
        return None if copy is None else [frame, copy]
