"""What a client is shown of the generated tokens. An engine's parsers change that on all its protocols."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter

from llmsim.generation.outcome import Kind, Outcome, Part
from llmsim.protocols.encoding.deltas import Delta
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.tokens.pieces import LongText, join
from llmsim.wire.http import Refusal

_START = attrgetter("start")


class Detokenizer:
    """This one shows the tokens as they are."""

    def __init__(self, plan: ReplyPlan, *, reasoning: str, raw_text: bool, lacks: Collection[Kind]) -> None:
        """`reasoning` is a value of `frames.reasoning`. With `raw_text`, the protocol has only text.

        Of the kinds that it `lacks`, a refusal is shown as text, and the others not at all.
        """
        self.plan, self.request = plan, plan.request
        self.reasoning, self.raw_text, self._lacks = reasoning, raw_text, lacks
        self._parts: dict[int, list[Part]] = {}  # Those that are shown, by choice.
        self._reasoning_before: dict[int, list[int]] = {}  # By choice, for each part.
        self._calls_at: dict[int, list[int]] = {}  # By choice.

    # What an engine may change.

    def shown(self, part: Part) -> Part | None:
        """The part as the client sees it, if at all."""
        if part.kind in self._lacks:
            return replace(part, tags=("", "")) if part.kind == "refusal" else None
        if part.kind == "reasoning":
            if self.reasoning == "hidden":
                return None
            if self.reasoning in ("tags", "closing_tag") or self.raw_text:
                return self.as_markup(part)
        return self.as_markup(part) if part.call is not None and self.raw_text else part

    def reason(self, choice: Outcome) -> str:
        """The reason to report, before the protocol translates it: the scenario's lie, or else the truth."""
        return choice.reason if choice.lie is None else choice.lie

    def thought_tokens(self, thought: Part, upto: int) -> int:
        """How many of a choice's first `upto` tokens count as reasoning in a thought that has begun."""
        return thought.upto(upto).pieces.length

    def own_deltas(self, choice: Outcome, part: Part, finishes: bool) -> list[Delta] | None:
        """A part's frames, if its text does not come out with its tokens. `finishes`: no frame follows."""
        return None

    def release(self, choice: Outcome) -> str:
        """The text that `own_deltas` held back. It is given once."""
        return ""

    def repair(self, part: Part) -> str:
        """Text that a stream adds behind a part, though the model did not write it."""
        return ""

    def failure(self) -> Refusal | None:
        """The error with which a parser ends the reply, in place of its finish."""
        return None

    def loses_calls(self) -> bool:
        """Whether a call does not reach the client as one, for another reason than that the reply was cut."""
        return False

    def leaks_reasoning(self) -> bool:
        """Whether a thought is in the answer's text, on a protocol that has another place for it."""
        return False

    # What follows from that.

    def as_markup(self, part: Part) -> Part:
        """Reasoning or a call as the model wrote it, when no parser picks it out of the text."""
        opening, closing = part.markup
        if part.call is None and self.reasoning == "closing_tag":
            opening = ""  # The chat template had it.
        return replace(part, tags=("" if part.resumed else opening, closing if part.complete else ""))

    def reasoning_tokens(self, choice: Outcome, upto: int) -> int:
        """How many of a choice's first `upto` tokens count as reasoning."""
        at = bisect_left(choice.parts, upto, key=_START) - 1
        if at < 0:
            return 0
        last = choice.parts[at]
        tokens = self.thought_tokens(last, upto) if last.kind == "reasoning" else 0
        if at and choice.index not in self._reasoning_before:
            each = [self.thought_tokens(one, one.end) * (one.kind == "reasoning") for one in choice.parts]
            self._reasoning_before[choice.index] = [0, *accumulate(each)]
        return tokens + (self._reasoning_before[choice.index][at] if at else 0)

    def parts(self, choice: Outcome) -> list[Part]:
        if (parts := self._parts.get(choice.index)) is None:
            parts = self._parts[choice.index] = [*filter(None, map(self.shown, choice.parts))]
        return parts

    def _calls(self, choice: Outcome) -> list[int]:
        """The indexes of the parts that are shown as calls."""
        if choice.index not in self._calls_at:
            self._calls_at[choice.index] = [one.index for one in self.parts(choice) if one.shown_as == "tool"]
        return self._calls_at[choice.index]

    def calls_before(self, choice: Outcome, part: Part) -> int:
        return bisect_left(self._calls(choice), part.index)

    def stop_string(self, choice: Outcome) -> str | None:
        """The one that ended the choice, unless another reason is reported."""
        return choice.stop if isinstance(choice.stop, str) and self.reason(choice) == "stop" else None

    def reports_refusal(self, choice: Outcome) -> bool:
        """Whether a protocol that has a finish reason for a refusal gives that one."""
        is_plain = choice.reason == "stop" and choice.lie is None
        return is_plain and any(part.kind == "refusal" for part in choice.parts)

    def shows_call(self, choice: Outcome) -> bool:
        return bool(self._calls(choice))

    def text(self, choice: Outcome, kind: str = "text") -> str | LongText | None:
        """All that a choice shows as text, or as reasoning. None if it has no such part."""
        parts = self.parts(choice)
        if len(parts) == 1:
            return parts[0].text() if parts[0].shown_as == kind else None
        texts = [part.text() for part in parts if part.shown_as == kind]
        return join(texts) if texts else None
