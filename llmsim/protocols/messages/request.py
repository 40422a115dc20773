"""Messages requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.parsing import (
    Body,
    Int,
    MessageContent,
    SamplingFields,
    Turn,
    converse,
    text_of,
    validated,
)


class InputMessage(Body):
    role: str
    content: str | list[Any]


class MessagesBody(SamplingFields):
    messages: list[InputMessage]
    max_tokens: Int
    system: MessageContent = None
    stop_sequences: list[str] | None = None


def parse(body: Json) -> ParsedRequest:
    fields = validated(MessagesBody, body)
    request = fields.request("messages", body, [])
    request.max_tokens = fields.max_tokens
    request.stop = fields.stop_sequences or ()
    return converse(request, _turns(fields))


def _turns(fields: MessagesBody) -> Iterator[Turn]:
    yield Turn("system", text_of(fields.system))
    called: dict[str, str] = {}
    for message in fields.messages:
        blocks = (
            [block for block in message.content if isinstance(block, dict)]
            if type(message.content) is list
            else []
        )
        called |= {
            text_of(b.get("id")): text_of(b.get("name")) for b in blocks if b.get("type") == "tool_use"
        }
        results = [block for block in blocks if block.get("type") == "tool_result"]
        for result in results:
            yield Turn(
                "tool", text_of(result.get("content")), called.get(text_of(result.get("tool_use_id")), "")
            )
        # Text beside a tool's result, such as a reminder, does not make the turn a question.
        yield Turn("system" if results else message.role, text_of(message.content))


def example(prompt: str, max_tokens: int | None) -> Json:
    messages = [{"role": "user", "content": prompt}]
    return {
        "model": "sim-model",
        "max_tokens": 4096 if max_tokens is None else max_tokens,
        "messages": messages,
    }
