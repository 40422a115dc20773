"""What the journal keeps of a body that left in one write. Nothing is worked out until someone asks."""

from collections.abc import Iterator

from llmsim import limits
from llmsim.pipeline.labelling import reports_ending
from llmsim.wire.sources import Batch, Chunks, as_batch
from llmsim.wire.steps import Naming


class WholeBody:
    """It is read as a `SentBody` is."""

    __slots__ = ("_chunks", "_namings", "_time", "cost", "size")

    def __init__(self, chunks: list[Chunks], namings: list[Naming], now: float) -> None:
        self._chunks, self._namings, self._time = chunks, namings, now
        self.size = sum(map(len, chunks))
        self.cost = self.size + 200 * len(chunks)

    @property
    def frames(self) -> int:
        return sum([batch.count for _, batch in self._runs()])

    @property
    def truncated(self) -> bool:
        return self.size > limits.SENT_BYTES

    @property
    def ending_frames(self) -> list[bytes]:
        return [batch.last() for (kinds, _), batch in self._runs() if reports_ending(kinds)]

    def snapshot(self) -> "WholeBody":
        return self

    def data(self) -> bytes:
        return b"".join([batch.joined() for _, batch in self._runs()])[: limits.SENT_BYTES]

    def labelled(self) -> Iterator[tuple[float, tuple[str, ...], str | None, int]]:
        offset = 0
        for (kinds, event), batch in self._runs():
            for own in batch.sizes:
                size = len(batch.prefix) + own + len(batch.suffix)
                if offset < limits.SENT_BYTES:
                    yield self._time, kinds, event, size
                offset += size

    def _runs(self) -> Iterator[tuple[Naming, Batch]]:
        return zip(self._namings, map(as_batch, self._chunks), strict=True)


NO_BODY = WholeBody([], [], 0)
