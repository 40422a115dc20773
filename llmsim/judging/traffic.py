"""Compare a scenario with its traffic, for `verify`. The evidence is kept here, as the journal forgets."""

from collections import deque
from collections.abc import Iterable

from llmsim.pipeline.matching import TOP_LEVEL, Rules
from llmsim.pipeline.responder import Response

_LISTED = 20


class Verdict:
    def __init__(self) -> None:
        self.strays: deque[str] = deque(maxlen=5)  # Requests to routes that do not exist.
        self._complaints: list[str] = []
        self._unlisted = 0
        self._fired: dict[tuple[str, str], bool] = {}  # By rule and fault.

    def complain(self, problem: str) -> None:
        if len(self._complaints) < _LISTED:
            self._complaints.append(problem)
        else:
            self._unlisted += 1

    def note_faults(self, response: Response, *, ended: bool) -> None:
        """A fault of a reply that is still open may yet fire."""
        shared = {id(fault) for fault in response.playback.call.scenario.faults}
        for trigger in response.playback.triggers:
            key = (
                TOP_LEVEL if id(trigger.fault) in shared else response.rule or "",
                trigger.fault.summary,
            )
            if trigger.fired or ended:
                self._fired[key] = trigger.fired or self._fired.get(key, False)

    def problems(self, rules: Rules, in_flight: Iterable[Response]) -> list[str]:
        for response in in_flight:
            self.note_faults(response, ended=False)
        return [
            *self._complaints,
            *([f"and {self._unlisted} more like these"] if self._unlisted else []),
            *(
                f"{entry.name} has `times: {entry.times}` and answered {entry.answered}"
                for entry in rules.entries
                if entry.times is not None and not entry.spent
            ),
            *(
                f"the fault {{{fault}}} of {rule} never fired: no reply reached its place"
                for (rule, fault), fired in self._fired.items()
                if not fired
            ),
        ]
