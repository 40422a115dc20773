"""Compare the truth of a reply with what was sent. The log, the reports and the page all show this list."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from llmsim import jsonio
from llmsim.generation.outcome import Part
from llmsim.journal import Ended, Problem, ProblemKind
from llmsim.judging.texts import have_room, spelled
from llmsim.judging.truth import ChoiceTruth, calls_in
from llmsim.judging.wording import counted
from llmsim.protocols.reading import BROKEN_JSON, ChoiceReading, Reading
from llmsim.wire.http import Refusal, phrase

KindAndMessage = tuple[ProblemKind, str]

_BREAKS = {"close": "The connection was closed", "reset": "The connection was reset"}


class Unedited(NamedTuple):
    """What a choice's frames said before a fault changed them."""

    echo: str
    parts: Sequence[Part]  # As they are shown.

    def has_text(self, text: str) -> bool:
        parts = [part for part in self.parts if part.shown_as == "text"]
        return have_room(parts, len(text)) and spelled([self.echo, *map(Part.text, parts)]) == text


@dataclass(frozen=True, kw_only=True)
class Facts:
    """What is known of an exchange."""

    # The request.
    generates: bool
    max_tokens: int | None
    ignore_eos: bool
    wants_usage: bool
    names_tool: bool
    # The true figures, or None where the scenario leaves them to the dialect, which counts its own way.
    prompt_tokens: int | None
    reasoning_tokens: int | None
    total_tokens: int | None

    # The engine.
    refusal: Refusal | None
    failure: Refusal | None
    choices: Sequence[ChoiceTruth]
    reasoning_in_text: bool
    unedited: Sequence[Unedited] | None  # For each choice, if a fault changed frames.

    # The wire.
    status: int | None
    ended: Ended
    cut: bool
    never_ends: bool
    omitted_frames: bool
    flaws: Sequence[str]  # Those that the body does not show.
    reading: Reading
    read_all: bool  # Otherwise the reading is of the frames that report the ending, and the rest are sound.
    only_text: bool  # The protocol shows reasoning and calls as markup.
    raw: bool  # The scenario wrote the body.
    is_unary: bool = False  # A generated reply in one body, of which the reading is whole.

    @property
    def error(self) -> str | None:
        if self.failure is not None:
            return f"the error {self.failure.message:.100}"
        return None if self.reading.error == BROKEN_JSON else self.reading.error

    @property
    def ran_to_its_end(self) -> bool:
        """Otherwise all that follows the break is missing, and that is no further problem."""
        return not (self.cut or self.error or self.ended in ("open", "client_left"))


def find_problems(facts: Facts) -> list[Problem]:
    """The gravest come first."""
    problems = [Problem(*found) for found in _of_delivery(facts)]
    if not facts.generates or (facts.status or 0) >= 300 or facts.failure or (facts.raw and facts.error):
        return problems
    for index, choice in enumerate(facts.choices):
        opening = f"Choice {index}: " if len(facts.choices) > 1 else ""
        found = [*_of_generation(facts, choice), *_of_report(facts, index, choice)]
        problems += [Problem(kind, opening + message, index) for kind, message in found]
    if facts.ran_to_its_end:
        problems += [Problem(*found) for found in (*_of_usage(facts), *_of_frames(facts))]
    return problems


def _tokens(count: int) -> str:
    return counted(count, "token")


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _of_delivery(facts: Facts) -> Iterator[KindAndMessage]:
    status, refusal = facts.status or 0, facts.refusal
    if refusal is not None and refusal.cause == "unmatched":
        yield "unmatched", "N" + refusal.message.removeprefix("llmsim: n")
    elif status >= 300:
        cause = refusal or facts.failure
        detail = "" if cause is None else f": {cause.message:.200}"
        yield "error_status", _sentence(f"The status was {status} ({phrase(status)}){detail}")
    elif facts.failure is not None and facts.failure.silent:
        yield "failed", "The engine died, and sent no error."
    elif facts.error:
        yield "failed", _sentence(f"The status was {status or 200}, and then came {facts.error}")
    if facts.cut:
        yield "cut", f"{_BREAKS.get(facts.ended, 'The body ended')} before the reply was complete."
    if facts.never_ends:
        yield "never_ends", "The reply stalled, and would never have ended."
    if facts.ended == "client_left":
        reached, tokens = (
            sum([one.reached for one in facts.choices]),
            sum([one.tokens for one in facts.choices]),
        )
        progress = f"after {reached} of {_tokens(tokens)}" if tokens else "before the reply ended"
        yield "client_left", f"The client left {progress}."


