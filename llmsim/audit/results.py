"""What came of each case."""

from dataclasses import dataclass, field

from llmsim.audit.cases import AuditCase
from llmsim.client.response import Received
from llmsim.journal import Exchange
from llmsim.judging.gateway import Difference
from llmsim.judging.observed import Observed, observed, unzipped
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.registry import PROTOCOLS, read_reply

_FOR_NOW = (None, 408, 429, 502, 503, 504, 529)


@dataclass
class Result:
    case: AuditCase
    request: ExampleRequest
    received: Received
    exchanges: list[Exchange] = field(default_factory=list)  # Several if the gateway retried.
    differences: list[Difference] = field(default_factory=list)
    untested: str | None = None  # Why the case says nothing about the gateway.
    skipped: str | None = None  # Why the case cannot show on the gateway's connections, or on a shared port.
    note: str | None = None  # What is worth knowing, and no fault of the gateway's.

    @property
    def arrived(self) -> Observed:
        reading = read_reply(unzipped(self.received.body), PROTOCOLS[self.case.protocol], framing=None)
        return observed(self.received.status, reading, self.received.ended)

    @property
    def reached(self) -> bool:
        """Whether the gateway passed the request on to llmsim."""
        return bool(self.exchanges)

    @property
    def was_cut_by_another(self) -> bool:
        """Whether it shared an HTTP/2 connection with a case that closed that."""
        was_closed = any(one.http_version == "2" and one.ended == "close" for one in self.exchanges)
        return was_closed and self.case.baseline.direct.ended != "close"

    @property
    def was_put_off(self) -> bool:
        """Whether the gateway kept the request from llmsim as one does that is busy, or has no upstream."""
        return not self.reached and self.received.status in _FOR_NOW


@dataclass
class Audit:
    results: list[Result]
    not_served: dict[str, str]  # What came back instead, by route.
