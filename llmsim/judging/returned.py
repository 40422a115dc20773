"""Whether a value that code returned is an answer: as text, as JSON, or as tool calls."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from llmsim import jsonio
from llmsim.judging.printed import Printed
from llmsim.judging.tool_results import holds


def is_answer(value: object, answer: str) -> bool:
    if isinstance(value, str):
        return value.strip() == answer.strip()
    if isinstance(value, Printed):
        return value.is_answers([answer])
    document = _json_in(answer)
    if document is jsonio.MISSING:
        return False
    if isinstance(value, BaseModel):  # It may have defaults, aliases and types that JSON lacks.
        with suppress(ValidationError):
            wanted = type(value).model_validate_json(jsonio.dumps(document))
            return value.model_dump() == wanted.model_dump() or _given(value) == _given(wanted)
    if isinstance(value, list | tuple) and isinstance(document, list) and len(value) == len(document):
        return all(map(_is_item, value, document))
    return jsonio.same(_as_json(value), document)


def is_start_of(value: object, text: str) -> bool:
    """What is no string can only be told from the reasoning, if at all."""
    if isinstance(value, Printed):
        return not value.has_reasoning
    return not isinstance(value, str) or text.strip().startswith(value.strip())


def _is_item(value: object, item: Any) -> bool:
    return value == item if isinstance(value, str) else is_answer(value, jsonio.dumps(item).decode())


def _given(model: BaseModel) -> Any:
    return model.model_dump(exclude_unset=True)


def _json_in(answer: str) -> Any:
    """Models put JSON in a Markdown fence, and careful code takes it out."""
    start, stop = (
        min([at for at in map(answer.find, "{[") if at >= 0], default=0),
        max(map(answer.rfind, "}]")) + 1,
    )
    for text in (answer, answer[start:stop]):
        with suppress(ValueError):
            return jsonio.loads(text.encode("utf-8", "replace"))
    return jsonio.MISSING


def _as_json(value: object) -> Any:
    return to_jsonable_python(value, fallback=lambda other: getattr(other, "__dict__", repr(other)))


def is_arguments(value: object, arguments: Any) -> bool:
    return not isinstance(value, str) and is_answer(value, jsonio.dumps(arguments).decode())


def has_calls(value: object, calls: Sequence[Sequence[Any]]) -> bool:
    """Code returns calls in many shapes. In any of them, the arguments of each call must be found once."""
    if all(is_arguments(value, arguments) for _, arguments in calls):
        return True  # Structured output, by way of a tool.
    if isinstance(value, Printed):
        return not value.has_reasoning and value.has_values([arguments or name for name, arguments in calls])
    found = [*_within(_as_json(value))]
    for name, arguments in calls:
        same = [one for one in found if (holds(one, arguments) if arguments else one == name)]
        if not same:
            return False
        found.remove(same[0])
    return True


def mentions(value: object, words: str) -> bool:
    if isinstance(value, Printed):
        return value.count(words) > 0
    return any(isinstance(one, str) and words.strip() in one for one in _within(_as_json(value)))


def _within(value: Any) -> Iterator[Any]:
    """The value and all that it holds, with JSON in strings parsed."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        value = jsonio.parsed_or_text(value)
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _within(item)
