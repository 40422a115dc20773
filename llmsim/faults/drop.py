"""`drop`: leave frames out."""

from pydantic import Field

from llmsim.faults.base import Edit, Side
from llmsim.faults.places import PlaceText
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing


class Drop(Edit):
    verb = "drop"
    omits_frames = True

    drop: PlaceText = Field(description="The frames to leave out")

    def placed(self) -> dict[Side, str]:
        return {"at": self.drop}

    def edit(self, frame: Run, framing: Framing) -> list[Run]:
        return []
