"""`hold`: wait until the test says so."""

from collections.abc import Iterable

from pydantic import Field, field_validator

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Text
from llmsim.wire import steps


class Hold(Interjection):
    verb = "hold"
    delays_generation = True

    hold: Text = Field(description="The name by which the test waits for this hold and releases it")

    @field_validator("hold")
    @classmethod
    def _fits_in_a_url(cls, name: str) -> str:
        if not name.strip(".") or "/" in name or not name.isprintable():
            raise ValueError(f"{name!r:.60} cannot be part of a URL: name the hold with a word, as in `mid`")
        return name

    def act(self, stage: Stage) -> Iterable[Item]:
        return [steps.AwaitRelease(self.hold)]
