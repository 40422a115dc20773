"""The tools, calls and results in a Messages request."""

from llmsim.jsonio import Json
from llmsim.protocols.parsing import text_of
from llmsim.protocols.reading import as_map, as_maps, as_text
from llmsim.protocols.tools import EchoedCall, Tool, ToolResult, ToolUse


def tool_use(body: Json) -> ToolUse:
    tools = [
        tool for tool in as_maps(body.get("tools")) if "input_schema" in tool
    ]  # The server runs the others.
    found = ToolUse([Tool(as_text(tool.get("name")), as_map(tool["input_schema"])) for tool in tools])
    for message in as_maps(body.get("messages")):
        for block in as_maps(message.get("content")):
            if block.get("type") == "tool_use":
                found.calls.append(
                    EchoedCall(as_text(block.get("id")), as_text(block.get("name")), block.get("input"))
                )
            elif block.get("type") == "tool_result":
                found.results.append(
                    ToolResult(
                        as_text(block.get("tool_use_id")),
                        text_of(block.get("content")),
                        block.get("is_error") is True,
                    )
                )
    return found
