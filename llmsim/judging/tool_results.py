"""Compare a reply's tool calls with the results that the next request has for them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from llmsim import jsonio
from llmsim.generation.request import Turn
from llmsim.journal import EchoedCall
from llmsim.judging.attempts import WITH_WHOLE_ANSWER, Attempt
from llmsim.judging.wording import counted

T = TypeVar("T")
# Most protocols have no way to mark a result as an error, so its words must tell.
_COMPLAINT = re.compile(
    r"error|invalid|fail|malformed|incomplete|truncat|unable|could not|cannot|again", re.IGNORECASE
)


class ToolUse(NamedTuple):
    calls: list[EchoedCall]
    results: list[Turn]

    @classmethod
    def of(cls, turns: Sequence[Turn]) -> "ToolUse":
        return cls(
            [call for turn in turns for call in turn.calls], [one for one in turns if one.role == "tool"]
        )


def judge_results(attempt: Attempt, ids: Sequence[str], use: ToolUse, later: Sequence[ToolUse]) -> None:
    """Note on an attempt what came of its calls. Their `ids` tell concurrent conversations apart."""
    with_results = [added for other in later if (added := _added_since(use, other)).results]
    by_id = [added for added in with_results if any(result.call_id in ids for result in added.results)]
    if with_results:
        whole = attempt.standing in WITH_WHOLE_ANSWER
        attempt.calls_answered = True
        attempt.mishandled = _mishandling(attempt.calls, ids, (by_id or with_results)[0], whole=whole)


def _added_since(earlier: ToolUse, later: ToolUse) -> ToolUse:
    """The calls and results that a later request has beyond an earlier one's."""
    return ToolUse(_without(later.calls, earlier.calls), _without(later.results, earlier.results))


def _without(items: Sequence[T], others: Sequence[T]) -> list[T]:
    left = [*items]
    for other in others:
        if other in left:
            left.remove(other)
    return left


def _mishandling(
    calls: Sequence[Sequence[Any]], ids: Sequence[str], added: ToolUse, *, whole: bool
) -> str | None:
    """What is wrong with the results of the intended `calls`, which went out with these `ids`.

    If the reply was not `whole`, a client may tell the model that a call could not be run.
    """
    if len(added.results) != len(calls):
        made, came = counted(len(calls), "tool call"), counted(len(added.results), "result")
        return f"the model made {made}, and the next request has {came}"
    answered = [result.call_id for result in added.results]
    if sorted(answered) != sorted([call.id for call in added.calls] or ids):
        return f"the next request has results for the ids {answered}, which are not those of the calls"
    refused = {
        result.call_id for result in added.results if result.is_error or _COMPLAINT.search(result.text)
    }
    unmatched = [*calls]
    for echo in added.calls:
        same = [call for call in unmatched if call[0] == echo.name and holds(echo.arguments, call[1])]
        if same:
            unmatched.remove(same[0])
        elif whole or echo.id not in refused:
            arguments = jsonio.dumps(echo.arguments).decode("utf-8", "replace")
            return f"the code ran {echo.name}({arguments:.200}), which is no whole call of the model's"
    return None


def holds(got: Any, wanted: Any) -> bool:
    """Whether these are the arguments. A client may have filled in defaults."""
    if isinstance(got, dict) and isinstance(wanted, dict):
        return all(key in got and jsonio.same(value, got[key]) for key, value in wanted.items())
    return jsonio.same(got, wanted)
