"""The fields and values that OpenAI refuses."""

from collections.abc import Sequence
from typing import Any

from llmsim.dialects import fields
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.reading import as_map, as_maps
from llmsim.wire.http import Refusal

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_FIELDS = {"chat": fields.CHAT, "completions": fields.COMPLETIONS, "responses": fields.RESPONSES}
_ROLES = ("system", "assistant", "user", "developer")
_WHOLE_NUMBERS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "n")


def check_fields(request: ParsedRequest, also_known: frozenset[str] = frozenset()) -> None:
    body, responses = request.body, request.protocol == "responses"
    if strays := fields.unknown(body, _FIELDS[request.protocol] | also_known):
        if responses:
            message = f"Unknown parameter: '{strays[0]}'."
            raise Refusal(400, message, param=strays[0], code="unknown_parameter")
        raise Refusal(400, f"Unrecognized request argument supplied: {', '.join(strays)}")
    if body.get("stream_options") and not request.stream:
        message = "The 'stream_options' parameter is only allowed when 'stream' is enabled."
        raise Refusal(400, message, param="stream_options")
    if len(request.stop) > 4:
        message = "Invalid 'stop': array too long. Expected an array with maximum length 4."
        raise Refusal(400, message, param="stop", code="array_above_max_length")
    for key in _WHOLE_NUMBERS:
        if isinstance(body.get(key), str | bool):
            raise Refusal(
                400, f"Invalid type for '{key}': expected an integer.", param=key, code="invalid_type"
            )
    if isinstance(heat := body.get("temperature"), int | float) and not 0 <= heat <= 2:
        side, bound = ("below_min", ">= 0") if heat < 0 else ("above_max", "<= 2")
        message = f"Invalid 'temperature': expected a value {bound}, but got {heat} instead."
        raise Refusal(400, message, param="temperature", code=f"decimal_{side}_value")
    if request.protocol == "chat":
        _check_chat(request)
    elif responses:
        _check_responses(request)


def _check_chat(request: ParsedRequest) -> None:
    body = request.body
    if None not in (body.get("max_tokens"), body.get("max_completion_tokens")):
        message = "Setting 'max_tokens' and 'max_completion_tokens' at the same time is not supported."
        raise Refusal(400, message, param="max_tokens", code="invalid_parameter_combination")
    _check_word("reasoning_effort", body.get("reasoning_effort"), EFFORTS)
    for index, sent in enumerate(body["messages"]):
        _check_word(f"messages[{index}].role", sent["role"], (*_ROLES, "function", "tool"))
        if sent["role"] == "tool" and sent.get("tool_call_id") is None:
            raise _missing(f"messages[{index}].tool_call_id")
    _check_tools(request, "function")


def _check_responses(request: ParsedRequest) -> None:
    body = request.body
    if request.max_tokens is not None and request.max_tokens < 16:
        message = (
            f"Invalid 'max_output_tokens': expected a value >= 16, but got {request.max_tokens} instead."
        )
        raise Refusal(400, message, param="max_output_tokens", code="integer_below_min_value")
    _check_word("reasoning.effort", as_map(body.get("reasoning")).get("effort"), EFFORTS)
    for index, item in enumerate(as_maps(body.get("input"))):
        if item.get("type") in (None, "message"):
            _check_word(f"input[{index}].role", item.get("role"), _ROLES)
    _check_tools(request, "name")


def _check_tools(request: ParsedRequest, function_key: str) -> None:
    for index, tool in enumerate(as_maps(request.body.get("tools"))):
        if "type" not in tool:
            raise _missing(f"tools[{index}].type")
        if tool["type"] == "function" and function_key not in tool:
            raise _missing(f"tools[{index}].{function_key}")


def _check_word(param: str, value: Any, allowed: Sequence[str]) -> None:
    if value is not None and value not in allowed:
        message = f"Invalid value: {value!r:.100}. Supported values are: {', '.join(map(repr, allowed))}."
        raise Refusal(400, message, param=param, code="invalid_value")


def _missing(param: str) -> Refusal:
    return Refusal(
        400, f"Missing required parameter: '{param}'.", param=param, code="missing_required_parameter"
    )
