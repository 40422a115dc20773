"""The fields of a Messages request that change the answer."""

from llmsim.protocols import fields
from llmsim.protocols.fields import engine_field, field
from llmsim.protocols.messages.request import offer, tools

_TOOLS = {"tools": [*map(offer, fields.TOOLS)]}
_NAMED = {"type": "tool", "name": fields.TOOLS[1].name}
_FORMAT = {"type": "json_schema", "schema": fields.SCHEMA}
_QUESTION = {"role": "user", "content": fields.QUESTION}
_EARLIER = {"role": "user", "content": fields.EARLIER_QUESTION}
_ANSWER = {"role": "assistant", "content": fields.EARLIER_ANSWER}
_BLOCKS = [
    {"type": "thinking", "thinking": fields.EARLIER_THOUGHT, "signature": "c2lnbmVk"},
    {"type": "text", "text": fields.EARLIER_ANSWER},
]
_CALL = {"type": "tool_use", "id": fields.CALL_ID, "name": fields.TOOLS[0].name, "input": fields.ARGUMENTS}
_RESULT = {"type": "tool_result", "tool_use_id": fields.CALL_ID, "content": fields.RESULT}
_TOOL_LOOP = [_QUESTION, {"role": "assistant", "content": [_CALL]}, {"role": "user", "content": [_RESULT]}]
_PARTS = [
    {"type": "text", "text": fields.QUESTION},
    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": fields.IMAGE}},
]
_CONVERSATIONS = {
    "text": [_QUESTION | {"content": fields.ODD_QUESTION}],
    "history": [_EARLIER, _ANSWER, _QUESTION],
    "tool_result": _TOOL_LOOP,
    "image": [_QUESTION | {"content": _PARTS}],
    "reasoning": [_EARLIER, _ANSWER | {"content": _BLOCKS}, _QUESTION],
}
_choice = fields.tool_choice(tools)

FIELDS = [
    *fields.sampling(),
    field("top_k", 40),
    field("max_tokens", None, read=fields.limit),
    field("stop_sequences", fields.STOPS, "stop", fields.stops),
    field("system", fields.SYSTEM, read=fields.system),
    *fields.conversations("messages", _CONVERSATIONS, _TOOLS),
    field("tools", _TOOLS["tools"], read=fields.offered(tools)),
    field("tools", [offer(fields.TOOLS[0]) | {"strict": True}], "strict_tool", fields.strict, label="strict"),
    field("tool_choice", {"type": "any"}, read=_choice, label="required", beside=_TOOLS),
    field("tool_choice", {"type": "none"}, read=_choice, label="none", beside=_TOOLS),
    field("tool_choice", _NAMED, read=_choice, label="named", beside=_TOOLS),
    field(
        "tool_choice.disable_parallel_tool_use",
        True,
        "one_call",
        fields.one_call,
        beside=_TOOLS | {"tool_choice": {"type": "auto"}},
    ),
    field("output_config.format", _FORMAT, "schema", fields.schema_or_forced_call(tools)),
    field("output_config.effort", "low"),
    field("thinking.type", "disabled", "thinking_off", fields.thinking_off),
    field("thinking.budget_tokens", 1024, "thinking_budget", beside={"thinking": {"type": "enabled"}}),
    fields.thinking_switch(),
    engine_field("min_tokens", 3),
]
