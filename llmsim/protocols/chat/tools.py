"""The tools, calls and results in a chat request."""

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.parsing import text_of
from llmsim.protocols.reading import as_map, as_maps, as_text
from llmsim.protocols.tools import EchoedCall, Tool, ToolResult, ToolUse


def tool_use(body: Json) -> ToolUse:
    functions = [as_map(tool.get("function")) for tool in as_maps(body.get("tools"))]
    found = ToolUse(
        [Tool(as_text(one.get("name")), as_map(one.get("parameters"))) for one in functions if one]
    )
    for message in as_maps(body.get("messages")):
        if message.get("role") == "tool":
            found.results.append(
                ToolResult(as_text(message.get("tool_call_id")), text_of(message.get("content")))
            )
        elif message.get("role") == "assistant":
            for call in as_maps(message.get("tool_calls")):
                function = as_map(call.get("function"))
                given = function.get("arguments")
                arguments = given if isinstance(given, dict) else jsonio.parsed_or_text(as_text(given))
                found.calls.append(
                    EchoedCall(as_text(call.get("id")), as_text(function.get("name")), arguments)
                )
    return found
