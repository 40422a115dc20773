"""The shapes of a refusal, and of a tool that the server runs."""

from typing import Any

from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.seeds import Seed

# For each tool: the prefix of its item's id, its result's key, and its word for being at work.
_TOOLS = {
    "web_search": ("ws_", "results", "searching"),
    "file_search": ("fs_", "results", "searching"),
    "code_interpreter": ("ci_", "outputs", "interpreting"),
    "image_generation": ("ig_", "result", "generating"),
}
_ANY_TOOL = ("item_", "output", None)


def refusal_part(text: Any) -> Json:
    return {"type": "refusal", "refusal": text}


def server_tool_item(part: Part, ids: Seed, *, whole: bool) -> Json:
    """The keys of the input are the item's own. Those of a web search make up its `action`."""
    tool = part.server_tool
    assert tool is not None
    prefix, result_key, _ = _TOOLS.get(tool.name, _ANY_TOOL)
    id = prefix + ids.hex(f"item {part.index}", 50) if tool.id is None else tool.id
    item = {"id": id, "type": f"{tool.name}_call", "status": "in_progress"}
    if not whole:
        return item
    given = {"action": {"type": "search"} | tool.input} if tool.name == "web_search" else tool.input
    if tool.result is None or not part.complete:
        return item | {"status": "incomplete"} | given
    return item | {"status": "completed"} | given | {result_key: tool.result}


def steps_of(item: Json) -> list[str]:
    """The events between the adding of a tool's item and its end."""
    working = _TOOLS.get(str(item["type"]).removesuffix("_call"), _ANY_TOOL)[2]
    steps = ["in_progress", working, "completed" if item["status"] == "completed" else None]
    return [f"{item['type']}.{step}" for step in steps if step] if working else []
