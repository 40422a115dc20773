"""The options of a Gemini request. Any key may be in snake_case, so an option is a whole map."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols import options
from llmsim.protocols.gemini.schemas import json_schema
from llmsim.protocols.gemini.spelling import as_list, enum_word, setting, snake
from llmsim.protocols.parsing import Int, invalid

THINKING_BUDGET = "generationConfig.thinkingConfig.thinkingBudget"
THINKING_LEVEL = "generationConfig.thinkingConfig.thinkingLevel"
INCLUDE_THOUGHTS = "generationConfig.thinkingConfig.includeThoughts"
MIME_TYPE = "generationConfig.responseMimeType"
SCHEMA = "generationConfig.responseSchema"
JSON_SCHEMA = "generationConfig.responseJsonSchema"
CALLING = "toolConfig.functionCallingConfig"


def checked_setting(body: Json, path: str, kind: Any, prepare: Callable[[Any], Any] | None = None) -> Any:
    if (value := setting(body, path)) is None:
        return None
    try:
        return options.checked(kind, value if prepare is None else prepare(value))
    except ValidationError as failure:
        error = failure.errors()[0]
        raise invalid(path, error["msg"], error["type"]) from None


def _generation_config(request: ParsedRequest, value: Any) -> None:
    body = request.body
    if (budget := checked_setting(body, THINKING_BUDGET, Int)) == 0:
        request.thinks = False
    elif budget is not None:
        options.thinking_budget(request, budget)
    if checked_setting(body, INCLUDE_THOUGHTS, bool):
        request.reasoning_as = "reasoning"
    if (schema := setting(body, JSON_SCHEMA)) is None:
        schema = json_schema(setting(body, SCHEMA))
    if schema is not None:
        request.schema = schema
    elif setting(body, MIME_TYPE) == "application/json":
        request.schema = options.ANY_OBJECT


def _tool_config(request: ParsedRequest, value: Any) -> None:
    mode = enum_word(setting(request.body, f"{CALLING}.mode"), ("AUTO", "ANY", "NONE"))
    names = checked_setting(request.body, f"{CALLING}.allowedFunctionNames", list[str], as_list)
    request.allowed_tools = names or None
    if mode == "NONE":
        request.tool_choice = "none"
    elif mode == "ANY":
        request.tool_choice = "required"
        request.named_tool = names[0] if names and len(names) == 1 else None


OPTIONS: dict[str, options.Option] = {
    spelled: option
    for key, option in (("generationConfig", _generation_config), ("toolConfig", _tool_config))
    for spelled in (key, snake(key))
}
