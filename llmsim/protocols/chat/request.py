"""Chat requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest, Turn
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest, conversation
from llmsim.protocols.choices import ChunkFields, amended_with_usage
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Body, Int, MessageContent, converse, text_of, validated
from llmsim.wire.routes import ROUTES


class ChatMessage(Body):
    role: str
    content: MessageContent = None
    name: str | None = None
    tool_call_id: str | None = None
    tool_calls: list[dict[str, Any]] | None = None


class ChatBody(ChunkFields):
    messages: list[ChatMessage]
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


def _turns(messages: list[ChatMessage]) -> Iterator[Turn]:
    called: dict[str, str] = {}
    for message in messages:
        for call in message.tool_calls or ():
            if isinstance(function := call.get("function"), dict):
                called[text_of(call.get("id"))] = text_of(function.get("name"))
        if message.role in ("tool", "function"):
            yield Turn(
                "tool", text_of(message.content), called.get(message.tool_call_id or "", message.name or "")
            )
        else:
            yield Turn(message.role, text_of(message.content))


def build() -> ExampleRequest:
    return ExampleRequest(
        ROUTES["chat"][0], {"model": DEFAULT_MODEL, "messages": conversation(DEFAULT_PROMPT)}
    )


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = amended_with_usage(request.body, changes) | some(messages=conversation(changes.prompt))
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "messages" in body and "system" not in body
