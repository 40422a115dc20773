"""The content blocks of tools."""

from pydantic_core import from_json

from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding.profile import Id
from llmsim.seeds import Seed

_SERVER_TOOL_ID = Id("srvtoolu_01", alnum=22)


def server_tool_blocks(part: Part, ids: Seed) -> list[Json]:
    """The tool's use, and then its result if there is one."""
    tool = part.server_tool
    assert tool is not None
    id = _SERVER_TOOL_ID.make(ids, f"server tool {part.index}") if tool.id is None else tool.id
    use = {"type": "server_tool_use", "id": id, "name": tool.name, "input": tool_input(str(part.text()))}
    if tool.result is None or not part.complete:
        return [use]
    return [use, {"type": f"{tool.name}_tool_result", "tool_use_id": id, "content": tool.result}]


def tool_input(arguments: str) -> Json:
    """Arguments as an object. Of unfinished ones, only the finished parameters remain."""
    try:
        value = from_json(arguments.encode("utf-8", "replace"), allow_partial=True, allow_inf_nan=False)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
