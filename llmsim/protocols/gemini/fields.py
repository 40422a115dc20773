"""The fields of a Gemini request that change the answer."""

from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.protocols import fields
from llmsim.protocols.fields import RequestField, field
from llmsim.protocols.gemini import options
from llmsim.protocols.gemini.request import offer, text_turn, tools
from llmsim.protocols.gemini.spelling import setting


def _config(key: str, value: Any, meaning: str, label: str = "") -> RequestField:
    path = f"generationConfig.{key}"
    return field(path, value, meaning, lambda request: setting(request.body, path), label=label)


def _effort(request: ParsedRequest) -> Any:
    level = setting(request.body, options.THINKING_LEVEL)
    return level.lower() if isinstance(level, str) else level


_TOOLS = {"tools": offer(*fields.TOOLS)}
_NAMED = {"mode": "ANY", "allowedFunctionNames": [fields.TOOLS[1].name]}
_JSON = fields.holding(options.MIME_TYPE, "application/json")
_QUESTION = text_turn("user", fields.QUESTION)
_EARLIER = text_turn("user", fields.EARLIER_QUESTION)
_THOUGHT = [{"text": fields.EARLIER_THOUGHT, "thought": True}, {"text": fields.EARLIER_ANSWER}]
_CALL = {"name": fields.TOOLS[0].name, "args": fields.ARGUMENTS}
_RESULT = {"name": fields.TOOLS[0].name, "response": {"degrees": 19}}
_IMAGE = {"inlineData": {"mimeType": "image/png", "data": fields.IMAGE}}
_CONVERSATIONS = {
    "text": [text_turn("user", fields.ODD_QUESTION)],
    "history": [_EARLIER, text_turn("model", fields.EARLIER_ANSWER), _QUESTION],
    "tool_result": [
        _QUESTION,
        {"role": "model", "parts": [{"functionCall": _CALL}]},
        {"role": "user", "parts": [{"functionResponse": _RESULT}]},
    ],
    "image": [{"role": "user", "parts": [{"text": fields.QUESTION}, _IMAGE]}],
    "reasoning": [_EARLIER, {"role": "model", "parts": _THOUGHT}, _QUESTION],
}
_choice = fields.tool_choice(tools)

FIELDS = [
    _config("temperature", 0.25, "temperature"),
    _config("temperature", 0, "temperature", "zero"),
    _config("topP", 0.75, "top_p"),
    _config("topK", 40, "top_k"),
    _config("frequencyPenalty", 0.5, "frequency_penalty"),
    _config("presencePenalty", -0.5, "presence_penalty"),
    _config("seed", 7, "seed"),
    _config("candidateCount", 2, "n"),
    field("generationConfig.maxOutputTokens", 1500, "max_tokens", fields.limit),
    field("generationConfig.stopSequences", fields.STOPS, "stop", fields.stops),
    field("systemInstruction", {"parts": [{"text": fields.SYSTEM}]}, "system", fields.system),
    *fields.conversations("contents", _CONVERSATIONS, _TOOLS),
    field("tools", _TOOLS["tools"], read=fields.offered(tools)),
    field(options.CALLING, {"mode": "ANY"}, "tool_choice", _choice, label="required", beside=_TOOLS),
    field(options.CALLING, {"mode": "NONE"}, "tool_choice", _choice, label="none", beside=_TOOLS),
    field(options.CALLING, _NAMED, "tool_choice", _choice, label="named", beside=_TOOLS),
    field(options.JSON_SCHEMA, fields.SCHEMA, "schema", fields.schema_or_forced_call(tools), beside=_JSON),
    field(options.MIME_TYPE, "application/json", "any_json", fields.schema),
    field(options.THINKING_LEVEL, "LOW", "effort", _effort),
    field(options.THINKING_BUDGET, 0, "thinking_off", fields.thinking_off, label="zero"),
    field(options.THINKING_BUDGET, 1024, "thinking_budget", lambda request: request.thinking_budget),
    _config("thinkingConfig.includeThoughts", True, "include_thoughts"),
]
