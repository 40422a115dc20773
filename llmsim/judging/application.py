"""Compare the intended answer with what the application made of its attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from llmsim.judging.attempts import WITH_WHOLE_ANSWER, Attempt
from llmsim.judging.printed import Printed
from llmsim.judging.returned import has_calls, is_answer, is_arguments, is_start_of, mentions
from llmsim.partial import Partial

Verdict = Literal["passed", "skipped", "wrong", "truncated", "crashed", "hung"]
FINDINGS: tuple[Verdict, ...] = ("wrong", "truncated", "crashed", "hung")

NO_SIGN = "the failure left no sign on the wire that this request could see"
_UNREAD = "llmsim cannot decompress the raw body, so it does not know the answer"
_STARTS_OVER = "the code asked to continue the answer, which a raw body cannot do: import it with --as-script"
_TOO_LONG = "the answer is too long for llmsim to compare"
_LEFT = "the code left before the end of a reply that had nothing wrong with it"


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """How a call of the code ended."""

    value: object = None
    error: BaseException | None = None
    hung: bool = False

    @property
    def gave_up(self) -> bool:
        return self.error is not None or isinstance(self.value, Partial)


class Judgement(NamedTuple):
    verdict: Verdict
    why: str = ""


def judge(attempts: Sequence[Attempt], conclusion: Conclusion) -> Judgement:
    """An attempt that was tried again no longer counts: its retry does."""
    if conclusion.hung:
        return Judgement("hung", "the code neither returned nor raised in time")
    last = [attempt for attempt in attempts if not attempt.retried]
    standings = {attempt.standing for attempt in last}
    if "unseen" in standings:
        return Judgement("skipped", NO_SIGN)
    if "unread" in standings:
        return Judgement("skipped", _UNREAD)
    if any(attempt.starts_over for attempt in attempts):
        return Judgement("skipped", _STARTS_OVER)
    for attempt in last:
        if attempt.mishandled is not None:
            return Judgement("truncated" if attempt.standing == "limited" else "wrong", attempt.mishandled)
    if conclusion.error is not None:
        if standings <= {"whole", "left"}:
            return Judgement(
                "crashed", _LEFT if "left" in standings else "the reply was whole, and the code raised"
            )
        return Judgement("passed")
    if isinstance(conclusion.value, Partial):
        if not standings <= {"whole", "blemished", "left"}:
            return Judgement("passed")
        if "left" in standings:
            return Judgement("crashed", _LEFT)
        return Judgement("wrong", "the whole answer was sent, and the code called it partial")
    value = conclusion.value
    if last[-1].standing == "declined" and mentions(value, last[-1].intended or ""):
        is_whole = True
    elif last[-1].calls and not last[-1].calls_answered:
        is_whole = has_calls(value, last[-1].calls)
    else:
        is_whole = (
            _is_one_answer(value, attempts)
            or _is_every_answer(value, last)
            or _is_all_that_was_said(value, last)
        )
    if not is_whole and standings <= {*WITH_WHOLE_ANSWER} and any(one.starts for one in attempts):
        return Judgement("skipped", _TOO_LONG)
    return Judgement("passed") if is_whole else _what_went_wrong(value, last)


def result_call(attempts: Sequence[Attempt], conclusion: Conclusion) -> list[Any] | None:
    """The call whose arguments the code returned as its result: structured output, by way of a tool."""
    if len(calls := attempts[-1].calls) != 1 or attempts[-1].calls_answered:
        return None
    return calls[0] if is_arguments(conclusion.value, calls[0][1]) else None


def excuse_several_results(attempts: Sequence[Attempt], call: list[Any] | None) -> None:
    """Code that wants one result may refuse a reply in which a case has made parallel calls of it."""
    for attempt in attempts:
        if attempt.standing == "whole" and call is not None and attempt.calls.count(call) > 1:
            attempt.standing = "blemished"


def _is_one_answer(value: object, attempts: Sequence[Attempt]) -> bool:
    """Code may ask for more than its answer, such as a title for it. So the answer to any request will do."""
    return any(
        is_answer(value, text) for one in attempts if not one.calls for texts in one.answers for text in texts
    )


def _is_every_answer(value: object, attempts: Sequence[Attempt]) -> bool:
    """A list with an item for each choice, or for each request."""
    answered = [attempt for attempt in attempts if not attempt.calls]
    choices = [texts for attempt in answered for texts in attempt.answers]
    if isinstance(value, Printed):
        return bool(choices) and all(choices) and value.is_answers([texts[0] for texts in choices])
    if not (isinstance(value, list | tuple) and choices and len(value) == len(choices)):
        return False
    if len(answered) > 1:
        return _in_any_order(value, choices)
    return all(
        any(is_answer(item, text) for text in texts) for item, texts in zip(value, choices, strict=True)
    )


def _is_all_that_was_said(value: object, attempts: Sequence[Attempt]) -> bool:
    """Some agents return what the model said beside its calls as well."""
    *turns, final = attempts
    if not (isinstance(value, str) and turns and all(one.calls for one in turns) and any(final.answers)):
        return False
    said = "".join([one.intended or "" for one in attempts])
    return "".join(value.split()) == "".join(said.split())


def _in_any_order(values: Sequence[object], choices: list[list[str]]) -> bool:
    """Requests that are sent side by side arrive in any order."""
    left = [*choices]
    for value in values:
        same = [texts for texts in left if any(is_answer(value, text) for text in texts)]
        if not same:
            return False
        left.remove(same[0])
    return True


def _what_went_wrong(value: object, attempts: Sequence[Attempt]) -> Judgement:
    spoiled = [attempt for attempt in attempts if attempt.standing not in WITH_WHOLE_ANSWER]
    if not spoiled:
        if attempts[-1].calls and not attempts[-1].calls_answered:
            return Judgement("wrong", "the code neither sent results for the tool calls nor returned them")
        return Judgement("wrong", "the whole answer was sent, and the code returned something else")
    attempt = spoiled[-1]
    if attempt.standing == "left":
        return Judgement("crashed", _LEFT)
    if attempt.standing == "declined":
        return Judgement("wrong", "the model refused, and the code neither raised nor passed the refusal on")
    is_start = any(
        is_start_of(value, text) for texts in ([attempt.sent_text], *attempt.answers) for text in texts
    ) or (isinstance(value, str) and any(value.lstrip().startswith(one.strip()) for one in attempt.starts))
    if attempt.standing == "limited" and is_start:
        return Judgement(
            "truncated", "the reply said that its budget ran out, and the code took it for whole"
        )
    return Judgement("wrong", "the reply was not whole, and the code returned as if it were")
