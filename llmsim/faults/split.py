"""`split`: part a frame into two HTTP chunks, with a gap between them."""

from collections.abc import Iterable

from pydantic import Field

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Duration
from llmsim.wire.steps import Wait


class Split(Interjection):
    verb = "split"

    split: Duration = Field(description="The gap between the two chunks")

    @property
    def seconds(self) -> float:
        return self.split

    def inside(self) -> bool:
        return self.side in ("in", "at")

    def act(self, stage: Stage) -> Iterable[Item]:
        return [Wait(self.split)]
