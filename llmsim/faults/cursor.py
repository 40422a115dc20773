"""A position in a reply's frames. Interleaves the choices, and remembers how far each has got."""

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from llmsim.wire.frames import Frames, Run


@dataclass(slots=True)
class Progress:
    """What has gone out of one choice."""

    frames: int = 0  # Silent ones too.
    shown: int = 0
    tokens: int = 0
    part: int = -1
    finished: bool = False


class Cursor:
    __slots__ = ("_lanes", "_tail", "_turns", "ending", "progress", "tokens")

    def __init__(self, frames: Frames) -> None:
        self.progress = [Progress() for _ in frames.lanes]
        self.tokens = 0
        self.switch(frames)

    def switch(self, frames: Frames) -> None:
        """Go on from the same position in another encoding of the reply, which ends differently."""
        self._lanes = [deque(lane) for lane in frames.lanes]
        self.ending = frames.ending
        turns: list[tuple[float, int]] = []
        longest = 0
        for index, lane in enumerate(self._lanes):
            if lane:
                longest = max(longest, lane[-1].edge(lane[-1].stop))
            progress = self.progress[index]
            skip = progress.frames
            while skip and lane and (progress.finished or "finish" not in lane[0].kinds):
                skip -= len(_pop(lane, skip))
            if lane:
                heapq.heappush(turns, (lane[0].due_at(0), index))
        self._turns, self._tail = turns, deque(frames.tail)
        self.tokens = longest or self.tokens

    @property
    def is_at_end(self) -> bool:
        return not (self._turns or self._tail)

    def peek(self) -> Run | None:
        """The frames that come next, as far as they are of one run."""
        if not self._turns:
            return self._tail[0] if self._tail else None
        run = self._lanes[self._turns[0][1]][0]
        return run if len(self._turns) == 1 or len(run) == 1 else run.slice(0, 1)

    def take(self, count: int) -> Run:
        """Move past the first `count` frames of what `peek` gave."""
        if not self._turns:
            return _pop(self._tail, count)
        index = self._turns[0][1]
        lane, progress = self._lanes[index], self.progress[index]
        run = _pop(lane, count)
        progress.frames += count
        if run.source is not None:
            progress.shown += count
        progress.tokens = run.edge(run.stop)
        progress.part = run.part
        if "finish" in run.kinds:
            progress.finished = True
        if not lane:
            heapq.heappop(self._turns)
        elif len(self._turns) > 1:
            heapq.heapreplace(self._turns, (lane[0].due_at(0), index))
        return run

    def remaining(self) -> Iterator[Run]:
        for lane in (*self._lanes, self._tail):
            yield from lane


def _pop(runs: deque[Run], count: int) -> Run:
    run = runs[0]
    length = run.stop - run.start
    if count >= length:
        return runs.popleft()
    runs[0] = run.slice(count, length)
    return run.slice(0, count)
