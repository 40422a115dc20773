"""A fault in one reply: where it waits, and whether it has fired."""

from collections.abc import Mapping

from llmsim.faults.base import Fault, Side

_TARGETS: dict[Side, int | None] = {"before": 1, "in": 1, "after": -1, "at": None}


class Trigger:
    """One fault, waiting for its place in one reply."""

    __slots__ = ("_skipped", "_spent_at", "choice", "fault", "fired", "number", "place", "side", "target")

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
        self._spent_at: int | None = None
        number = self.place.number
        # Its place's number in this reply. 0 if a resumed reply left that place out.
        self.number = number if number is None or number < 0 else max(0, number - self._skipped)
        # Which of the frames that match its place it waits for, from the end if negative. None: each.
        self.target = _TARGETS[self.side] if number is None or self.place.unit == "token" else self.number

    @property
    def at_byte(self) -> bool:
        return self.place.unit == "byte"

    def afresh(self) -> "Trigger":
        return Trigger(self.fault, self.choice, {self.place.unit: self._skipped})

    def spend(self, turn: int) -> bool:
        """Use it up for that turn. False if it was: an abort moves places, but a fault fires once."""
        spent, self._spent_at = self._spent_at == turn, turn
        return not spent
