"""Find a fault's place among runs of frames, by counting labels as the runs go by."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping

from llmsim.faults.base import Fault
from llmsim.wire.frames import Run


class Trigger:
    """One fault, waiting for its place in one reply."""

    __slots__ = (
        "_seen",
        "_skipped",
        "_spent_at",
        "_target",
        "_token",
        "choice",
        "fault",
        "fired",
        "place",
        "side",
    )

    def __init__(
        self, fault: Fault, choice: int | None = None, skipped: Mapping[str, int] | None = None
    ) -> None:
        """`choice` confines it to one choice. `skipped` counts, by unit, what a resumed reply left out."""
        self.fault = fault
        self.choice = choice
        self.place = fault.place
        self.side = fault.side
        self.fired = False
        self._skipped = skipped.get(self.place.unit, 0) if skipped else 0
        self._seen = 0  # Matching frames that have gone by.
        self._target: int | None = None  # Which of them it waits for; None: each.
        self._token = 0
        self._spent_at: int | None = None

    @property
    def at_byte(self) -> bool:
        return self.place.unit == "byte"

    def afresh(self) -> "Trigger":
        return Trigger(self.fault, self.choice, {self.place.unit: self._skipped})

    def aim(self, remaining: Iterable[Run], tokens: int) -> None:
        """Take aim at what is still to come. `tokens` is the length of the longest choice."""
        number = self.place.number
        if number is not None and number > 0:
            number = max(0, number - self._skipped)
        if self.place.unit == "token":
            assert number is not None
            self._token, number = number if number >= 0 else tokens + 1 + number, None
        if number is None and self.side != "at":
            number = -1 if self.side == "after" else 1
        if number is not None and number < 0:
            number += self._seen + sum(len(self._matching(run)) for run in remaining) + 1
        self._target = number

    def next_in(self, run: Run) -> int | None:
        """The index of the first frame of this run that it acts on."""
        matching = self._matching(run)
        index = 0 if self._target is None else self._target - self._seen - 1
        return matching[index] if 0 <= index < len(matching) else None

    def passed(self, run: Run) -> None:
        self._seen += len(self._matching(run))

    def is_behind(self, run: Run) -> bool:
        """Whether it acts on the last frame of a run that has just passed."""
        return len(run) - 1 in self._matching(run) and self._target in (None, self._seen)

    def spend(self) -> bool:
        """Use it up for this frame. False if it was: an abort moves places, but a fault fires once."""
        if self._spent_at is not None and (self._target is not None or self._spent_at == self._seen):
            return False
        self._spent_at = self._seen
        return True

    def _matching(self, run: Run) -> range:
        unit = self.place.unit
        if self.choice is not None and run.choice != self.choice:
            return range(0)
        if unit == "token":
            if not run.edge(run.start) < self._token <= run.edge(run.stop):
                return range(0)
            index = bisect_left(range(run.start + 1, run.stop + 1), self._token, key=run.edge)
            return range(index, index + 1)
        if run.source is None:
            return range(0)
        matches = unit == "frame" or unit in run.kinds or (unit == "event" and run.event == self.place.event)
        return range(len(run) if matches else 0)
