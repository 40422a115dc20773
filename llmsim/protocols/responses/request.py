"""Responses requests."""

from collections.abc import Iterator
from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.encoding.payloads import some
from llmsim.protocols.parsing import Int, SamplingFields, Turn, converse, text_of, validated


class ResponsesBody(SamplingFields):
    input: str | list[dict[str, Any]]
    instructions: str | None = None
    max_output_tokens: Int | None = None


def parse(body: Json) -> ParsedRequest:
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


def example(prompt: str, max_tokens: int | None) -> Json:
    return {"model": "sim-model", "input": prompt, **some(max_output_tokens=max_tokens)}
