"""What several servers refuse, each in its own words."""

from llmsim.generation.request import ParsedRequest
from llmsim.protocols.parsing import flag
from llmsim.protocols.reading import as_map
from llmsim.protocols.registry import PROTOCOLS


def lacks_forced_tool(request: ParsedRequest) -> bool:
    """Whether it forces a call, and offers no tool or not the one that it names."""
    if request.tool_choice != "required":
        return False
    names = [tool.name for tool in PROTOCOLS[request.protocol].tools(request.body)]
    return not names or request.named_tool not in (None, *names)


def continues_and_opens_turn(request: ParsedRequest) -> bool:
    return flag(request.body, "continue_final_message") and flag(request.body, "add_generation_prompt")


def sampling_value(request: ParsedRequest, key: str, default: float) -> float:
    """A number such as `temperature`, wherever the protocol has it."""
    value = as_map(request.body.get("sampling_params")).get(key, request.body.get(key))
    return value if isinstance(value, int | float) else default
