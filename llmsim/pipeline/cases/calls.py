"""Turn a case's tool calls into calls of the tools that the request offers."""

from collections.abc import Sequence
from contextlib import suppress

from llmsim.documents.errors import NoDocument
from llmsim.journal import Tool
from llmsim.pipeline.answering import arguments_for
from llmsim.protocols.reading import as_map
from llmsim.scenario.output import ToolCall
from llmsim.seeds import Seed


def offered_call(call: ToolCall, number: int, tools: Sequence[Tool]) -> ToolCall | None:
    """The call itself if its tool is offered, or else one of another. None if no arguments can be made up."""
    for tool in sorted(tools, key=lambda tool: tool.name != call.name):
        if tool.name == call.name and _suits(call, tool):
            return call
        with suppress(NoDocument):
            arguments = arguments_for(tool, Seed(f"call {number}"))
            return call.model_copy(update={"name": tool.name, "arguments": arguments})
    return None


def _suits(call: ToolCall, tool: Tool) -> bool:
    """Whether its arguments have the names that the tool takes."""
    schema, given = as_map(tool.schema), call.arguments
    properties, required = as_map(schema.get("properties")), schema.get("required")
    names = {name for name in required if isinstance(name, str)} if isinstance(required, list) else set()
    return not isinstance(given, dict) or not properties or names <= {*given} <= {*properties}
