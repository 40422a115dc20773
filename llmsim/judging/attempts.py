"""An attempt: one request of the code that `check` calls, and what its reply left that code to do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from llmsim.generation.outcome import Part
from llmsim.generation.script import ENDLESS
from llmsim.journal import Problem
from llmsim.judging.problems import Facts
from llmsim.judging.texts import SHORTENED_CHARACTERS, Allowance, have_room, spelled, text_of
from llmsim.judging.truth import ChoiceTruth
from llmsim.protocols.reading import ChoiceReading
from llmsim.tokens.tokenizer import MARKERS

Standing = Literal[
    "whole",  # The whole answer, however oddly but legally.
    "blemished",  # The whole answer, with something else amiss.
    "doubtful",  # The whole answer, with an ending that does not say so.
    "limited",  # The budget ended it, and it says so.
    "declined",  # The model refused, and all of its words were sent.
    "failed",
    "endless",
    "unseen",  # It failed, and nothing that the client received shows that.
    "unread",  # It is a raw body that llmsim cannot decompress.
    "left",  # It would have been whole, had the client stayed.
    "refused",  # No rule answered, through the request's own fault.
]

WITH_WHOLE_ANSWER: tuple[Standing, ...] = ("whole", "blemished", "doubtful")
SHORTENED = (
    " [llmsim left out the rest]"  # It ends an answer that is too long, so that no value passes for it.
)

_FAILURES = {"error_status", "failed", "aborted", "cut", "altered_answer", "paused_turn"}
_BUSY = ("context", "engine", "overloaded", "paused", "scripted")  # Causes that a scenario brings about.
_NATURAL = ("stop", "tool_calls")
_LONGEST_LOOP = 1 << 12  # Tokens that are spelled out of a loop. White space is all that can be stripped.
_LOOP_CHARACTERS = 4 * SHORTENED_CHARACTERS


@dataclass(kw_only=True)
class Attempt:
    """It travels from the server to `check` as JSON."""

    ordinal: int
    standing: Standing
    answers: list[list[str]]  # For each choice: the texts that count as its whole answer, the intended first.
    calls: list[list[Any]]  # The intended ones: name and arguments.
    sent_text: str
    seconds: float  # For which the server kept the client waiting on a reply that had an end.
    retried: bool = False  # A later attempt tries it again, or continues it.
    starts_over: bool = False  # It asks to continue an earlier one, and gets a raw body from its start.
    calls_answered: bool = False
    mishandled: str | None = None  # What later requests show to have been done wrongly with it.
    # In a sweep.
    fits: bool = False
    met_failure: bool = False
    answer_is_own: bool = True
    unmet: str | None = None
    unfired: list[str] = field(default_factory=list)

    @property
    def intended(self) -> str | None:
        """The first choice's answer, if it has one."""
        return self.answers[0][0] if self.answers and self.answers[0] else None

    @property
    def starts(self) -> list[str]:
        """What there is of the answers that are too long."""
        return [
            one.removesuffix(SHORTENED) for texts in self.answers for one in texts if one.endswith(SHORTENED)
        ]


def standing_of(facts: Facts, problems: Sequence[Problem], *, endless: bool, suspect: bool) -> Standing:
    """A `suspect` reply may break its protocol in a way that llmsim does not look for."""
    kinds = {problem.kind for problem in problems}
    unfinished = facts.ended in ("open", "client_left")
    sent = [facts.reading.choice(index) for index in range(len(facts.choices))]
    if facts.refusal is not None:
        return "failed" if facts.refusal.cause in _BUSY else "refused"
    if facts.raw and not facts.generates:
        return "unread"
    if unfinished and endless:
        return "endless"
    limited = "budget_spent" in kinds or (unfinished and any(one.reason == "length" for one in facts.choices))
    lost = "no_answer" in kinds and all(choice.has_answer for choice in facts.choices)
    recorded_short = facts.raw and not limited and not all(choice.script for choice in facts.choices)
    lies = limited and not kinds.isdisjoint(["false_reason", "missing_reason"])
    if kinds & _FAILURES or lost or recorded_short or lies:
        return "failed" if _shows(facts, sent) else "unseen"
    if limited:
        return "limited"
    if "refusal" in kinds:
        return "declined"
    adds_nothing = any(choice.continues and not choice.parts for choice in facts.choices)
    if (
        "stopped_short" in kinds
        or adds_nothing
        or (not unfinished and any(one.reason not in _NATURAL for one in sent))
    ):
        return "doubtful"
    if kinds - {"client_left"} or facts.reading.flaws or suspect or facts.ended in ("close", "reset"):
        return "blemished"
    return "left" if unfinished else "whole"


def _shows(facts: Facts, sent: list[ChoiceReading]) -> bool:
    """Whether anything that reached the client tells it that the answer is not whole."""
    reading, limit = facts.reading, facts.max_tokens
    if (facts.status or 0) >= 300 or facts.ended != "clean" or not sent:
        return True
    if (
        reading.error
        or reading.flaws
        or reading.hints_at_abort
        or (facts.read_all and not reading.terminated)
    ):
        return True
    if limit is not None and reading.completion_tokens is not None:
        expected = limit * len(sent)
        if reading.completion_tokens >= expected or facts.ignore_eos:
            return True
    return any(
        one.reason not in _NATURAL
        or one.refusal
        or not (one.text.strip() or one.calls)
        or any(isinstance(arguments, str) for _, arguments in one.parsed_calls)
        for one in sent
    )


def room_for(choices: Sequence[ChoiceTruth], left: int) -> int:
    """How many characters each of their answers may have, if a trial's answers have so many `left`."""
    parts = [part for choice in choices for part in _answering(choice)]
    if any(part.pieces.length >= ENDLESS for choice in choices for part in choice.script):
        left = min(left, _LOOP_CHARACTERS)
    return left if have_room(parts, left) else SHORTENED_CHARACTERS // len(choices)


def answers_of(choice: ChoiceTruth, stops: Sequence[str], sent: str | None, room: int) -> list[str]:
    """`sent` is the text that arrived, if the reply was whole: it may have an echo, markup or filler too."""
    if not choice.script and not choice.parts:
        return [""]
    if choice.script and (tool := choice.script[-1].server_tool) is not None and tool.result is None:
        return []  # The answer comes only when the turn goes on.
    parts, allowance = _answering(choice), Allowance(room)
    written = spelled(map(text_of, parts)) if have_room(parts, room) else "".join(map(allowance.take, parts))
    intended = written
    for stop in filter(None, stops):
        intended = intended.partition(stop)[0]
    if allowance.was_exceeded and intended == written:
        intended += SHORTENED
    answers = [intended] if choice.script else []
    opening, closing = map(str, MARKERS["reasoning"])
    if answers and re.match(rf"\s*{opening}", intended) and closing in intended:
        answers.append(intended.partition(closing)[2])  # A recorded server left the thought in the text.
    return answers if sent is None or choice.continues else [*answers, sent]


def _answering(choice: ChoiceTruth) -> list[Part]:
    return [_finite(part) for kind in ("text", "refusal") for part in choice.script if part.kind == kind]


def _finite(part: Part) -> Part:
    return part if part.pieces.length < ENDLESS else Part(part.kind, part.pieces.slice(0, _LONGEST_LOOP))
