"""What later requests make of the text of a reply that was not whole."""

import re
from collections.abc import Sequence

from llmsim.generation.request import ParsedRequest
from llmsim.judging.attempts import Attempt

_REJECTS = re.compile(r"error|invalid|try again|start over", re.IGNORECASE)
_GOES_ON = re.compile(r"continu|go on|resume|left off", re.IGNORECASE)


def asks_afresh(first: ParsedRequest, request: ParsedRequest) -> bool:
    """Whether half an answer is sent back to be replaced. Under a schema, each turn is a whole document."""
    added = request.turns[len(first.turns) :]
    if not added or added[-1].role == "assistant":
        return False
    words = added[-1].text
    return request.schema is not None or bool(_REJECTS.search(words) and not _GOES_ON.search(words))


def allow_scripted_rest(earlier: Attempt, later: Sequence[Attempt], written: Sequence[str | None]) -> None:
    """A test may script the rest of an answer as a rule of its own. Then the two together are the answer."""
    for attempt, text in zip(later, written, strict=True):
        is_rest = _differ(earlier, attempt) or (
            earlier.sent_text and attempt.intended and not earlier.intended
        )
        if text and earlier.sent_text.strip() in text and is_rest:
            attempt.answers[0].append(text + attempt.answers[0][0])


def is_passed_on(attempt: Attempt, prompt: str, later: Sequence[Attempt], prompts: Sequence[str]) -> bool:
    """Whether half an answer went into a request for another answer. One word may be there by chance."""
    half = attempt.sent_text.strip()
    if attempt.standing not in ("failed", "limited") or " " not in half:
        return False
    if half in prompt or any(half == text.strip() for texts in attempt.answers for text in texts):
        return False
    return any(half in other and _differ(attempt, one) for one, other in zip(later, prompts, strict=True))


def _differ(one: Attempt, other: Attempt) -> bool:
    """Whether both have an intended answer, and it is not the same."""
    return None not in (one.intended, other.intended) and one.intended != other.intended
