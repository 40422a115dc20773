"""A lane: the frames of one choice, labelled as an encoder writes them."""

from typing import Any

from llmsim.generation.outcome import Outcome
from llmsim.protocols.encoding.deltas import Delta
from llmsim.tokens.pieces import LongText
from llmsim.wire.frames import Framing, Run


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
        source = self._framing.source(payload, event)
        index = self.choice.index
        if carrying is None:
            run = Run(
                source, kinds, event, (self.tokens, self.tokens).__getitem__, self.due, index, self.part
            )
        else:
            due = None if carrying.part is not None and carrying.last > carrying.first else self.due
            run = Run(source, kinds, event, carrying.edge(), due, index, self.part, 0, carrying.frames)
            self.tokens = carrying.last
            self.due = max(self.due, self.tokens)
        self.runs.append(run)
        self.frames += run.stop
        if "finish" in kinds:
            self.finished = True

    def silent(self, upto: int) -> None:
        """Let the choice's tokens up to this one go by without a frame."""
        if upto > self.tokens:
            count = upto - self.tokens
            self.runs.append(
                Run(None, (), None, self.tokens.__add__, None, self.choice.index, self.part, 0, count)
            )
            self.tokens = upto
            self.due = max(self.due, upto)
