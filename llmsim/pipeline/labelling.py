"""Which frames the bytes of each write belong to, for the journal.

Faults and chunk sizes may part a frame anywhere, and put other frames between its pieces.
"""

from collections import deque
from dataclasses import dataclass

from llmsim.wire.frames import Run
from llmsim.wire.sources import Batch
from llmsim.wire.steps import Label

_ENDING_KINDS = frozenset(["finish", "usage"])


@dataclass(slots=True)
class _Frame:
    run: Run
    number: int | None = None  # Among the reply's frames, once it has begun.


@dataclass(slots=True)
class _Piece:
    """A frame, or half of one, that waits to be sent."""

    frame: _Frame
    unsent: int
    ending_frame: bytes


class Labeller:
    def __init__(self) -> None:
        self._begun = 0  # Frames so far.
        self._waiting: deque[_Piece] = deque()
        self._unsent = 0  # Their bytes.
        self._halved: _Frame | None = None  # The last frame that a fault parted.

    @property
    def is_waiting(self) -> bool:
        return self._unsent > 0

    def label(self, run: Run, frames: Batch) -> Label:
        """The label of whole frames that are sent now."""
        self._begun += len(frames.sizes)
        ending_frame = frames.last() if reports_ending(run.kinds) else b""
        return Label(
            run.kinds, run.event, frames.sizes, len(frames.prefix) + len(frames.suffix), ending_frame
        )

    def expect(self, run: Run, size: int, data: bytes) -> None:
        """Note a frame that is to be sent after those that wait. `data` may lack a long text."""
        frame = self._halved if run.half == "second" and self._halved is not None else _Frame(run)
        if run.half == "first":
            self._halved = frame
        self._unsent += size
        self._waiting.append(_Piece(frame, size, data if reports_ending(run.kinds) else b""))

    def take(self, count: int) -> list[Label]:
        """The labels of the next `count` bytes that wait."""
        labels = []
        while count and self._waiting:
            piece, frame = self._waiting[0], self._waiting[0].frame
            size = min(count, piece.unsent)
            count, piece.unsent = count - size, piece.unsent - size
            self._unsent -= size
            ending_frame = b"" if piece.unsent else self._waiting.popleft().ending_frame
            labels.append(
                Label(frame.run.kinds, frame.run.event, [size], 0, ending_frame, continues=frame.number)
            )
            if frame.number is None:
                frame.number, self._begun = self._begun, self._begun + 1
        return labels


def reports_ending(kinds: tuple[str, ...]) -> bool:
    return not _ENDING_KINDS.isdisjoint(kinds)
