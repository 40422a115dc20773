"""Frames, in runs. The stages pass on, count and slice a run of frames, and never the frames one by one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from llmsim.wire.sources import LongFrame, OneFrame, Source, WideTemplate

Ending = Literal["clean", "close", "reset"]
Half = Literal["first", "second"]
Edge = Callable[[int], int]  # How many of a choice's tokens come before frame i of a source.


def one_frame_edge(before: int, after: int) -> Edge:
    """The edge of a single frame, from the choice's tokens before it and after it."""
    return (before, after).__getitem__


@dataclass(slots=True)
class Run:
    """Frames `start` to `stop` of a source, and the labels that they share.

    A run without a source is silent: it stands for tokens that the engine generates and the client is not
    shown. They take time and can be named as places, but they are not frames.
    """

    source: Source | None
    kinds: tuple[str, ...] = ()
    event: str | None = None
    edge: Edge = one_frame_edge(0, 0)  # noqa: RUF009
    due: float | None = 0  # The token that a frame waits for; None: the last one that it carries.
    choice: int | None = None
    part: int = -1  # The last of its choice's parts that has begun.
    start: int = 0
    stop: int = 1
    half: Half | None = None  # A fault acts in the middle of this frame.

    def __len__(self) -> int:
        return self.stop - self.start

    def slice(self, start: int, stop: int) -> "Run":
        source = self.source
        if type(source) is WideTemplate and stop - start == 1:
            source = source.frame(self.start + start)
        start, stop = self.start + start, self.start + stop
        return Run(source, self.kinds, self.event, self.edge, self.due, self.choice, self.part, start, stop)

    def due_at(self, index: int) -> float:
        """When a frame is due, in tokens. 4.5 is after every choice's fourth token, and waits no longer."""
        return self.edge(self.start + index + 1) if self.due is None else self.due

    def data(self) -> bytes:
        return b"" if self.source is None else self.source.render(self.start, self.stop).joined()

    def size(self) -> int:
        if type(self.source) is OneFrame:
            return len(self.source.data)
        if isinstance(self.source, LongFrame):
            return self.source.size
        return 0 if self.source is None else self.source.render(self.start, self.stop).size

    def payload(self) -> bytes | None:
        """The first frame without its framing. None if llmsim did not frame it."""
        return None if self.source is None else self.source.payload(self.start)

    def holding(
        self, data: bytes, *, payload: bytes | None = None, half: Half | None = None, event: str | None = None
    ) -> "Run":
        """A frame with these labels and other bytes."""
        return Run(source=OneFrame(data, payload), kinds=self.kinds, event=event or self.event, half=half)


@dataclass(slots=True)
class Frames:
    """A whole reply: a lane of runs for each choice, then what follows them all."""

    lanes: list[list[Run]] = field(default_factory=list)
    tail: list[Run] = field(default_factory=list)
    ending: Ending = "clean"
