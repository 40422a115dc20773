"""Walk a reply's frames and lay the faults over them. This file owns that state machine.

An abort, scripted or live, takes the same way: the reply is encoded again with its new ending, and the
walk goes on from the same position in that. So the two cannot give different bytes.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from math import inf

from llmsim.faults.base import Interjection, Item
from llmsim.faults.content import Content
from llmsim.faults.cursor import Cursor
from llmsim.faults.editing import edited
from llmsim.faults.finding import Finder
from llmsim.faults.triggers import Trigger
from llmsim.wire.binary import BinaryFraming
from llmsim.wire.frames import Frames, Run
from llmsim.wire.http import Refusal
from llmsim.wire.steps import End, Fired, LetOthersRun, Pace

_MULTIBYTE = re.compile(rb"[\xc2-\xf4]")
_TURNS_BEFORE_OTHERS_RUN = 128


@dataclass(slots=True)
class SendHead:
    """The place of the status line and headers."""


class Distorter:
    # What measures a body sets these, as it has no time for all the pings and copies that a client can get.
    beats: Callable[[int], Iterable[int]] = range
    most_doublings: int | None = None

    def __init__(
        self, content: Content, triggers: list[Trigger], *, singly: bool = False, sends_frames: bool = True
    ) -> None:
        """With `singly`, frames go out one at a time, so that a later stage can stop between any two.

        Without `sends_frames` they only go by, and nothing comes out but what the faults themselves do.
        """
        self.is_stream = content.is_stream
        self._sends_frames = sends_frames
        self.framing = content.framing
        self.cursor = Cursor(content.frames())
        self.interrupted = False
        self.ping, self.frame = content.ping, content.frame
        self._content = content
        self._singly = singly
        self._at_headers = [trigger for trigger in triggers if trigger.place.unit == "headers"]
        self._finder = Finder(triggers)
        self._abortable = set(range(len(self.cursor.progress)))  # Each choice takes one abort at most.
        self._turns = 0  # The work since others last ran.
        self._reached: float = 0
        self._switches = 0
        self._mid_frame = False
        self.dropped_tokens = False
        self._firing: Trigger | None = None
        self._aim()

    def __iter__(self) -> Iterator[Item | SendHead]:
        for trigger in self._at_headers:
            if trigger.side == "before":
                yield from self.fire(trigger)
        yield SendHead()
        for trigger in self._at_headers:
            yield from self.fire(trigger)
        yield from self._walk()
        yield End(self.cursor.ending)

    def reach(self, token: float) -> None:
        """Answer a `Pace`: only the tokens up to this one are due. Without an answer, all of them are."""
        self._reached = token

    def interrupt(self, failure: Refusal | None = None) -> bool:
        """Abort or fail from outside, between two items. False if generation had ended."""
        self.interrupted = True
        self._firing = None
        return (
            self.abort()
            if failure is None
            else self._switch(self._content.failed(self.cursor.progress, failure))
        )

    def encode_again(self) -> None:
        """The frames that are still to come say something else now, such as another weight version."""
        self._switch(self._content.afresh())

    def abort(self) -> bool:
        only = self._firing.choice if self._firing else None
        return self.abort_choices(self._abortable if only is None else [only])

    def abort_choices(self, chosen: Iterable[int]) -> bool:
        fresh, progress = sorted(self._abortable.intersection(chosen)), self.cursor.progress
        self._abortable.difference_update(fresh)
        running = {index: progress[index] for index in fresh if not progress[index].finished}
        return bool(running) and self._switch(self._content.aborted(running))

    def fail(self, failure: Refusal) -> Iterable[Item] | None:
        if not self._switch(self._content.failed(self.cursor.progress, failure)):
            return None
        assert self._firing is not None
        between_frames = self._firing.side != "in" and self._firing.place.unit not in ("headers", "byte")
        return self._walk() if between_frames else ()

    @property
    def reached_end(self) -> bool:
        """Another thread may ask, while the walk goes on."""
        return self.cursor.is_at_end and not self._mid_frame

    def fire(self, trigger: Trigger) -> Iterator[Item]:
        assert isinstance(trigger.fault, Interjection)
        if trigger.spend(self._finder.turn_of(trigger)):
            self._firing = trigger
            items = trigger.fault.act(self)
            if items is not None:
                trigger.fired = True
                yield Fired(trigger.fault.summary)
                yield from items

    def _switch(self, frames: Frames | None) -> bool:
        if frames is not None:
            self.cursor.switch(frames)
            self._switches += 1
            self._aim()
        return frames is not None

    def _aim(self) -> None:
        self._finder.aim(self.cursor.remaining(), self.cursor.tokens)

    def _walk(self) -> Iterator[Item]:
        cursor, finder = self.cursor, self._finder
        last: Run | None = None
        switches = self._switches
        while True:
            if switches != self._switches:
                # With the new ending, "after the last text" may be right here.
                switches = self._switches
                if last is not None:
                    yield from self._behind(finder.behind(last))
                continue
            run = cursor.peek()
            if run is None:
                return
            due = run.due_at(0)
            if due > self._reached + 0.5 or (due and not self._reached):
                self._reached = inf
                yield Pace(max(1, int(due)))
                if switches != self._switches:
                    continue
            if count := finder.free(run, self._ready(run)):
                last = cursor.take(count)
                finder.passed(count)
                if last.source is not None and self._sends_frames:
                    yield last
            else:
                here = finder.ahead(run)
                self._turns += len(here)
                for trigger in here:
                    if trigger.side == "before" and switches == self._switches:
                        yield from self.fire(trigger)
                if switches != self._switches:
                    continue
                last = cursor.take(1)
                finder.passed(1)
                if last.source is not None:
                    yield from self._frame(last, here)
                yield from self._behind(here if switches == self._switches else finder.behind(last))
            self._turns += 1
            if self._turns >= _TURNS_BEFORE_OTHERS_RUN:
                self._turns = 0
                yield LetOthersRun()

    def _ready(self, run: Run) -> int:
        """How many frames of the run may go out now."""
        count = run.stop - run.start
        if count > 1:
            if run.source is not None:
                count = 1 if self._singly else min(count, run.source.batch_size)
            if run.due_at(count - 1) > self._reached:
                if run.due_at(1) > self._reached:
                    return 1
                return bisect_right(range(count), self._reached, key=run.due_at)
        return count

    def _frame(self, frame: Run, triggers: list[Trigger]) -> Iterator[Item]:
        """One frame, with the faults that change it or act in its middle."""
        edits = [one for one in triggers if one.fault.moment == "edit"]
        inside = [one for one in triggers if one.fault.moment == "inside"]
        is_dropped = True
        for item in edited(frame, edits, self.framing, self.most_doublings) if edits else [frame]:
            if not isinstance(item, Run):
                yield item
                continue
            if is_dropped and inside:
                yield from self._halved(frame, item.data(), inside)
            elif self._sends_frames:
                yield item
            is_dropped = False
        if is_dropped:
            self.dropped_tokens |= frame.edge(frame.start) != frame.edge(frame.stop)

    def _halved(self, frame: Run, data: bytes, triggers: list[Trigger]) -> Iterator[Item]:
        is_plain = isinstance(self.framing, BinaryFraming) or data.isascii()
        multibyte = None if is_plain else _MULTIBYTE.search(data)
        middle = multibyte.end() if multibyte else len(data) // 2
        self._mid_frame = True
        if self._sends_frames:
            yield frame.holding(data[:middle], half="first")
        for trigger in triggers:
            yield from self.fire(trigger)
        self._mid_frame = False
        if self._sends_frames:
            yield frame.holding(data[middle:], half="second")

    def _behind(self, triggers: list[Trigger]) -> Iterator[Item]:
        for trigger in triggers:
            if trigger.fault.moment == "behind":
                yield from self.fire(trigger)
