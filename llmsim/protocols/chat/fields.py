"""The fields of a chat request that change the answer."""

import json

from llmsim.protocols import fields
from llmsim.protocols.chat.request import offer, tools
from llmsim.protocols.choices import SHARED_FIELDS
from llmsim.protocols.fields import engine_field, field

_TOOLS = {"tools": [*map(offer, fields.TOOLS)]}
_STRICT_TOOL = {"type": "function", "function": offer(fields.TOOLS[0])["function"] | {"strict": True}}
_NAMED = {"type": "function", "function": {"name": fields.TOOLS[1].name}}
_FORMAT = {"type": "json_schema", "json_schema": {"name": "place", "schema": fields.SCHEMA, "strict": True}}
_QUESTION = {"role": "user", "content": fields.QUESTION}
_EARLIER = {"role": "user", "content": fields.EARLIER_QUESTION}
_ANSWER = {"role": "assistant", "content": fields.EARLIER_ANSWER}
_CALL = {"name": fields.TOOLS[0].name, "arguments": json.dumps(fields.ARGUMENTS)}
_TOOL_LOOP = [
    _QUESTION,
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": fields.CALL_ID, "type": "function", "function": _CALL}],
    },
    {"role": "tool", "tool_call_id": fields.CALL_ID, "content": fields.RESULT},
]
_PARTS = [
    {"type": "text", "text": fields.QUESTION},
    {"type": "image_url", "image_url": {"url": fields.IMAGE_URL}},
]
_CONVERSATIONS = {
    "text": [_QUESTION | {"content": fields.ODD_QUESTION}],
    "system": [{"role": "system", "content": fields.SYSTEM}, _QUESTION],
    "history": [_EARLIER, _ANSWER, _QUESTION],
    "tool_result": _TOOL_LOOP,
    "image": [_QUESTION | {"content": _PARTS}],
    "reasoning": [_EARLIER, _ANSWER | {"reasoning_content": fields.EARLIER_THOUGHT}, _QUESTION],
}
_choice = fields.tool_choice(tools)

FIELDS = [
    *SHARED_FIELDS,
    field("max_completion_tokens", 1500, "max_tokens", fields.limit),
    field("logprobs", True, read=fields.wants_logprobs),
    field("top_logprobs", 2, beside={"logprobs": True}),
    *fields.conversations("messages", _CONVERSATIONS, _TOOLS),
    field("tools", _TOOLS["tools"], read=fields.offered(tools)),
    field("tools", [_STRICT_TOOL], "strict_tool", fields.strict, label="strict"),
    field("tool_choice", "required", read=_choice, label="required", beside=_TOOLS),
    field("tool_choice", "none", read=_choice, label="none", beside=_TOOLS),
    field("tool_choice", _NAMED, read=_choice, label="named", beside=_TOOLS),
    field("parallel_tool_calls", False, "one_call", fields.one_call, beside=_TOOLS),
    field("response_format", _FORMAT, "schema", fields.schema_or_forced_call(tools), label="schema"),
    field("response_format", {"type": "json_object"}, "any_json", fields.schema, label="json"),
    field("reasoning_effort", "low", "effort"),
    field("reasoning_effort", "none", "thinking_off", fields.thinking_off, label="none"),
    fields.thinking_switch(),
    *fields.thinking_budgets(),
    engine_field("add_generation_prompt", False),
]
