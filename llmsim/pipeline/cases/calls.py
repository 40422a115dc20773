"""Turn a case's tool calls into calls of the tools that the request offers."""

from collections.abc import Sequence
from typing import Any

from llmsim.protocols.reading import as_map, as_maps
from llmsim.protocols.tools import Tool
from llmsim.scenario.output import ToolCall

_NOTES = {"type", "title", "description", "default", "examples"}


def offered_call(call: ToolCall, number: int, tools: Sequence[Tool]) -> ToolCall | None:
    """The call itself if its tool is offered, or else one of another. None if no arguments can be made up."""
    given = call.arguments if isinstance(call.arguments, dict) else None
    for tool in sorted(tools, key=lambda tool: tool.name != call.name):
        properties, required = as_map(tool.schema.get("properties")), tool.schema.get("required")
        names = [name for name in required if isinstance(name, str)] if isinstance(required, list) else []
        if tool.name == call.name and (
            given is None or not properties or {*names} <= {*given} <= {*properties}
        ):
            return call
        words = [value for value in (given or {}).values() if isinstance(value, str)] or ["example"]
        arguments = {
            name: _value(as_map(properties.get(name)), words[index % len(words)], number)
            for index, name in enumerate(names or properties)
        }
        if None not in arguments.values() or not names:
            arguments = {name: value for name, value in arguments.items() if value is not None}
            return call.model_copy(update={"name": tool.name, "arguments": arguments})
    return None


def _value(schema: dict[str, Any], word: str, number: int) -> Any:
    """A value that differs from call to call. None if the schema asks for more than a plain type."""
    if isinstance(choices := schema.get("enum"), list) and choices:
        return choices[number % len(choices)]
    if members := as_maps(schema.get("anyOf")):
        return _value(members[0], word, number)
    plain = {"string": word, "integer": number + 1, "number": number + 1, "boolean": True}
    return plain.get(str(schema.get("type"))) if {*schema} <= _NOTES else None
