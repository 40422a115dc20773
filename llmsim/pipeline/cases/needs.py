"""Whether a request is one that a case can show its behaviour to."""

from llmsim.dialects.registry import DIALECTS
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.schema import Scenario

NEEDS_TOOLS = "this scenario needs a request that offers tools"
NEEDS_REUSE = "this scenario needs a request on a connection that has served one before"
NEEDS_SERVER = "this scenario closes the port, so it needs a server of its own"


def wrong_connection(case: Scenario, version: str, *, reused: bool) -> str | None:
    if case.needs.http2 and version != "2":
        return "this scenario needs a request over HTTP/2"
    return NEEDS_REUSE if case.needs.reused and not reused else None


def wrong_protocol(case: Scenario, protocol: str) -> str | None:
    if case.needs.protocol and protocol not in case.needs.protocol:
        return f"this scenario is written for the protocol {' or '.join(case.needs.protocol)}"
    if not DIALECTS[case.dialect].serves(protocol):
        return f"this scenario's dialect does not serve the protocol {protocol}"
    return None


def unmet_need(case: Scenario, request: ParsedRequest, *, has_own_answer: bool) -> str | None:
    """Tools are not asked for here, since only some turns of a conversation need them."""
    needs, protocol = case.needs, PROTOCOLS[request.protocol]
    has_usage = protocol.owes_usage(stream=request.stream, asked=request.include_usage)
    thinks = any(part.reasoning or part.reasoning_tokens for part in case.all_parts)
    unmet = {
        "a streamed request": needs.stream is True and not request.stream,
        "a request that is not streamed": needs.stream is False and request.stream,
        f"a request for {needs.n} choices or more": request.n < needs.n,
        "a request that asks for usage": needs.usage and not has_usage,
        "a request with ignore_eos and a limit": needs.ignore_eos
        and not (request.ignore_eos and request.max_tokens),
        "a request with a thinking budget, or with thinking off": needs.limits_thinking
        and request.thinks
        and request.thinking_budget is None,
        "a request that lets the model think": thinks
        and not request.thinks
        and "thinking" not in case.ignore,
        "a request that allows parallel calls": len(case.calls) > 1
        and not request.parallel_calls
        and "parallel_tool_calls" not in case.ignore,
        "a request that offers a tool which the server runs": needs.server_tools
        and all(tool.schema is not None for tool in protocol.tools(request.body)),
        "its own text in place of the answer that was supplied": needs.own_answer and has_own_answer,
    }
    found = next((f"this scenario needs {need}" for need, is_unmet in unmet.items() if is_unmet), None)
    return wrong_protocol(case, request.protocol) or found
