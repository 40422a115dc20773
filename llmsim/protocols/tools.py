"""What a request says of tools, in no protocol's words. Only sweeps and `check` ask for it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from llmsim.jsonio import Json


class Tool(NamedTuple):
    name: str
    schema: Json  # Of its arguments.


class EchoedCall(NamedTuple):
    """A call of the model's, as the client sends it back."""

    id: str
    name: str
    arguments: Any  # Parsed, or as text if they are not JSON.


class ToolResult(NamedTuple):
    call_id: str
    text: str
    is_error: bool = False  # Only some protocols have such a flag.


@dataclass
class ToolUse:
    offered: list[Tool] = field(default_factory=list)
    # Of the whole conversation. A client that has the server keep that sends new results alone.
    calls: list[EchoedCall] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)


def no_tool_use(body: Json) -> ToolUse:
    return ToolUse()
