"""How long a body will be, which its Content-Length and places such as `byte -5` need beforehand.

Faults and gzip change the length in any way, so it is found by playing a copy to nobody.
"""

from collections.abc import Iterator
from functools import partial

from llmsim import limits
from llmsim.caching import cached_property
from llmsim.faults.content import Content
from llmsim.faults.distort import Distorter
from llmsim.faults.editing import TooManyCopies
from llmsim.faults.triggers import Trigger
from llmsim.pipeline.enclosing import enclosed
from llmsim.pipeline.packing import AtByte, Packer
from llmsim.scenario.delivery import Wire
from llmsim.wire.frames import Run
from llmsim.wire.http import Refusal
from llmsim.wire.steps import End, Head, Wait

_GZIP_WINDOW = 1 << 15


class BodyLength:
    """Its methods raise a Refusal if the body is past a limit."""

    def __init__(self, content: Content, triggers: list[Trigger], wire: Wire, *, sent: int) -> None:
        """`sent` counts the keep-alives that went out before the content was ready."""
        self._sent = sent
        self._content, self._triggers, self._wire = content, triggers, wire

    def declared(self) -> int:
        """The Content-Length. A clean cut ends the body properly and so shortens it. A break belies it."""
        if not (self._triggers or self._wire.gzip or self._wire.missing):
            frames = self._content.frames()
            return sum([run.size() for lane in (*frames.lanes, frames.tail) for run in lane])
        counted = [trigger for trigger in self._triggers if trigger.fault.ending in (None, "clean")]
        if any(trigger.fault.ending or _counts_from_end(trigger) for trigger in counted):
            return self._play(counted)
        return self._uncut

    def offset_of(self, trigger: Trigger) -> int:
        """How many bytes come before a fault that is placed at a byte."""
        number = trigger.place.number or 0
        byte = self._sent + self._uncut + 1 + number if number < 0 else number
        return max(0, byte - 1 if trigger.side == "before" else byte)

    def share(self, fraction: float) -> int:
        """How many bytes are out after that fraction of the content, which is never all of it."""
        return self._sent + max(0, min(int(self._uncut * fraction), self._uncut - 1))

    @cached_property
    def _uncut(self) -> int:
        """The length from whose end places count: with every fault but the cuts and those places' own."""
        return self._play([one for one in self._triggers if not (one.fault.ending or _counts_from_end(one))])

    def _play(self, triggers: list[Trigger]) -> int:
        copies = [trigger.afresh() for trigger in triggers]
        at_bytes = [trigger for trigger in copies if trigger.at_byte]
        singly = any(trigger.fault.ends_generation for trigger in at_bytes)
        distorter = Distorter(self._content.copy(), copies, singly=singly)
        packer = Packer(self._wire, lambda: Head(200, []), late_headers=False)
        packer.act_at([AtByte(self.offset_of(one), partial(distorter.fire, one)) for one in at_bytes])
        distorter.beats = _Pings(packer, bool(self._wire.gzip)).beats
        distorter.most_doublings = limits.MEASURED_REPEATS
        items = enclosed(distorter, self._content)
        try:
            if self._wire.gzip and any(trigger.fault.seconds for trigger in triggers):
                self._count_pings(triggers)
            # With no gzip and no fault at a byte, it makes no difference how the frames are packed.
            for step in packer.pack(items) if at_bytes or self._wire.gzip else items:
                if isinstance(step, Run):
                    packer.pass_over(len(step), step.size())
                elif isinstance(step, End):
                    break
                elif isinstance(step, Wait) and step.endless:
                    distorter.interrupted = True  # Ends the keep-alives, and measures what would follow.
        except TooManyCopies:
            raise _refusal(f"{limits.MEASURED_REPEATS} `repeat` faults on one frame") from None
        return packer.offset

    def _count_pings(self, triggers: list[Trigger]) -> None:
        """Refuse now what `_Pings` would only after minutes."""
        total = 0

        def count(pings: int) -> range:
            nonlocal total
            total += min(pings, 3 * _GZIP_WINDOW)
            _check_gzipped_pings(total)
            return range(0)

        distorter = Distorter(self._content.copy(), [trigger.afresh() for trigger in triggers])
        distorter.beats, distorter.most_doublings = count, limits.MEASURED_REPEATS
        for step in distorter:
            if isinstance(step, End):
                break
            distorter.interrupted |= isinstance(step, Wait) and step.endless


class _Pings:
    """Plays a stall's pings until their bytes recur, and multiplies for the rest."""

    def __init__(self, packer: Packer, gzip: bool) -> None:
        self._packer, self._gzip = packer, gzip
        self._gzipped = 0

    def beats(self, left: int) -> Iterator[int]:
        packer, gzip = self._packer, self._gzip and not self._packer.is_acting
        lap = _GZIP_WINDOW if gzip else 1  # Once gzip's window is full of pings, its state recurs so often.
        while left > 3 * lap:
            action = packer.next_action
            yield from self._played(lap + 1, gzip)
            start = packer.offset
            yield from self._played(lap, gzip)
            left -= 2 * lap + 1
            if packer.next_action is action:
                laps, size = left // lap, packer.offset - start
                if size and action is not None and not packer.is_acting:
                    laps = min(laps, (action.offset - packer.offset - 1) // size)
                packer.pass_over(laps * lap, laps * size)
                left -= laps * lap
        yield from self._played(left, gzip)

    def _played(self, count: int, gzip: bool) -> range:
        self._gzipped += count * gzip
        _check_gzipped_pings(self._gzipped)
        return range(count)


def _check_gzipped_pings(count: int) -> None:
    if count > limits.MEASURED_PINGS:
        raise _refusal(f"{limits.MEASURED_PINGS:,} pings of stalls under gzip")


def _refusal(most: str) -> Refusal:
    return Refusal(400, f"llmsim plays at most {most}, to find the length of a body.", "limit")


def _counts_from_end(trigger: Trigger) -> bool:
    return trigger.at_byte and (trigger.place.number or 0) < 0
