"""The fields of a Responses request that change the answer."""

import json

from llmsim.generation.request import ParsedRequest
from llmsim.protocols import fields
from llmsim.protocols.fields import engine_field, field
from llmsim.protocols.responses.request import offer, tools

_TOOLS = {"tools": [*map(offer, fields.TOOLS)]}
_NAMED = {"type": "function", "name": fields.TOOLS[1].name}
_FORMAT = {"type": "json_schema", "name": "place", "schema": fields.SCHEMA, "strict": True}
_LOGPROBS = "message.output_text.logprobs"
_QUESTION = {"role": "user", "content": fields.QUESTION}
_HISTORY = [
    {"role": "user", "content": fields.EARLIER_QUESTION},
    {"role": "assistant", "content": fields.EARLIER_ANSWER},
    _QUESTION,
]
_CALL = {"name": fields.TOOLS[0].name, "arguments": json.dumps(fields.ARGUMENTS)}
_TOOL_LOOP = [
    _QUESTION,
    {"type": "function_call", "id": "fc_4Qx7", "call_id": fields.CALL_ID, "status": "completed", **_CALL},
    {"type": "function_call_output", "call_id": fields.CALL_ID, "output": fields.RESULT},
]
_PARTS = [
    {"type": "input_text", "text": fields.QUESTION},
    {"type": "input_image", "image_url": fields.IMAGE_URL, "detail": "auto"},
]
_CONVERSATIONS = {
    "text": fields.ODD_QUESTION,
    "history": _HISTORY,
    "tool_result": _TOOL_LOOP,
    "image": [_QUESTION | {"content": _PARTS}],
}
_choice = fields.tool_choice(tools)


def _wants_logprobs(request: ParsedRequest) -> bool | None:
    included = request.body.get("include")
    return (isinstance(included, list) and _LOGPROBS in included) or None


FIELDS = [
    *fields.sampling(),
    field("max_output_tokens", None, "max_tokens", fields.limit),
    field("include", [_LOGPROBS], "logprobs", _wants_logprobs),
    field("top_logprobs", 2, beside={"include": [_LOGPROBS]}),
    field("truncation", "auto"),
    field("instructions", fields.SYSTEM, "system", fields.system),
    *fields.conversations("input", _CONVERSATIONS, _TOOLS),
    field("tools", _TOOLS["tools"], read=fields.offered(tools)),
    field("tools", [offer(fields.TOOLS[0]) | {"strict": True}], "strict_tool", fields.strict, label="strict"),
    field("tool_choice", "required", read=_choice, label="required", beside=_TOOLS),
    field("tool_choice", "none", read=_choice, label="none", beside=_TOOLS),
    field("tool_choice", _NAMED, read=_choice, label="named", beside=_TOOLS),
    field("parallel_tool_calls", False, "one_call", fields.one_call, beside=_TOOLS),
    field("text.format", _FORMAT, "schema", fields.schema_or_forced_call(tools), label="schema"),
    field("text.format", {"type": "json_object"}, "any_json", fields.schema, label="json"),
    field("reasoning.effort", "low"),
    field("reasoning.effort", "none", "thinking_off", fields.thinking_off, label="none"),
    fields.thinking_switch(),
    engine_field("thinking_token_budget", 1024, "thinking_budget"),
    engine_field("stop", fields.STOPS, read=fields.stops),
    engine_field("top_k", 40),
    engine_field("seed", 7),
    engine_field("min_tokens", 3),
]
