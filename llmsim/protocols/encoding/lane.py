"""A lane: the frames of one choice, labelled as an encoder writes them."""

from typing import Any

from llmsim.generation.outcome import Outcome
from llmsim.protocols.encoding.deltas import Delta
from llmsim.tokens.pieces import LongText
from llmsim.wire.frames import Run, one_frame_edge
from llmsim.wire.framing import Framing
from llmsim.wire.sources import serialise


class Lane:
    __slots__ = (
        "_framing",
        "_named",
        "choice",
        "due",
        "finished",
        "frames",
        "part",
        "runs",
        "text_so_far",
        "tokens",
    )

    def __init__(self, choice: Outcome, framing: Framing, named: bool) -> None:
        """With `named`, a frame's event is the `type` of its payload."""
        self.choice = choice
        self.runs: list[Run] = []
        self.frames = 0  # Written so far, which makes it the next frame's sequence number.
        self.tokens = 0  # Accounted for so far, shown or not.
        self.part = -1
        self.due: float = 0  # When a frame without tokens is due.
        self.finished = False
        self.text_so_far: dict[str, str | LongText] = {}  # For cumulative frames: the text so far, by kind.
        self._framing = framing
        self._named = named

    def add(self, payload: Any, *kinds: str, carrying: Delta | None = None, event: str | None = None) -> None:
        """Write a frame, or with `carrying` the frames of that delta."""
        if event is None and self._named and isinstance(payload, dict):
            event = payload.get("type")
        due: float | None = self.due
        if carrying is None:
            edge, count = one_frame_edge(self.tokens, self.tokens), 1
        else:
            edge, count = carrying.edge(), carrying.frames
            if carrying.part is not None and carrying.last > carrying.first:
                due = None
            self.tokens = carrying.last
            if self.due < self.tokens:
                self.due = self.tokens
        source = serialise(payload, self._framing, event)
        self.runs.append(Run(source, kinds, event, edge, due, self.choice.index, self.part, 0, count))
        self.frames += count
        if "finish" in kinds:
            self.finished = True

    def silent(self, upto: int) -> None:
        """Let the choice's tokens up to this one go by without a frame."""
        if upto > self.tokens:
            count = upto - self.tokens
            self.runs.append(
                Run(
                    source=None,
                    edge=self.tokens.__add__,
                    due=None,
                    choice=self.choice.index,
                    part=self.part,
                    stop=count,
                )
            )
            self.tokens = upto
            self.due = max(self.due, upto)
