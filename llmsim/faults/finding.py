"""Find the faults' places among runs of frames, by counting labels as the runs go by.

Places that count the same frames share one tally. So a run costs no more for the faults that are elsewhere.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

from llmsim.faults.triggers import Trigger
from llmsim.wire.frames import Run


class _Tally:
    """The frames that some places count, such as all text frames, or those that carry token 5."""

    __slots__ = ("seen", "targets", "total", "waiting")

    def __init__(self) -> None:
        self.seen = self.total = 0
        self.waiting: dict[int | None, list[int]] = {}  # The triggers' positions in their list, by target.
        self.targets: list[int] = []  # Those that are numbers, in order.


class _Tokens:
    """The places that are tokens, of one choice or of all."""

    __slots__ = ("_counted", "_firsts", "_lasts", "numbers", "tallies")

    def __init__(self) -> None:
        self.tallies: dict[int, _Tally] = {}
        self.numbers: list[int] = []  # Their keys, in order.
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        self._counted: set[int] = set()  # The numbers whose tallies have their totals.

    def aim(self, runs: list[Run]) -> None:
        self._firsts = sorted([run.edge(run.start) for run in runs])
        self._lasts = sorted([run.edge(run.stop) for run in runs])
        self._counted.clear()

    def between(self, first: int, last: int, tokens: int) -> list[_Tally]:
        """The tallies of the tokens behind the `first` and up to the `last`, out of so many."""
        numbers, found = self.numbers, []
        for shift in (0, tokens + 1) if numbers[0] < 0 else (0,):
            end = min(last, tokens) if shift else last
            for number in numbers[bisect_right(numbers, first - shift) : bisect_right(numbers, end - shift)]:
                tally, token = self.tallies[number], number + shift
                if number not in self._counted:
                    self._counted.add(number)
                    carriers = bisect_left(self._firsts, token) - bisect_left(self._lasts, token)
                    tally.total = tally.seen + carriers
                found.append(tally)
        return found


_Watchers = tuple[list[_Tally], list[_Tokens]]  # The tallies that count all of a run, and its token places.


class Finder:
    """Gives triggers in the order of their list. For each run call `free`, maybe `ahead`, then `passed`."""

    __slots__ = ("_coming", "_counts_from_end", "_labels", "_length", "_tokens", "_triggers", "_watchers")

    def __init__(self, triggers: list[Trigger]) -> None:
        """It passes over those at the headers or at a byte."""
        self._triggers = triggers
        # Both by choice, with None for all. A label is a unit, or else an event's name behind a space.
        self._labels: dict[int | None, dict[str, _Tally]] = {}
        self._tokens: dict[int | None, _Tokens] = {}
        self._watchers: dict[tuple[tuple[str, ...], str | None, int | None, bool], _Watchers] = {}
        self._coming: list[_Tally] = []  # Those that count the frames which come next.
        self._length = 0  # The tokens of the longest choice.
        self._counts_from_end = False
        for position, trigger in enumerate(triggers):
            if trigger.place.unit not in ("headers", "byte") and trigger.number != 0:
                tally, target = self._tally_of(trigger), trigger.target
                if target is not None and target not in tally.waiting:
                    tally.targets.append(target)
                    self._counts_from_end |= target < 0
                tally.waiting.setdefault(target, []).append(position)
        for labels in self._labels.values():
            for tally in labels.values():
                tally.targets.sort()
        for tokens in self._tokens.values():
            tokens.numbers = sorted(tokens.tallies)

    def aim(self, remaining: Iterable[Run], tokens: int) -> None:
        """Take aim at what is still to come. `tokens` is the length of the longest choice."""
        self._length = tokens
        if not self._counts_from_end:
            return
        for labels in self._labels.values():
            for tally in labels.values():
                tally.total = tally.seen
        runs: dict[_Tokens, list[Run]] = {places: [] for places in self._tokens.values()}
        for run in remaining:
            tallies, watching = self._watchers_of(run)
            for tally in tallies:
                tally.total += run.stop - run.start
            for places in watching:
                runs[places].append(run)
        for places, own in runs.items():
            places.aim(own)

    def free(self, run: Run, count: int) -> int:
        """How many of the run's first `count` frames come before any that a fault may act on."""
        if not self._triggers:
            return count
        self._coming, watching = self._watchers_of(run)
        for tally in self._coming:
            if None in tally.waiting:
                return 0
            frame = _next(tally.targets, tally.seen, tally.total)
            if frame is not None and frame - tally.seen <= count:
                count = frame - tally.seen - 1
        for places in watching:
            token = _next(places.numbers, run.edge(run.start), self._length)
            if token is not None and token <= run.edge(run.start + count):
                count = bisect_left(range(run.start + 1, run.start + count), token, key=run.edge)
        return count

    def ahead(self, run: Run) -> list[Trigger]:
        """Those that act on the first frame of a run, which then passes alone."""
        self._coming = self._counting(run, run.start)
        return self._acting(self._coming, 1)

    def passed(self, count: int) -> None:
        for tally in self._coming:
            tally.seen += count

    def behind(self, run: Run) -> list[Trigger]:
        """Those that act on the last frame of a run that has just passed."""
        return self._acting(self._counting(run, run.stop - 1), 0)

    def turn_of(self, trigger: Trigger) -> int:
        """A number that changes when the trigger may fire again."""
        if trigger.target is not None or trigger.place.unit in ("headers", "byte"):
            return 0
        return self._tally_of(trigger).seen

    def _acting(self, tallies: list[_Tally], ahead: int) -> list[Trigger]:
        positions: list[int] = []
        for tally in tallies:
            waiting, frame = tally.waiting, tally.seen + ahead
            positions += waiting.get(None, ())
            positions += waiting.get(frame, ())
            if frame <= tally.total:
                positions += waiting.get(frame - tally.total - 1, ())
        positions.sort()
        return [self._triggers[position] for position in positions]

    def _tally_of(self, trigger: Trigger) -> _Tally:
        place, choice = trigger.place, trigger.choice
        if place.unit != "token":
            label = place.unit if place.event is None else f" {place.event}"
            return self._labels.setdefault(choice, {}).setdefault(label, _Tally())
        if choice not in self._tokens:
            self._tokens[choice] = _Tokens()
        return self._tokens[choice].tallies.setdefault(trigger.number or 0, _Tally())

    def _counting(self, run: Run, frame: int) -> list[_Tally]:
        """The tallies that count this frame of the run's source."""
        tallies, watching = self._watchers_of(run)
        for places in watching:
            tallies = tallies + places.between(run.edge(frame), run.edge(frame + 1), self._length)
        return tallies

    def _watchers_of(self, run: Run) -> _Watchers:
        key = run.kinds, run.event, run.choice, run.source is None
        if (found := self._watchers.get(key)) is None:
            tallies, watching = found = self._watchers[key] = [], []
            for choice in {None, run.choice}:
                if choice in self._tokens:
                    watching.append(self._tokens[choice])
                if run.source is not None and (labels := self._labels.get(choice)):
                    for label in {"frame", *run.kinds, " " + (run.event or "")}:
                        if label in labels:
                            tallies.append(labels[label])
        return found


def _next(numbers: list[int], passed: int, total: int) -> int | None:
    """The first place behind `passed`. Of these sorted numbers, the negative ones count back from `total`."""
    at = bisect_right(numbers, passed)
    found = numbers[at] if at < len(numbers) else None
    if numbers[0] < 0:
        at = bisect_right(numbers, passed - total - 1)
        if at < len(numbers) and numbers[at] < 0:
            from_end = numbers[at] + total + 1
            return from_end if found is None else min(found, from_end)
    return found
