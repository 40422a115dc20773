"""A route's usual answer. The route acts when its headers are due, and not if a rule fails it first."""

from collections.abc import Callable

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.faults.content import FixedContent
from llmsim.faults.cursor import Progress
from llmsim.faults.distort import Distorter, SendHead
from llmsim.faults.triggers import Trigger
from llmsim.pipeline.playback import Items, Playback
from llmsim.scenario.schema import Reply
from llmsim.wire.frames import Frames
from llmsim.wire.framing import JsonBody
from llmsim.wire.http import Answer, Refusal
from llmsim.wire.steps import LetOthersRun, Pace

_TURNS_TO_SETTLE = 3  # In which the requests that the route has woken get into the journal.


class _Unanswered(FixedContent):
    """What faults act on before the route has answered: no frames, but it can still fail."""

    failure: Refusal | None = None

    def failed(self, progress: list[Progress], failure: Refusal) -> Frames | None:
        self.failure = failure
        return Frames()


class Deferred(Playback):
    def __init__(self, dialect: Dialect, call: Call, *, reply: Reply, act: Callable[[], Answer]) -> None:
        """`act` does what the route does. It may raise a Refusal."""
        triggers = [Trigger(fault) for fault in reply.faults]
        super().__init__(dialect, call, reply=reply, triggers=triggers, answer=Answer(), uses_engine=False)
        self._act, self._unanswered = act, _Unanswered(JsonBody(), [])

    @property
    def failure(self) -> Refusal | None:
        return self._unanswered.failure

    def _items(self) -> Items:
        early = [trigger for trigger in self.triggers if _comes_first(trigger)]
        yield Pace(1)
        for item in Distorter(self._unanswered, early):
            if isinstance(item, SendHead):
                break
            yield item
        if self.failure is not None and self.failure.silent:
            yield from self._play_failure(self.failure, [])
            return
        try:
            answer = self._act() if self.failure is None else self.dialect.refuse(self.failure, self.call)
        except Refusal as refusal:
            answer = self.dialect.refuse(refusal, self.call)
        if not self.is_large:
            yield from [LetOthersRun()] * _TURNS_TO_SETTLE
        yield from self._play_answer(answer, [one for one in self.triggers if not _comes_first(one)])


def _comes_first(trigger: Trigger) -> bool:
    on_engine = trigger.fault.delays_generation or trigger.fault.ends_generation
    return on_engine and trigger.place.unit == "headers" and trigger.side == "before"
