"""Responses requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest, Turn
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest, amended
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Int, SamplingFields, converse, text_of, validated
from llmsim.wire.routes import ROUTES


class ResponsesBody(SamplingFields):
    input: str | list[dict[str, Any]]
    instructions: str | None = None
    max_output_tokens: Int | None = None


def parse_body(body: Json) -> ParsedRequest:
    fields = validated(ResponsesBody, body)
    request = fields.request("responses", body, [])
    request.max_tokens = fields.max_output_tokens
    return converse(request, _turns(fields))


def _turns(fields: ResponsesBody) -> Iterator[Turn]:
    yield Turn("system", fields.instructions or "")
    if isinstance(fields.input, str):
        yield Turn("user", fields.input)
        return
    called: dict[str, str] = {}
    for item in fields.input:
        kind, call_id = text_of(item.get("type")), text_of(item.get("call_id"))
        if kind.endswith("_call_output"):
            yield Turn("tool", text_of(item.get("output")), called.get(call_id, ""))
        elif kind.endswith("_call") or kind == "reasoning":
            called[call_id] = text_of(item.get("name"))
            yield Turn("assistant", "")
        else:
            yield Turn(text_of(item.get("role")), text_of(item.get("content")))


def build() -> ExampleRequest:
    return ExampleRequest(ROUTES["responses"][0], {"model": DEFAULT_MODEL, "input": DEFAULT_PROMPT})


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = amended(request.body, changes, budget_key="max_output_tokens") | some(input=changes.prompt)
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "input" in body
