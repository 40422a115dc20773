"""The fields and values that Anthropic refuses."""

from typing import Any

from llmsim.dialects import fields
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.reading import as_map, as_maps
from llmsim.wire.http import Refusal

INTERLEAVED = "interleaved-thinking"  # The name of that beta, less its date.
_NO_SAMPLING_SINCE = "2026-10-21"


def check_fields(request: ParsedRequest) -> None:
    body, known = request.body, fields.MESSAGES
    if request.headers["anthropic-version"] >= _NO_SAMPLING_SINCE:
        known -= {"temperature", "top_p", "top_k"}
    if strays := fields.unknown(body, known):
        raise Refusal(400, f"{strays[0]}: Extra inputs are not permitted")
    if request.model is None:
        raise Refusal(400, "model: Field required")
    if isinstance(body["max_tokens"], str | bool):
        raise Refusal(400, "max_tokens: Input should be a valid integer")
    for index, tool in enumerate(as_maps(body.get("tools"))):
        if tool.get("type") == "function":
            raise Refusal(400, f"tools.{index}: Input tag 'function' does not match any of the expected tags")
        if tool.get("type") in (None, "custom") and "input_schema" not in tool:
            raise Refusal(400, f"tools.{index}.custom.input_schema: Field required")
    interleaves = INTERLEAVED in request.headers.get("anthropic-beta", "") and bool(body.get("tools"))
    check_thinking(request, body.get("thinking"), "thinking.budget_tokens", interleaves=interleaves)


def check_thinking(request: ParsedRequest, thinking: Any, budget_name: str, *, interleaves: bool) -> None:
    """`budget_name` is what the host calls a budget that is too small."""
    if as_map(thinking).get("type") != "enabled":
        return
    if "budget_tokens" not in thinking:
        raise Refusal(400, "thinking.enabled.budget_tokens: Field required")
    if (budget := request.thinking_budget or 0) < 1024:
        raise Refusal(400, f"{budget_name}: Input should be greater than or equal to 1024")
    # Between tool calls, the budget is for the thoughts of several replies.
    if request.max_tokens is not None and budget >= request.max_tokens and not interleaves:
        raise Refusal(400, "`max_tokens` must be greater than `thinking.budget_tokens`.")
    if request.tool_choice == "required":
        raise Refusal(400, "Thinking may not be enabled when tool_choice forces tool use.")
