"""What the journal keeps of a body that left in one write. Nothing is worked out until someone asks."""

from collections.abc import Iterator

from llmsim import limits
from llmsim.pipeline.labelling import reports_ending
from llmsim.wire.sources import Batch, as_batch
from llmsim.wire.steps import WholeRun


class WholeBody:
    """It is read as a `SentBody` is."""

    __slots__ = ("_runs", "_time", "cost", "frames", "size")

    def __init__(self, runs: list[WholeRun], now: float) -> None:
        self._runs, self._time = runs, now
        size = frames = 0
        for _, _, chunks in runs:
            if isinstance(chunks, Batch):
                size, frames = size + chunks.size, frames + chunks.count
            else:
                size, frames = size + len(chunks), frames + 1
        self.size, self.frames = size, frames
        self.cost = size + 16 * frames + 200 * len(runs)

    @property
    def truncated(self) -> bool:
        return self.size > limits.SENT_BYTES

    @property
    def ending_frames(self) -> list[bytes]:
        return [as_batch(chunks).last() for kinds, _, chunks in self._runs if reports_ending(kinds)]

    def snapshot(self) -> "WholeBody":
        return self

    def data(self) -> bytes:
        return b"".join([as_batch(chunks).joined() for _, _, chunks in self._runs])[: limits.SENT_BYTES]

    def labelled(self) -> Iterator[tuple[float, tuple[str, ...], str | None, int]]:
        offset = 0
        for kinds, event, chunks in self._runs:
            batch = as_batch(chunks)
            for own in batch.sizes:
                size = len(batch.prefix) + own + len(batch.suffix)
                if offset < limits.SENT_BYTES:
                    yield self._time, kinds, event, size
                offset += size


NO_BODY = WholeBody([], 0)
