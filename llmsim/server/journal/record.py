"""What the journal keeps of an exchange while it is written: little, and nothing worked out yet."""

import zlib
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain, count
from time import monotonic
from typing import Any

from llmsim import limits
from llmsim.generation.outcome import Outcome
from llmsim.journal import Ended
from llmsim.pipeline.playback import Playback
from llmsim.pipeline.responder import Response
from llmsim.wire.framing import Framing
from llmsim.wire.http import HttpRequest, RawHeaders
from llmsim.wire.sources import Batch
from llmsim.wire.steps import Write

_PACK_AT = 128 << 10  # Frames compress twentyfold, which pays once a reply is this long.
_MOST_FRAMES = limits.SENT_BYTES // 8
_MOST_MARKS = 1000
_BATCH_COST = 250  # Bytes of memory, beyond those of its frames.


class Record:
    def __init__(self, ordinal: int, http: HttpRequest, headers: RawHeaders, response: Response) -> None:
        self.ordinal = ordinal
        self.method, self.path, self.headers, self.body = http.method, http.path, headers, http.body
        route = response.playback.call.route
        self.protocol = None if route is None else route.protocol
        self.framing: Framing | None = None  # The body's, if llmsim encoded it.
        self.rule = response.rule
        self.unmatched = response.refusal is not None and response.refusal.cause == "unmatched"
        self.max_tokens = None if response.request is None else response.request.max_tokens
        self.started = monotonic()
        self.duration: float | None = None
        self.status: int | None = None
        self.ended: Ended = "open"
        self.choices: Sequence[Outcome] = ()
        self.sent_all = False
        self.unfired: list[str] = []
        self.marks: list[tuple[str, float, int]] = []
        self.ending_frames: list[
            bytes
        ] = []  # The frames that report the ending, kept even when the body is not.
        self.size = self.frames = 0  # Of the body so far, before gzip.
        self.gzip = response.playback.reply.wire.gzip
        self._playback: Playback | None = response.playback
        self.request_cost = 1500 + len(http.body) + 150 * len(headers) + sum(map(len, chain(*headers)))
        self._packed: list[bytes] = []
        self._loose: list[Batch] = []  # Not joined until someone reads them.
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
        body = self._loose_bytes + sum(map(len, self._packed)) + sum(map(len, self.ending_frames))
        frames = 8 * min(self.frames, _MOST_FRAMES) + 32 * len(self._labels) + 64 * len(self._later_bytes)
        return self.request_cost + body + frames + 600 * len(self.choices)

    def wrote(self, writes: list[Write], now: float) -> None:
        for write in writes:
            keep = self.size <= limits.SENT_BYTES
            if keep:
                chunks = write.chunks
                if chunks.size > limits.SENT_BYTES:
                    chunks = Batch([write.data[: limits.SENT_BYTES]])
                self._loose.append(chunks)
                self._loose_bytes += chunks.size + _BATCH_COST
            for label in write.labels:
                if label.ending_frame:
                    self.ending_frames.append(label.ending_frame)
                if label.continues is None:
                    if keep and self.frames < _MOST_FRAMES:
                        self._labels += (now, label.kinds, label.event, label.shared, label.sizes)
                    self.frames += len(label.sizes)
                    self._kept_frames = self.frames if keep else self._kept_frames
                elif label.continues < min(self._kept_frames, _MOST_FRAMES):
                    self._later_bytes[label.continues] = (
                        self._later_bytes.get(label.continues, 0) + label.sizes[0]
                    )
            self.size += write.plain_size
        if self._loose_bytes > _PACK_AT:
            self.shrink()

    def shrink(self) -> None:
        if self._loose:
            self._packed.append(zlib.compress(b"".join(map(Batch.joined, self._loose)), 1))
            self._loose, self._loose_bytes = [], 0

    def mark(self, what: str, now: float) -> None:
        if len(self.marks) < _MOST_MARKS:
            self.marks.append((what, now, self.frames))

    def end(self, ended: Ended) -> None:
        playback, self._playback = self._playback, None
        assert playback is not None
        self.ended, self.duration = ended, monotonic() - self.started
        self.framing = playback.framing
        self.choices = playback.choices
        self.sent_all = playback.sent_all and ended != "client_left"
        if playback.triggers:
            self.unfired = [fault.summary for fault in playback.unfired]

    def snapshot(self) -> "Record":
        """A record that no longer changes, so that another thread can read it."""
        if self._playback is None:
            return self
        still = copy(self)
        still.choices, still.framing, still._playback = self._playback.choices, self._playback.framing, None
        still.marks, still.ending_frames, still._labels = (
            [*self.marks],
            [*self.ending_frames],
            [*self._labels],
        )
        still._packed, still._loose = [*self._packed], [*self._loose]
        still._later_bytes = dict(self._later_bytes)
        return still

    def wire_bytes(self) -> bytes:
        """The body as it was sent."""
        data = b"".join([*map(zlib.decompress, self._packed), *map(Batch.joined, self._loose)])
        return data[: limits.SENT_BYTES]

    def labelled(self) -> Iterator[tuple[float, tuple[str, ...], str | None, int]]:
        """The time, kinds, event and size of each frame that begins in the kept part of the body."""
        offset, numbers, values = 0, count(), iter(self._labels)
        for time, kinds, event, shared, sizes in zip(values, values, values, values, values, strict=True):
            for own in sizes:
                size = shared + own + self._later_bytes.get(next(numbers), 0)
                if offset < limits.SENT_BYTES:
                    yield time, kinds, event, size
                offset += size
