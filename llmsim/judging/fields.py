"""Compare a request field as the client sent it with what reached llmsim, perhaps in another protocol."""

import json
from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.judging.gateway import Difference
from llmsim.judging.wording import quoted
from llmsim.pipeline.examples import fully_parsed
from llmsim.protocols.fields import RequestField
from llmsim.protocols.options import value_at
from llmsim.protocols.registry import PROTOCOLS

# An effort and a budget cannot be compared, and each is a fair translation of the other.
_STAND_INS = {"effort": "thinking_budget", "thinking_budget": "effort"}
_CONTEXT = 50  # Characters.


def has_place(field: RequestField, protocol: str) -> bool:
    """Whether the field is standard, and that protocol has a standard way to say the same."""
    return field.standard and any(
        other.standard and other.meaning == field.meaning for other in PROTOCOLS[protocol].fields
    )


def field_difference(field: RequestField, sent: ParsedRequest, arrived: ParsedRequest) -> Difference | None:
    wanted, found = field.read(sent), _values(field.meaning, arrived)
    if wanted in found or (sent.protocol != arrived.protocol and _is_translated(field, wanted, arrived)):
        return None
    least = fully_parsed(PROTOCOLS[arrived.protocol].build())
    assert least is not None
    others = [value for value in found if value not in _values(field.meaning, least)]
    if others:
        kind, (before, after) = "field_changed", _where_they_differ(wanted, others[0])
    else:
        kind, before, after = "field_dropped", quoted(value_at(sent.body, field.path)), "a request without it"
    kind = "max_tokens_dropped" if field.meaning == "max_tokens" else kind
    return Difference(kind, f"{field.title} {before}", f"{after} at llmsim")


def is_excused(difference: Difference, field: RequestField, sent: str, arrived: str) -> bool:
    """Whether it was left out by a translation between those protocols that had nowhere to put it."""
    return difference.kind == "field_dropped" and sent != arrived and not has_place(field, arrived)


def _values(meaning: str, request: ParsedRequest) -> list[Any]:
    values = [field.read(request) for field in PROTOCOLS[request.protocol].fields if field.meaning == meaning]
    return [value for value in values if value is not None]


def _is_translated(field: RequestField, wanted: Any, arrived: ParsedRequest) -> bool:
    if field.meaning == "prompt":  # A chat template puts text around it.
        return wanted in arrived.asked
    return field.meaning in _STAND_INS and bool(_values(_STAND_INS[field.meaning], arrived))


def _where_they_differ(sent: Any, arrived: Any) -> list[str]:
    """Both as JSON, from shortly before their first difference."""
    texts = [json.dumps(value, ensure_ascii=False, sort_keys=True) for value in (sent, arrived)]
    same = next((at for at, (one, other) in enumerate(zip(*texts, strict=False)) if one != other), 0)
    start = max(0, same - _CONTEXT)
    end = start + 3 * _CONTEXT
    return [f"{'... ' * (start > 0)}{text[start:end]}{' ...' * (len(text) > end)}" for text in texts]
