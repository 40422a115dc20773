"""`cut`: stop sending."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from llmsim.faults.base import Interjection, Item, Stage
from llmsim.values import Duration
from llmsim.wire.frames import Ending
from llmsim.wire.steps import GRACE, End

_CODES = (
    "no_error",
    "protocol_error",
    "internal_error",
    "flow_control_error",
    "settings_timeout",
    "stream_closed",
    "frame_size_error",
    "refused_stream",
    "cancel",
    "compression_error",
    "connect_error",
    "enhance_your_calm",
    "inadequate_security",
    "http_1_1_required",
)
if TYPE_CHECKING:
    Http2Reset = str
else:
    Http2Reset = Literal[*_CODES, "goaway", *(f"goaway {code}" for code in _CODES)]


class Cut(Interjection):
    verb = "cut"

    cut: Ending = Field(description="clean: end the HTTP body properly. close: send FIN. reset: send RST")
    # aiohttp and Node throw away what they have buffered when they see a break, so give them time to read.
    grace: Duration = Field(GRACE, description="Time between the delivery of the last byte and the break")
    http2: Http2Reset = Field(
        "internal_error", description="A reset under HTTP/2: the stream's error code, or goaway and its code"
    )

    @property
    def ending(self) -> Ending:
        return self.cut

    def act(self, stage: Stage) -> Iterable[Item]:
        return [End(self.cut, self.grace, self.http2)]

    @model_validator(mode="after")
    def _has_code_only_for_reset(self) -> Self:
        if "http2" in self.model_fields_set and self.cut != "reset":
            raise ValueError(
                f"`cut: {self.cut}` sends no error code: write `cut: reset`, or leave out `http2`"
            )
        return self
