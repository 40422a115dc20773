"""Chat requests."""

from typing import Any

from llmsim.generation.request import ParsedRequest, Turn
from llmsim.journal import EchoedCall, Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest, conversation
from llmsim.protocols.choices import ChunkFields, amended_with_usage
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Body, Int, MessageContent, converse, role_of, text_of, validated
from llmsim.protocols.reading import as_map, as_maps
from llmsim.protocols.tools import client_tool, echoed_call, other_tool, tool_fields
from llmsim.wire.routes import ROUTES

_ROLES = ("user", "assistant", "system")


class ChatMessage(Body):
    role: str
    content: MessageContent = None
    name: str | None = None
    tool_call_id: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class ChatBody(ChunkFields):
    messages: list[Any]
    max_completion_tokens: Int | None = None
    logprobs: bool | None = None
    top_logprobs: Int | None = None


def parse_body(body: Json) -> ParsedRequest:
    fields = validated(ChatBody, body)
    request = fields.request("chat", body, [])
    if fields.max_completion_tokens is not None:
        request.max_tokens = fields.max_completion_tokens
    if fields.logprobs:
        request.logprobs = fields.top_logprobs or 0
    return converse(request, _turns(fields.messages))


def _turns(messages: list[Any]) -> list[Turn]:
    turns: list[Turn] = []
    for given in messages:
        # Most messages are so plain that a model would be waste.
        is_short = type(given) is dict and len(given) == 2
        if is_short and type(text := given.get("content")) is str and (role := given.get("role")) in _ROLES:
            turns.append(Turn(role, text))
        else:
            turns.append(_turn(len(turns), given))
    return turns


def _turn(index: int, given: Any) -> Turn:
    message = validated(ChatMessage, given, f"messages.{index}.")
    text = text_of(message.content)
    if message.role in ("tool", "function"):
        return Turn("tool", text, call_id=message.tool_call_id or "", tool=message.name or "")
    if message.tool_calls:
        return Turn(message.role, text, [*map(_call, message.tool_calls)])
    return Turn(role_of(message.role), text)


def _call(call: Json) -> EchoedCall:
    function = as_map(call.get("function") or call.get("custom"))
    return echoed_call(call.get("id"), function.get("name"), function.get("arguments"))


def tools(body: Json) -> list[Tool]:
    return [
        client_tool(tool["function"], "parameters")
        if isinstance(tool.get("function"), dict)
        else other_tool(as_map(tool.get("custom")) or tool)
        for tool in as_maps(body.get("tools"))
    ]


def offer(tool: Tool) -> Json:
    return {"type": "function", "function": tool_fields(tool, "parameters")}


def build() -> ExampleRequest:
    return ExampleRequest(
        ROUTES["chat"][0], {"model": DEFAULT_MODEL, "messages": conversation(DEFAULT_PROMPT)}
    )


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = amended_with_usage(request.body, changes) | some(messages=conversation(changes.prompt))
    if changes.tools is not None:
        body["tools"] = [*map(offer, changes.tools)]
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "messages" in body and "system" not in body
