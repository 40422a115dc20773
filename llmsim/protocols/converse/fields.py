"""The fields of a Converse request that change the answer."""

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.protocols import fields
from llmsim.protocols.converse.request import MODEL_FIELDS, offer, text_turn, tools
from llmsim.protocols.fields import field
from llmsim.protocols.options import value_at
from llmsim.protocols.reading import as_map, as_maps

_TOOLS = {"toolConfig": {"tools": [*map(offer, fields.TOOLS)]}}
_STRICT = {"toolSpec": offer(fields.TOOLS[0])["toolSpec"] | {"strict": True}}
_NAMED = {"tool": {"name": fields.TOOLS[1].name}}
_SCHEMA = {"schema": jsonio.dumps(fields.SCHEMA).decode(), "name": "place"}
_FORMAT = {"type": "json_schema", "structure": {"jsonSchema": _SCHEMA}}
_QUESTION, _EARLIER = text_turn("user", fields.QUESTION), text_turn("user", fields.EARLIER_QUESTION)
_ANSWER = text_turn("assistant", fields.EARLIER_ANSWER)
_THOUGHT = {"reasoningContent": {"reasoningText": {"text": fields.EARLIER_THOUGHT, "signature": "c2lnbmVk"}}}
_CALL = {"toolUse": {"toolUseId": fields.CALL_ID, "name": fields.TOOLS[0].name, "input": fields.ARGUMENTS}}
_RESULT = {"toolResult": {"toolUseId": fields.CALL_ID, "content": [{"text": fields.RESULT}]}}
_IMAGE = {"image": {"format": "png", "source": {"bytes": fields.IMAGE}}}
_CONVERSATIONS = {
    "text": [text_turn("user", fields.ODD_QUESTION)],
    "history": [_EARLIER, _ANSWER, _QUESTION],
    "tool_result": [_QUESTION, _ANSWER | {"content": [_CALL]}, _QUESTION | {"content": [_RESULT]}],
    "image": [_QUESTION | {"content": [*_QUESTION["content"], _IMAGE]}],
    "reasoning": [_EARLIER, _ANSWER | {"content": [_THOUGHT, *_ANSWER["content"]]}, _QUESTION],
}
_THINKING = f"{MODEL_FIELDS}.thinking"
_BUDGET = {"type": "enabled", "budget_tokens": 1024}
_choice = fields.tool_choice(tools)


def _strict(request: ParsedRequest) -> bool | None:
    offered = as_maps(value_at(request.body, "toolConfig.tools"))
    return any(as_map(tool.get("toolSpec")).get("strict") for tool in offered) or None


def _budget(request: ParsedRequest) -> int | None:
    return request.thinking_budget


# What only one model takes is not standard: a translation cannot tell that `sim-model` is that one.
FIELDS = [
    field("inferenceConfig.temperature", 0.25),
    field("inferenceConfig.temperature", 0, label="zero"),
    field("inferenceConfig.topP", 0.75, "top_p"),
    field("inferenceConfig.maxTokens", None, "max_tokens", fields.limit),
    field("inferenceConfig.stopSequences", fields.STOPS, "stop", fields.stops),
    field("system", [{"text": fields.SYSTEM}], read=fields.system),
    *fields.conversations("messages", _CONVERSATIONS, _TOOLS),
    field("toolConfig.tools", _TOOLS["toolConfig"]["tools"], read=fields.offered(tools)),
    field("toolConfig.tools", [_STRICT], "strict_tool", _strict, label="strict"),
    field("toolConfig.toolChoice", {"any": {}}, "tool_choice", _choice, label="required", beside=_TOOLS),
    field("toolConfig.toolChoice", _NAMED, "tool_choice", _choice, label="named", beside=_TOOLS),
    field("outputConfig.textFormat", _FORMAT, "schema", fields.schema_or_forced_call(tools)),
    field(f"{MODEL_FIELDS}.top_k", 40, standard=False),
    field(_THINKING, {"type": "disabled"}, "thinking_off", fields.thinking_off, label="off", standard=False),
    field(_THINKING, _BUDGET, "thinking_budget", _budget, label="budget", beside={}, standard=False),
]
