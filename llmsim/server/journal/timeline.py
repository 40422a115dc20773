"""The steps of a reply: runs of like frames, the waits between them, what happened to it, and its end."""

from collections import deque
from dataclasses import asdict, dataclass
from itertools import groupby

from llmsim.jsonio import Json
from llmsim.server.journal.record import Record

_SHORTEST_WAIT = 0.1  # Seconds between frames that get a step of their own.
_MOST_STEPS = 200
_AT_EACH_END = 50  # Steps that stay when there are too many.
_ENDINGS = {
    "clean": "the body ended",
    "close": "the connection was closed",
    "reset": "the connection was reset",
    "client_left": "the client left",
}


@dataclass(slots=True)
class _Step:
    kind: str  # A frame's first kind, or wait, mark, unkept, skipped or end.
    label: str
    start: float  # Seconds since the request.
    stop: float
    first: int  # How many frames came before it.
    frames: int = 0


def timeline(record: Record) -> list[Json]:
    return [*map(asdict, _shortened(_Walk(record).steps))]


class _Walk:
    def __init__(self, record: Record) -> None:
        self.steps: list[_Step] = []
        self._clock, self._frames, self._started = 0.0, 0, record.started
        self._marks = deque(record.marks)
        for time, kinds, event, _ in record.sent.labelled():
            while self._marks and self._marks[0][2] <= self._frames:
                self._mark()
            self._frame(
                time - record.started, kinds[0] if kinds else "", " + ".join(kinds) or event or "frame"
            )
        while self._marks:
            self._mark()
        end = self._clock if record.duration is None else record.duration
        self._reach(end, record.sent.frames)
        self.steps.append(_Step("end", _ENDINGS.get(record.ended, "still open"), end, end, self._frames))

    def _reach(self, time: float, frames: int) -> None:
        """The journal has no times for frames past its limit, so it cannot tell a wait among them."""
        if (unkept := frames - self._frames) > 0:
            self.steps.append(_Step("unkept", "frames not kept", self._clock, time, self._frames, unkept))
            self._frames = frames
        elif time - self._clock >= _SHORTEST_WAIT:
            self.steps.append(_Step("wait", "wait", self._clock, time, self._frames))
        self._clock = time

    def _mark(self) -> None:
        what, time, frames = self._marks.popleft()
        self._reach(time - self._started, frames)
        self.steps.append(_Step("mark", what, self._clock, self._clock, self._frames))

    def _frame(self, time: float, kind: str, label: str) -> None:
        self._reach(time, self._frames)
        if self.steps and (last := self.steps[-1]).frames and last.label == label:
            last.stop, last.frames = time, last.frames + 1
        else:
            self.steps.append(_Step(kind, label, time, time, self._frames, 1))
        self._frames += 1


def _shortened(steps: list[_Step]) -> list[_Step]:
    """Every mark stays, with the step that follows it."""
    if len(steps) <= _MOST_STEPS:
        return steps

    def stays(at: int) -> bool:
        is_at_an_end = not _AT_EACH_END <= at < len(steps) - _AT_EACH_END
        return is_at_an_end or "mark" in (steps[at].kind, steps[at - 1].kind) or steps[at].kind == "unkept"

    found = []
    for is_kept, places in groupby(range(len(steps)), stays):
        run = [steps[at] for at in places]
        if not is_kept and len(run) > 1:
            label, frames = f"{len(run):,} more steps", sum([one.frames for one in run])
            run = [_Step("skipped", label, run[0].start, run[-1].stop, run[0].first, frames)]
        found += run
    return found
