"""The fields and values that Bedrock refuses, or Claude behind it."""

from typing import Any

from llmsim.dialects import fields
from llmsim.dialects.anthropic.checks import INTERLEAVED, check_thinking
from llmsim.dialects.anthropic.history import check_history
from llmsim.dialects.bedrock.history import check_conversation, from_model
from llmsim.dialects.bedrock.models import is_claude
from llmsim.dialects.checks import lacks_forced_tool
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.converse.request import MODEL_FIELDS
from llmsim.protocols.reading import as_map
from llmsim.wire.http import Refusal

_INVOKE = fields.MESSAGES - {"model", "stream"} | {"anthropic_version", "anthropic_beta", "user_profile_id"}


def check_converse(request: ParsedRequest) -> None:
    if request.max_tokens is not None and request.max_tokens < 1:
        message = (
            f"1 validation error detected: Value '{request.max_tokens}' at 'inferenceConfig.maxTokens' "
            "failed to satisfy constraint: Member must have value greater than or equal to 1"
        )
        raise Refusal(400, message)
    check_conversation(request)
    if lacks_forced_tool(request):
        raise Refusal(400, "The tool that toolConfig.toolChoice asks for is not among toolConfig.tools.")
    if is_claude(request.model):
        own = as_map(request.body.get(MODEL_FIELDS))
        try:
            _check_thinking(request, own.get("thinking") or own.get("reasoning_config"), own)
        except Refusal as refusal:
            raise from_model(refusal.message) from None


def check_invoke(request: ParsedRequest) -> None:
    body = request.body
    if "anthropic_version" not in body:
        raise Refusal(400, "anthropic_version: Field required")
    if strays := fields.unknown(body, _INVOKE):
        raise Refusal(400, f"{strays[0]}: Extra inputs are not permitted")
    if not body["messages"]:
        raise Refusal(400, "messages: at least one message is required")
    if (request.max_tokens or 0) < 1:
        raise Refusal(400, "max_tokens: Input should be greater than or equal to 1")
    _check_thinking(request, body.get("thinking"), body)
    check_history(body["messages"])


def _check_thinking(request: ParsedRequest, thinking: Any, beside: dict[str, Any]) -> None:
    interleaves = INTERLEAVED in str(beside.get("anthropic_beta"))
    check_thinking(request, thinking, "thinking.enabled.budget_tokens", interleaves=interleaves)
