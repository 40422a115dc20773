"""The markers by which an answer, and reasoning, can be told in whatever a program prints."""

from typing import TypeVar

from llmsim.judging.printed import END_MARKER, REASONING_MARKER, START_MARKER
from llmsim.scenario.output import OutputPart
from llmsim.scenario.schema import Scenario
from llmsim.tokens.tokenizer import Tokenizer

Keys = TypeVar("Keys", bound=OutputPart)
_WORDS = "the quick brown fox jumps over the lazy dog"  # With no marks, so that it may be wrapped anywhere.


def marked_answer(limit: int | None = None) -> str:
    """It ends with a token to spare below `limit`, if the markers alone allow that."""
    words = _WORDS.split()[: None if limit is None else max(0, limit - 3)]
    return " ".join([START_MARKER, *words, END_MARKER])


def with_marked_text(case: Scenario) -> Scenario:
    """For a case whose point is in its own text."""
    return case.model_copy(update={"text": f"{START_MARKER} {''.join(case.text)} {END_MARKER}"})


def with_marked_reasoning(keys: Keys) -> Keys:
    """The marker takes the place of the first token, so that budgets and faults fall where they did."""
    update: dict[str, object] = {
        key: [*map(with_marked_reasoning, getattr(keys, key))]
        for key in keys.model_fields_set & {"parts", "choices", "rules"}
    }
    if keys.reasoning:
        tokens = Tokenizer().split(keys.reasoning) if isinstance(keys.reasoning, str) else keys.reasoning
        update["reasoning"] = [REASONING_MARKER, *tokens[1:]]
    elif keys.reasoning_tokens:
        update["reasoning"] = [REASONING_MARKER]
    return keys.model_copy(update=update)
