"""What Dynamo's chat and completions share: `nvext.detailed_finish_reason`, and the cached count."""

from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.reading import as_map

_DETAILED = {"abort": "cancelled", "tool_calls": "stop"}


def nvext(request: ParsedRequest, choice: Outcome) -> Json:
    fields = as_map(request.body.get("nvext")).get("extra_fields")
    if not isinstance(fields, list) or "detailed_finish_reason" not in fields or choice.lie == "none":
        return {}
    reason = choice.lie or ("length" if choice.cause == "limit" else choice.reason)
    return {"nvext": {"detailed_finish_reason": _DETAILED.get(reason, reason)}}


def body_nvext(plan: ReplyPlan) -> Json:
    """A unary reply has one detailed reason: that of the choice which ended last."""
    last = max(plan.choices, key=lambda choice: (choice.tokens, choice.cause == "abort", choice.index))
    return nvext(plan.request, last)


def prompt_details(plan: ReplyPlan, details: Json) -> Json:
    """They come from the worker, with its first token."""
    return {"prompt_tokens_details": details} if any(choice.tokens for choice in plan.choices) else {}
