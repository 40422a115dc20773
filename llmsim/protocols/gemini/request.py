"""Gemini requests. The model and the choice of a stream are in the path."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BeforeValidator, ConfigDict

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest, Turn
from llmsim.journal import EchoedCall, Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import DEFAULT_MODEL, DEFAULT_PROMPT, Changes, ExampleRequest
from llmsim.protocols.gemini.framing import asked_format
from llmsim.protocols.gemini.schemas import json_schema
from llmsim.protocols.gemini.spelling import as_list, camel, maps_at, setting, with_setting
from llmsim.protocols.parsing import Body, Int, converse, read_body, seed_of, validated
from llmsim.protocols.reading import as_map, as_text
from llmsim.protocols.tools import echoed_call, tool_fields
from llmsim.protocols.top_logprobs import check_top_logprobs
from llmsim.wire.http import HttpRequest
from llmsim.wire.routes import GEMINI_MODELS

UNARY, STREAM = "generateContent", "streamGenerateContent"
_ONE_OR_MANY = BeforeValidator(as_list)
_RESULT_KEYS = ("output", "result", "content", "error")  # Under which clients put a result that is text.
_VERSION = re.compile(r"gemini-(\d{1,2})(?!\d)")


@dataclass(slots=True, kw_only=True)
class GeminiRequest(ParsedRequest):
    on_vertex: bool = False
    numbers_enums: bool = False  # It wants them as numbers, as Vertex's older SDK does.


class _Message(Body):
    model_config = ConfigDict(alias_generator=camel, populate_by_name=True)


class _Part(_Message):
    text: str | None = None
    thought: bool | None = None
    function_call: Json | None = None
    function_response: Json | None = None


class _Content(_Message):
    role: str | None = None
    parts: Annotated[list[_Part] | None, _ONE_OR_MANY] = None

    @property
    def texts(self) -> list[str]:
        return [part.text for part in self.parts or () if part.text and not part.thought]


class _Config(_Message):
    max_output_tokens: Int | None = None
    candidate_count: Int | None = None
    stop_sequences: Annotated[list[str] | None, _ONE_OR_MANY] = None
    temperature: float | None = None
    top_p: float | None = None
    seed: Any = None
    logprobs: Any = None


class _GenerateBody(_Message):
    contents: Annotated[list[_Content], _ONE_OR_MANY]
    system_instruction: _Content | None = None
    generation_config: _Config | None = None


def parse(http: HttpRequest, parameters: Mapping[str, str]) -> ParsedRequest:
    request = parse_body(read_body(http.body))
    request.model, request.stream = parameters["model"], parameters["method"] == STREAM
    request.headers, request.on_vertex = http.headers, is_vertex(http.path)
    request.numbers_enums = "enum-encoding=int" in asked_format(http)
    return request


def parse_body(body: Json) -> GeminiRequest:
    fields = validated(_GenerateBody, body)
    config = fields.generation_config or _Config()
    check_top_logprobs(config.logprobs, "logprobs")
    request = GeminiRequest(
        protocol="gemini",
        body=body,
        prompts=[],
        max_tokens=config.max_output_tokens,
        n=config.candidate_count or 1,
        stop=config.stop_sequences or (),
        seed=seed_of(config.seed),
    )
    converse(request, _turns(fields))
    return request


def is_vertex(path: str) -> bool:
    return "/publishers/google/models" in path


def is_gemini_3(model: str | None) -> bool:
    """Or a later one. Any other name stands for Gemini 2.5."""
    return (found := _VERSION.search(model or "")) is not None and int(found[1]) >= 3


def _turns(fields: _GenerateBody) -> Iterator[Turn]:
    """A call without an id goes by its name."""
    yield Turn("system", "\n".join(fields.system_instruction.texts if fields.system_instruction else ()))
    unanswered: dict[str, list[EchoedCall]] = {}  # By name.
    for content in fields.contents:
        role, calls = "assistant" if content.role == "model" else "user", []
        for part in content.parts or ():
            if (call := part.function_call) is not None:
                name = call.get("name")
                calls.append(echoed_call(call.get("id") or name, name, call.get("args")))
                unanswered.setdefault(calls[-1].name, []).append(calls[-1])
            elif part.function_response is not None:
                role = "aside"
                yield _result(part.function_response, unanswered)
        # A client keeps a streamed reply's pieces as parts.
        yield Turn(role, ("" if role == "assistant" else "\n").join(content.texts), calls)
        if role == "user":
            unanswered.clear()


def _result(fields: Json, unanswered: dict[str, list[EchoedCall]]) -> Turn:
    name, id, response = as_text(fields.get("name")), as_text(fields.get("id")), fields.get("response")
    if waiting := unanswered.get(name):
        call = next((one for one in waiting if one.id == id), waiting[0])
        if not id or call.id in (id, name):
            waiting.remove(call)
            id = call.id
    given = as_map(response)
    wrapped = next((given[key] for key in _RESULT_KEYS if key in given and len(given) == 1), response)
    text = wrapped if isinstance(wrapped, str) else jsonio.dumps(response).decode("utf-8", "replace")
    return Turn("tool", text, call_id=id or name, tool=name, is_error=bool(given.get("error")))


def tools(body: Json) -> list[Tool]:
    """Any other key of a tool names one that the server runs, such as `googleSearch`."""
    found: list[Tool] = []
    for tool in maps_at(body, "tools"):
        found += map(_function, maps_at(tool, "functionDeclarations"))
        others = [camel(key) for key, value in tool.items() if value is not None]
        found += [Tool(name, "", None) for name in others if name != "functionDeclarations"]
    return found


def _function(fields: Json) -> Tool:
    schema = setting(fields, "parametersJsonSchema") or json_schema(fields.get("parameters"))
    return Tool(as_text(fields.get("name")), as_text(fields.get("description")), as_map(schema))


def offer(*functions: Tool) -> list[Json]:
    declarations = [tool_fields(tool, "parametersJsonSchema") for tool in functions]
    return [{"functionDeclarations": declarations}] if functions else []


def text_turn(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"text": text}]}


def build() -> ExampleRequest:
    path = f"{GEMINI_MODELS[0].format(model=DEFAULT_MODEL)}:{UNARY}"
    return ExampleRequest(path, {"contents": [text_turn("user", DEFAULT_PROMPT)]})


def amend(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    """A request that is a stream already keeps its framing."""
    path, _, query = request.path.partition("?")
    place, _, last = path.rpartition("/")
    model, _, method = last.replace("%3A", ":").rpartition(":")
    if changes.model is not None:
        model = quote(changes.model.removeprefix("models/"), safe="")
    if changes.stream is not None and changes.stream != (method == STREAM):
        kept = [one for one in query.split("&") if one not in ("", "alt=sse")]
        method, query = STREAM if changes.stream else UNARY, "&".join(["alt=sse"] * changes.stream + kept)
    body = request.body
    if changes.prompt is not None:
        body = body | {"contents": [text_turn("user", changes.prompt)]}
    if changes.max_tokens is not None:
        body = with_setting(body, "generationConfig.maxOutputTokens", changes.max_tokens)
    if changes.tools is not None:
        body = body | {"tools": offer(*changes.tools)}
    return ExampleRequest(f"{place}/{model}:{method}{'?' * bool(query)}{query}", body)


def recognises(body: Json) -> bool:
    return "contents" in body


def headers(key: str | None) -> dict[str, str]:
    return {"x-goog-api-key": key} if key else {}
