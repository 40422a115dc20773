"""Converse requests."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest, Turn
from llmsim.journal import Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest
from llmsim.protocols.converse.service import amended_path, path_of
from llmsim.protocols.parsing import Body, Int, converse, invalid, read_body, validated
from llmsim.protocols.reading import as_map, as_maps, as_text
from llmsim.protocols.tools import echoed_call, other_tool
from llmsim.wire.http import HttpRequest

MODEL_FIELDS = "additionalModelRequestFields"
_UNARY, _STREAMED = "converse", "converse-stream"


class ConverseMessage(Body):
    role: str
    content: list[dict[str, Any]]


class InferenceConfig(Body):
    max_tokens: Int | None = Field(None, alias="maxTokens")
    stop_sequences: list[str] | None = Field(None, alias="stopSequences")
    temperature: float | None = None
    top_p: float | None = Field(None, alias="topP")


class ConverseBody(Body):
    messages: list[ConverseMessage] | None = None
    system: list[dict[str, Any]] | None = None
    inference: InferenceConfig | None = Field(None, alias="inferenceConfig")
    tool_config: dict[str, Any] | None = Field(None, alias="toolConfig")
    response_paths: list[str] | None = Field(None, alias="additionalModelResponseFieldPaths")


def parse(http: HttpRequest, parameters: Mapping[str, str]) -> ParsedRequest:
    request = parse_body(read_body(http.body), parameters["model"])
    request.stream, request.headers = parameters["method"] == _STREAMED, http.headers
    return request


def parse_body(body: Json, model: str) -> ParsedRequest:
    fields = validated(ConverseBody, body)
    if fields.messages is None and ":prompt/" not in model:  # A managed prompt has messages of its own.
        raise invalid("messages", "Field required", "missing")
    request = ParsedRequest(protocol="converse", body=body, prompts=[], model=model)
    if fields.inference is not None:
        request.max_tokens, request.stop = fields.inference.max_tokens, fields.inference.stop_sequences or ()
    return converse(request, _turns(fields))


def _turns(fields: ConverseBody) -> Iterator[Turn]:
    yield Turn("system", _text_of(fields.system))
    for message in fields.messages or ():
        role, calls = message.role, []
        for block in message.content:
            if use := as_map(block.get("toolUse")):
                calls.append(echoed_call(use.get("toolUseId"), use.get("name"), use.get("input")))
            elif result := as_map(block.get("toolResult")):
                role = "aside"  # Text beside a result does not make the turn a question.
                yield Turn(
                    "tool",
                    _text_of(result.get("content")),
                    call_id=as_text(result.get("toolUseId")),
                    is_error=result.get("status") == "error",
                )
        yield Turn(role, _text_of(message.content), calls)


def _text_of(blocks: Any) -> str:
    """With a result's JSON, and the text that is marked for a guardrail."""
    texts = [
        jsonio.dumps(block["json"]).decode()
        if "json" in block
        else block.get("text", jsonio.find(block, "/guardContent/text/text"))
        for block in as_maps(blocks)
    ]
    return "\n".join([text for text in texts if isinstance(text, str)])


def tools(body: Json) -> list[Tool]:
    """A `cachePoint` among them is no tool."""
    found = []
    for entry in as_maps(as_map(body.get("toolConfig")).get("tools")):
        if spec := as_map(entry.get("toolSpec")):
            schema = as_map(as_map(spec.get("inputSchema")).get("json"))
            found.append(Tool(as_text(spec.get("name")), as_text(spec.get("description")), schema))
        elif own := as_map(entry.get("systemTool")):
            found.append(other_tool(own))
    return found


def offer(tool: Tool) -> Json:
    return {
        "toolSpec": {"name": tool.name, "description": tool.description, "inputSchema": {"json": tool.schema}}
    }


def text_turn(role: str, text: str) -> Json:
    return {"role": role, "content": [{"text": text}]}


def build() -> ExampleRequest:
    return ExampleRequest(path_of(DEFAULT_MODEL, _UNARY), {"messages": [text_turn("user", DEFAULT_PROMPT)]})


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    body = dict(request.body)

    def put(outer: str, key: str, value: Any) -> None:
        body[outer] = as_map(body.get(outer)) | {key: value}

    if changes.prompt is not None:
        body["messages"] = [text_turn("user", changes.prompt)]
    if changes.max_tokens is not None:
        put("inferenceConfig", "maxTokens", changes.max_tokens)
    if changes.tools is not None:
        put("toolConfig", "tools", [*map(offer, changes.tools)])
    if changes.ignore_eos:
        put(MODEL_FIELDS, "ignore_eos", True)
    elif changes.ignore_eos is not None and "ignore_eos" in as_map(body.get(MODEL_FIELDS)):
        body[MODEL_FIELDS] = {key: value for key, value in body[MODEL_FIELDS].items() if key != "ignore_eos"}
    return ExampleRequest(amended_path(request, changes, _UNARY, _STREAMED), body)


def recognises(body: Json) -> bool:
    """Its blocks have no `type`."""
    blocks = [block for message in as_maps(body.get("messages")) for block in as_maps(message.get("content"))]
    has_own_key = not body.keys().isdisjoint(["inferenceConfig", MODEL_FIELDS])
    return has_own_key or ("model" not in body and bool(blocks) and not any("type" in one for one in blocks))
