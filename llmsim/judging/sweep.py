"""Compare a sweep's case with its traffic: did any request meet the failure?"""

from dataclasses import dataclass

from llmsim.pipeline.cases.needs import wrong_protocol
from llmsim.pipeline.cases.overlay import Schedule
from llmsim.pipeline.response import Response
from llmsim.scenario.schema import Scenario

NOT_MET = "no request met this scenario's failure"
REFUSED_BY_DIALECT = "this scenario's dialect refuses the request"


@dataclass
class Sweep:
    case: Scenario
    schedule: Schedule  # For the requests that `check` does not make.
    obstacle: str | None = None  # Why this server cannot play the case.
    was_judged: bool = False
    was_met: bool = False
    unmet: str | None = None  # Why the last request that did not meet it did not.
    was_applicable: bool = False  # Some request came by a protocol and a connection that the case is for.

    def note(self, response: Response) -> None:
        route, laid = response.playback.call.route, response.laid
        assert route is not None
        misfit = wrong_protocol(self.case, route.protocol) or (laid and laid.misfit)
        if response.refusal is not None and response.refusal.cause != "unmatched" and self.case.dialect:
            misfit = misfit or REFUSED_BY_DIALECT
        self.was_applicable |= misfit is None
        self.was_met |= laid is not None and laid.faulted and laid.unmet is None
        self.unmet = misfit or (laid and laid.unmet) or self.unmet


def no_place(fault: str) -> str:
    return f"{{{fault}}} has no place in the reply to this request"
