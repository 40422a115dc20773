"""`insert`: send something extra."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pydantic import Field

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Text, by_shape
from llmsim.wire.frames import Run
from llmsim.wire.sources import OneFrame

if TYPE_CHECKING:
    Inserted = str | dict[str, Any]
else:
    Inserted = by_shape(scalar=Text, map=dict[str, Any])


def extra_frame(stage: Stage, content: Inserted) -> Run:
    if isinstance(content, str):
        return Run(source=OneFrame(content.encode("utf-8", "surrogatepass")))
    return stage.frame(content)


class Insert(Interjection):
    verb = "insert"
    changes_frames = True

    insert: Inserted = Field(description="A map goes out as a frame, a string as raw bytes")

    @property
    def writes_json(self) -> bool:
        return isinstance(self.insert, dict)

    def act(self, stage: Stage) -> Iterable[Item]:
        return [extra_frame(stage, self.insert)]
