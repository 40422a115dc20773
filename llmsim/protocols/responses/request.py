"""Responses requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest, Turn
from llmsim.journal import Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest, amended
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Int, SamplingFields, converse, flag, role_of, text_of, validated
from llmsim.protocols.reading import as_maps, as_text
from llmsim.protocols.tools import client_tool, echoed_call, other_tool, tool_fields
from llmsim.protocols.top_logprobs import check_top_logprobs
from llmsim.wire.routes import ROUTES

_INSTEAD_OF_INPUT = ("previous_response_id", "conversation", "prompt")


class ResponsesBody(SamplingFields):
    input: str | list[dict[str, Any]]
    instructions: str | None = None
    max_output_tokens: Int | None = None


def parse_body(body: Json) -> ParsedRequest:
    needs_no_input = body.get("input") is None and any(map(body.get, _INSTEAD_OF_INPUT))
    fields = validated(ResponsesBody, body | {"input": []} if needs_no_input else body)
    check_top_logprobs(body.get("top_logprobs"), "top_logprobs")
    request = fields.request("responses", body, [])
    request.max_tokens, request.stores = fields.max_output_tokens, flag(body, "store", default=True)
    request.sees_all_turns = not (body.get("conversation") or any(map(_is_reference, as_maps(fields.input))))
    return converse(request, _turns(fields))


def _is_reference(item: Json) -> bool:
    return "id" in item and "role" not in item and item.get("type") in (None, "item_reference")


def _turns(fields: ResponsesBody) -> Iterator[Turn]:
    """The first is always the instructions, which a later request does not take over."""
    yield Turn("system", fields.instructions or "")
    if isinstance(fields.input, str):
        yield Turn("user", fields.input)
        return
    for item in fields.input:
        kind, call_id = as_text(item.get("type")), as_text(item.get("call_id"))
        if kind.endswith("_call_output"):
            yield Turn("tool", text_of(item.get("output")), call_id=call_id)
        elif kind in ("function_call", "custom_tool_call"):
            yield Turn("assistant", "", [echoed_call(call_id, item.get("name"), item.get("arguments"))])
        elif kind.endswith("_call") or kind == "reasoning":
            yield Turn("assistant", "")
        else:
            yield Turn(role_of(as_text(item.get("role"))), text_of(item.get("content")))


def tools(body: Json) -> list[Tool]:
    return [
        client_tool(tool, "parameters") if tool.get("type") == "function" else other_tool(tool)
        for tool in as_maps(body.get("tools"))
    ]


def offer(tool: Tool) -> Json:
    return {"type": "function", **tool_fields(tool, "parameters")}


def build() -> ExampleRequest:
    return ExampleRequest(ROUTES["responses"][0], {"model": DEFAULT_MODEL, "input": DEFAULT_PROMPT})


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = amended(request.body, changes, budget_key="max_output_tokens") | some(input=changes.prompt)
    if changes.tools is not None:
        body["tools"] = [*map(offer, changes.tools)]
    return ExampleRequest(request.path, body)


def recognises(body: Json) -> bool:
    return "input" in body
