"""The tools, calls and results in a Responses request."""

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.parsing import text_of
from llmsim.protocols.reading import as_map, as_maps, as_text
from llmsim.protocols.tools import EchoedCall, Tool, ToolResult, ToolUse


def tool_use(body: Json) -> ToolUse:
    tools = [tool for tool in as_maps(body.get("tools")) if tool.get("type") == "function"]
    found = ToolUse([Tool(as_text(tool.get("name")), as_map(tool.get("parameters"))) for tool in tools])
    for item in as_maps(body.get("input")):
        if item.get("type") == "function_call_output":
            found.results.append(ToolResult(as_text(item.get("call_id")), text_of(item.get("output"))))
        elif item.get("type") == "function_call":
            arguments = jsonio.parsed_or_text(as_text(item.get("arguments")))
            found.calls.append(EchoedCall(as_text(item.get("call_id")), as_text(item.get("name")), arguments))
    return found