def _of_generation(facts: Facts, choice: ChoiceTruth) -> Iterator[KindAndMessage]:
    if choice.lost_prompt:
        yield "prompt_truncated", f"The server left out {_tokens(choice.lost_prompt)} of the prompt."
    if choice.reason == "abort":
        yield "aborted", f"The engine aborted the request after {_tokens(choice.tokens)}."
        return
    if choice.reached < choice.tokens or facts.ended == "open" or choice.max_tokens == 0:
        return
    fills_budget = choice.ignore_eos and choice.tokens == choice.max_tokens  # As the client wished.
    if choice.reason == "length" and not fills_budget:
        thinking = f", {choice.reasoning_tokens} of them reasoning" if choice.reasoning_tokens else ""
        yield "budget_spent", f"The budget ended the reply after {_tokens(choice.tokens)}{thinking}."
    if choice.ignore_eos and not facts.raw and choice.tokens < (choice.max_tokens or 0):
        yield (
            "stopped_short",
            f"It has {_tokens(choice.tokens)}, though ignore_eos asked for {choice.max_tokens}.",
        )
    if choice.refuses:
        yield "refusal", "The model refused to answer."
    elif choice.reason == "pause_turn":
        yield "paused_turn", "The turn was paused before a server-side tool had run."
    elif not choice.has_answer:
        yield "no_answer", "The model wrote no text and no tool call."
    if facts.reasoning_in_text and choice.reasoning_tokens:
        yield "reasoning_in_text", "The reasoning was sent as part of the answer's text."


def _of_report(facts: Facts, index: int, choice: ChoiceTruth) -> Iterator[KindAndMessage]:
    sent = facts.reading.choice(index)
    is_true = (
        sent.reports(choice.reason)
        or ((facts.only_text or facts.names_tool) and (sent.reason, choice.reason) == ("stop", "tool_calls"))
        or (choice.refuses and (sent.reason, choice.reason) == ("content_filter", "stop"))
    )
    if choice.reason is not None and sent.word is not None and not is_true:
        yield (
            "false_reason",
            f"The finish reason was given as {sent.word!r:.60}, and the truth is {choice.reason!r}.",
        )
    if not facts.ran_to_its_end or choice.reason == "abort":
        return
    if sent.word is None:
        yield "missing_reason", "No finish reason was sent."
    is_filtered = facts.is_unary and sent.reason == "content_filter" and not (sent.text or sent.calls)
    if (sent.withheld or is_filtered) and choice.has_answer and not (choice.refuses or facts.raw):
        yield "no_answer", "The server withheld the answer."
    elif facts.unedited is not None and choice.has_answer and choice.reason != "length":
        if not (sent.text or sent.calls):
            yield "no_answer", "None of the answer was sent."
        elif not facts.unedited[index].has_text(sent.text):
            yield "altered_answer", "The text that was sent is not the text that was generated."
        elif not facts.only_text and _calls_differ(choice, sent):
            yield "altered_answer", "The tool calls that were sent are not those that were generated."


def _calls_differ(choice: ChoiceTruth, sent: ChoiceReading) -> bool:
    generated = [(call.name, jsonio.parsed_or_text(call.arguments)) for call in calls_in(choice.parts)]
    return generated != sent.parsed_calls


def _of_usage(facts: Facts) -> Iterator[KindAndMessage]:
    reading, choices = facts.reading, facts.choices
    if not choices or facts.raw or reading.choice(0).reason == "prompt_blocked":
        return
    if reading.completion_tokens is None:
        if facts.wants_usage:
            yield "missing_usage", "No usage was sent."
        return
    figures = [("completion", reading.completion_tokens, sum([choice.tokens for choice in choices]))]
    if facts.prompt_tokens is not None and reading.prompt_tokens is not None:
        figures.append(("prompt", reading.prompt_tokens, facts.prompt_tokens))
    if facts.reasoning_tokens is not None and reading.reasoning_tokens is not None:
        figures.append(("reasoning", reading.reasoning_tokens, facts.reasoning_tokens))
    if facts.total_tokens is not None and reading.total_tokens is not None:
        figures.append(("total", reading.total_tokens, facts.total_tokens))
    for name, reported, true in figures:
        if reported != true:
            yield "false_usage", f"Usage says {reported} {name} tokens, and the truth is {true}."


def _of_frames(facts: Facts) -> Iterator[KindAndMessage]:
    if not facts.choices:
        yield "no_answer", "The body is no reply of this protocol."
        return
    for flaw in (*facts.flaws, *facts.reading.flaws):
        yield "malformed_frame", f"The reply breaks its protocol: {flaw}."
    if facts.read_all and not facts.reading.terminated:
        yield "missing_frame", "The stream lacks its last frame."
    elif facts.omitted_frames:
        yield "missing_frame", "A frame was left out."
