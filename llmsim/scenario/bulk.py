"""Validate a large document without one long call into pydantic-core, or a model for each use of an alias."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from llmsim.scenario.output import OutputPart, ServerTool, ToolCall
from llmsim.scenario.portions import Portions
from llmsim.scenario.schema import Choice, Rule

_Way = list[str | int]  # To a portion: a map's key, or how many items of a list were left out before it.
_LISTS: dict[str, type[BaseModel]] = {
    "rules": Rule,
    "choices": Choice,
    "parts": OutputPart,
    "tool_calls": ToolCall,
    "server_tools": ServerTool,
}


def errors_by_portion(model: type[BaseModel], data: Any, portions: Portions) -> Iterator[ErrorDetails]:
    """Most of the errors: those that a portion shows by itself. Their places are in the whole document."""
    for document, way in _documents(data, portions):
        try:
            model.model_validate(document)
        except ValidationError as failure:
            for error in failure.errors(include_url=False):
                if (place := _place(error["loc"], document, way)) is not None:
                    yield error | {"loc": place}


def _documents(container: Any, portions: Portions) -> Iterator[tuple[Any, _Way]]:
    """Each has one portion, in its place, and nothing else."""
    is_map = isinstance(container, dict)
    for start, portion in portions.of(container):
        key, first = next(iter(portion.items() if is_map else enumerate(portion, start)))
        if not (isinstance(first, dict | list) and portions.is_large(first)):
            yield portion, [key]
            continue
        for document, way in _documents(first, portions):
            yield {key: document} if is_map else [document], [key, *way]


def _place(steps: tuple[str | int, ...], document: Any, way: _Way) -> tuple[str | int, ...] | None:
    """None for an error on the way to the portion, since that may be about what was left out."""
    place, depth = [*steps], 0
    for index, step in enumerate(steps):
        if isinstance(document, list) and isinstance(step, int):
            place[index] = step + int(way[depth])
        elif not (isinstance(document, dict) and step in document):  # Such as a union's tag.
            continue
        document, depth = document[step], depth + 1
        if depth == len(way):
            return tuple(place)
    return None


def with_models(data: dict[str, Any], model: type[BaseModel], made: dict[tuple[int, str], Any]) -> Any:
    """The data with models in its lists of them. A list that aliases repeat is `made` only once."""
    models = {}
    for key in _LISTS.keys() & data.keys() & model.model_fields.keys():
        items = data[key]
        if (id(items), key) in made:
            models[key] = made[id(items), key]
            continue
        models[key] = [
            _model(one, _LISTS[key], made) for one in (items if isinstance(items, list) else [items])
        ]
        if not any(getattr(one, "faults", None) for one in models[key]):  # A fault is known by its identity.
            made[id(items), key] = models[key]
    return data | models


def _model(data: Any, model: type[BaseModel], made: dict[tuple[int, str], Any]) -> Any:
    """What has a mistake stays as it is, for the whole document's validation to find."""
    if isinstance(data, dict):
        with suppress(ValidationError):
            return model.model_validate(with_models(data, model, made))
    return data
