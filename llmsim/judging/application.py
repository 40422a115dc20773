"""Compare the intended answer with what the application made of its attempts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from llmsim.judging.attempts import Attempt
from llmsim.judging.returned import has_calls, is_answer
from llmsim.partial import Partial

Verdict = Literal["passed", "skipped", "wrong", "truncated", "crashed", "hung"]
FINDINGS: tuple[Verdict, ...] = ("wrong", "truncated", "crashed", "hung")

NO_SIGN = "the failure left no sign on the wire that this request could see"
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
    return (
        Judgement("passed") if _is_whole(conclusion.value, last) else _what_went_wrong(conclusion.value, last)
    )


def _is_whole(value: object, attempts: Sequence[Attempt]) -> bool:
    """Code may ask for more than its answer, such as a title for it. So the answer to any request will do."""
    if attempts[-1].calls and not attempts[-1].calls_answered:
        return has_calls(value, attempts[-1].calls)
    answered = [attempt for attempt in attempts if not attempt.calls]
    choices = [texts for attempt in answered for texts in attempt.answers]
    if any(is_answer(value, text) for texts in choices for text in texts):
        return True
    if (
        isinstance(value, list | tuple) and choices and len(value) == len(choices)
    ):  # One for each choice or request.
        in_order = all(
            any(is_answer(item, text) for text in texts) for item, texts in zip(value, choices, strict=True)
        )
        return in_order or (len(answered) > 1 and _in_any_order(value, choices))
    # Some agents return what the model said between its calls as well.
    said = "".join([attempt.answers[0][0] for attempt in attempts if attempt.answers and attempt.answers[0]])
    return (
        isinstance(value, str)
        and len(answered) == 1 < len(attempts)
        and "".join(value.split()) == "".join(said.split())
        and bool(choices)
    )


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
    spoiled = [attempt for attempt in attempts if attempt.standing not in ("whole", "blemished", "doubtful")]
    if not spoiled:
        if attempts[-1].calls and not attempts[-1].calls_answered:
            return Judgement("wrong", "the code neither sent results for the tool calls nor returned them")
        return Judgement("wrong", "the whole answer was sent, and the code returned something else")
    attempt = spoiled[-1]
    if attempt.standing == "left":
        return Judgement("crashed", _LEFT)
    is_start = not isinstance(value, str) or any(
        text.strip().startswith(value.strip())
        for texts in ([attempt.sent_text], *attempt.answers)
        for text in texts
    )
    if attempt.standing == "limited" and is_start:
        return Judgement(
            "truncated", "the reply said that its budget ran out, and the code took it for whole"
        )
    return Judgement("wrong", "the reply was not whole, and the code returned as if it were")
