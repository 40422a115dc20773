"""Chat requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.choices import ChunkFields
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Body, Int, MessageContent, Turn, converse, text_of, validated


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


def parse(body: Json) -> ParsedRequest:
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


def example(prompt: str, max_tokens: int | None) -> Json:
    return {
        "model": "sim-model",
        "messages": [{"role": "user", "content": prompt}],
        **some(max_tokens=max_tokens),
    }
