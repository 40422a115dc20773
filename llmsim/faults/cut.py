"""`cut`: stop sending."""

from collections.abc import Iterable

from pydantic import Field

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Duration
from llmsim.wire.frames import Ending
from llmsim.wire.steps import GRACE, End


class Cut(Interjection):
    verb = "cut"

    cut: Ending = Field(description="clean: end the HTTP body properly. close: send FIN. reset: send RST")
    # aiohttp and Node throw away what they have buffered when they see a break, so give them time to read.
    grace: Duration = Field(GRACE, description="Time between the delivery of the last byte and the break")

    @property
    def ending(self) -> Ending:
        return self.cut

    def act(self, stage: Stage) -> Iterable[Item]:
        return [End(self.cut, self.grace)]
