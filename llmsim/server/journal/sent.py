"""What the journal keeps of a reply's body: its bytes and its frames, up to a limit, in little memory."""

import zlib
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import count, groupby
from typing import Any, cast

from llmsim import limits
from llmsim.wire.sources import Batch, Recipe, RepeatingBatch
from llmsim.wire.steps import Label, Write

_PACK_AT = 128 << 10  # Frames compress twentyfold, which pays once a reply is this long.
_MOST_FRAMES = limits.SENT_BYTES // 8


class SentBody:
    # Few replies change these, and every reply would pay for setting them.
    _packed_bytes = _ending_bytes = 0
    _last_ending: Label | None = None  # Once they are too many to keep them all.

    def __init__(self) -> None:
        self.size = self.frames = 0  # So far, before gzip.
        self.ending_frames: list[bytes] = []  # Those that report the ending, kept even when the body is not.
        # What is packed, and what is loose behind it. They change as one, as another thread may be reading.
        self._body: tuple[list[bytes | Recipe], list[bytes | Batch | Recipe]] = [], []
        self._loose_bytes = 0
        # Five values for each label, in one flat list. An object each would keep the collector busy.
        self._labels: list[Any] = []
        self._kept_frames = 0
        self._later_bytes: dict[int, int] = {}  # By frame: those that came after its first write.

    @property
    def truncated(self) -> bool:
        return self.size > limits.SENT_BYTES

    @property
    def cost(self) -> int:
        """About how many bytes of memory it takes."""
        body = self._loose_bytes + self._packed_bytes + self._ending_bytes
        return body + 8 * self._kept_frames + 32 * len(self._labels) + 64 * len(self._later_bytes)

    def add(self, writes: list[Write], now: float) -> None:
        for write in writes:
            keep = self.size <= limits.SENT_BYTES
            if keep:
                # Many frames are smaller as they are, with their shared ends stored once.
                chunks = write.chunks
                as_it_is = chunks.count > 4 and chunks.size <= limits.SENT_BYTES
                if as_it_is and type(chunks) is RepeatingBatch:
                    self._body[1].append(chunks.recipe)
                    self._packed_bytes += chunks.recipe.cost
                else:
                    self._body[1].append(chunks if as_it_is else chunks.joined()[: limits.SENT_BYTES])
                    self._loose_bytes += min(chunks.size, limits.SENT_BYTES) + 40
            for label in write.labels:
                if label.ending_frame:
                    if self._ending_bytes > limits.SENT_BYTES:
                        self._drop_overruled(label)
                    self.ending_frames.append(label.ending_frame)
                    self._ending_bytes += len(label.ending_frame)
                if label.continues is None:
                    if keep and self.frames < _MOST_FRAMES:
                        self._labels += (now, label.kinds, label.event, label.shared, tuple(label.sizes))
                        self._kept_frames += len(label.sizes)
                    self.frames += len(label.sizes)
                elif (frame := label.continues) < self._kept_frames:
                    self._later_bytes[frame] = self._later_bytes.get(frame, 0) + label.sizes[0]
            self.size += write.plain_size
        if self._loose_bytes > _PACK_AT:
            self.shrink()

    def _drop_overruled(self, label: Label) -> None:
        """The last ending frame, if this one repeats it, or if both have only the usage so far."""
        last, self._last_ending = self._last_ending, label
        if last is not None and (
            last.ending_frame == label.ending_frame or "finish" not in (*last.kinds, *label.kinds)
        ):
            self._ending_bytes -= len(self.ending_frames.pop())

    def shrink(self) -> None:
        packed, loose = self._body
        if loose:
            packed = [*packed]
            for are_recipes, pieces in groupby(loose, lambda piece: isinstance(piece, Recipe)):
                if are_recipes:  # They are small already, and counted as packed.
                    packed += cast(Iterator[Recipe], pieces)
                else:
                    packed.append(block := zlib.compress(_joined(pieces), 1))
                    self._packed_bytes += len(block)
            self._body, self._loose_bytes = (packed, []), 0

    def snapshot(self) -> "SentBody":
        still = copy(self)
        still.ending_frames, still._labels = [*self.ending_frames], [*self._labels]
        packed, loose = self._body
        still._body = packed, [*loose]
        still._later_bytes = dict(self._later_bytes)
        return still

    def data(self) -> bytes:
        """The kept part of the body, as it was sent."""
        packed, loose = self._body
        unpacked = [zlib.decompress(one) if isinstance(one, bytes) else one for one in packed]
        return _joined([*unpacked, *loose])[: limits.SENT_BYTES]

    def labelled(self) -> Iterator[tuple[float, tuple[str, ...], str | None, int]]:
        """The time, kinds, event and size of each frame that begins in the kept part of the body."""
        offset, numbers, values = 0, count(), iter(self._labels)
        for time, kinds, event, shared, sizes in zip(values, values, values, values, values, strict=True):
            for own in sizes:
                size = shared + own + self._later_bytes.get(next(numbers), 0)
                if offset < limits.SENT_BYTES:
                    yield time, kinds, event, size
                offset += size


def _joined(loose: Iterable[bytes | Batch | Recipe]) -> bytes:
    return b"".join([piece if isinstance(piece, bytes) else piece.joined() for piece in loose])
