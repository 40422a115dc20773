"""Messages requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest, Turn
from llmsim.journal import Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import (
    DEFAULT_MODEL,
    DEFAULT_PROMPT,
    Changes,
    ExampleRequest,
    amended,
    conversation,
)
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import (
    Body,
    Int,
    MessageContent,
    SamplingFields,
    converse,
    text_of,
    validated,
)
from llmsim.protocols.reading import as_maps, as_text
from llmsim.protocols.tools import client_tool, echoed_call, other_tool, tool_fields
from llmsim.wire.routes import ROUTES


class InputMessage(Body):
    role: str
    content: str | list[Any]


class MessagesBody(SamplingFields):
    messages: list[InputMessage]
    max_tokens: Int
    system: MessageContent = None
    stop_sequences: list[str] | None = None


def parse_body(body: Json) -> ParsedRequest:
    fields = validated(MessagesBody, body)
    request = fields.request("messages", body, [])
    request.max_tokens = fields.max_tokens
    request.stop = fields.stop_sequences or ()
    return converse(request, _turns(fields))


def _turns(fields: MessagesBody) -> Iterator[Turn]:
    yield Turn("system", text_of(fields.system))
    for message in fields.messages:
        role, calls = message.role, []
        for block in as_maps(message.content):
            if block.get("type") == "tool_use":
                calls.append(echoed_call(block.get("id"), block.get("name"), block.get("input")))
            elif block.get("type") == "tool_result":
                role = "aside"  # Text beside a result, such as a reminder, does not make the turn a question.
                yield Turn(
                    "tool",
                    text_of(block.get("content")),
                    call_id=as_text(block.get("tool_use_id")),
                    is_error=block.get("is_error") is True,
                )
        yield Turn(role, text_of(message.content), calls)


def tools(body: Json) -> list[Tool]:
    return [
        client_tool(tool, "input_schema") if "input_schema" in tool else other_tool(tool)
        for tool in as_maps(body.get("tools"))
    ]


def offer(tool: Tool) -> Json:
    return tool_fields(tool, "input_schema")


def build() -> ExampleRequest:
    return ExampleRequest(
        ROUTES["messages"][0],
        {"model": DEFAULT_MODEL, "max_tokens": 4096, "messages": conversation(DEFAULT_PROMPT)},
    )


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = amended(request.body, changes) | some(messages=conversation(changes.prompt))
    if changes.tools is not None:
        body["tools"] = [*map(offer, changes.tools)]
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "system" in body


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def client_env(url: str, key: str) -> dict[str, str | None]:
    bases = """
        ANTHROPIC_BASE_URL ANTHROPIC_API_URL ANTHROPIC_API_BASE
        ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_BASE_URL ANTHROPIC_FOUNDRY_BASE_URL
    """
    cleared = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS")
    return {**dict.fromkeys(bases.split(), url), "ANTHROPIC_API_KEY": key, **dict.fromkeys(cleared)}
