"""What a request says of tools, in no protocol's words."""

from typing import Any

from llmsim import jsonio
from llmsim.journal import EchoedCall, Tool
from llmsim.jsonio import Json
from llmsim.protocols.reading import as_map, as_text


def no_tools(body: Json) -> list[Tool]:
    return []


def client_tool(fields: Json, schema_key: str) -> Tool:
    """A function, which the client runs."""
    return Tool(
        as_text(fields.get("name")), as_text(fields.get("description")), as_map(fields.get(schema_key))
    )


def tool_fields(tool: Tool, schema_key: str) -> Json:
    return {"name": tool.name, "description": tool.description, schema_key: tool.schema}


def other_tool(fields: Json) -> Tool:
    """One whose arguments have no schema. It may have no name but its type."""
    return Tool(as_text(fields.get("name") or fields.get("type")), as_text(fields.get("description")), None)


def echoed_call(id: Any, name: Any, arguments: Any) -> EchoedCall:
    parsed = arguments if isinstance(arguments, dict) else jsonio.parsed_or_text(as_text(arguments))
    return EchoedCall(as_text(id), as_text(name), parsed)
