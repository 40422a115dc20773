"""`unset`: remove keys from a frame's JSON."""

from pydantic import Field

from llmsim import jsonio
from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.faults.set import rewritten
from llmsim.values import Many, Pointer
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing


class Unset(Edit):
    verb = "unset"

    unset: Many[Pointer] = Field(min_length=1, description="JSON Pointers of what to remove")
    at: PlaceText = Field(description="The frames to change")

    def placed(self) -> dict[Side, str]:
        return {"at": self.at}

    def edit(self, frame: Run, framing: Framing) -> list[Run] | None:
        changed = rewritten(
            frame, framing, lambda json: [jsonio.remove(json, pointer) for pointer in self.unset]
        )
        return None if changed is None else [changed]
