"""`abort`: the engine gives up on the request, and the dialect reports that in its own way."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from llmsim.faults.base import Interjection, Item, Stage


class Abort(Interjection):
    verb = "abort"
    ends_generation = fits_on_last_token = True

    abort: Literal[True] = Field(description="The engine aborts the request")

    def act(self, stage: Stage) -> Iterable[Item] | None:
        return () if stage.abort() else None
