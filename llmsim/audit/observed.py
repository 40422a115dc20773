"""What a careful client makes of a reply, in any protocol. Ids, chunking and key order do not show in it."""

import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from llmsim import jsonio
from llmsim.protocols.reading import MEANING, data_in, is_unary, read_report

_PROMPT_COUNTS = ("prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass
class Choice:
    text: str = ""
    reasoning: str = ""
    calls: list[list[str]] = field(default_factory=list)  # Name and arguments.
    reason: str | None = None  # In the words of the journal's truth, where they have one for it.
    completed: bool = False  # The reason is the one word that Responses has for `stop` and `tool_calls`.


@dataclass
class Reading:
    status: int | None
    ended: str
    choices: defaultdict[int, Choice] = field(default_factory=lambda: defaultdict(Choice))
    completion_tokens: int | None = None
    prompt_tokens: int | None = None
    nvext: dict[str, Any] = field(default_factory=dict)
    error: str | None = None  # An error status, an error in the body, or a body that does not parse.
    terminated: bool = False  # It has the protocol's last frame, or is a unary body.

    @property
    def broke(self) -> bool:
        return self.ended != "clean"

    @property
    def failed(self) -> bool:
        return self.broke or self.error is not None

    @property
    def has_reason(self) -> bool:
        return any(choice.reason for choice in self.choices.values())

    def __str__(self) -> str:
        reasons = (
            "/".join(str(choice.reason) for choice in self.choices.values()) if self.has_reason else "none"
        )
        facts = [
            f"status {self.status}" if self.status else "no status",
            self.error or f"{sum(len(choice.text) for choice in self.choices.values())} characters",
            *([] if self.error else [f"finish reason {reasons}"]),
            {"clean": "a clean end", "open": "no end"}.get(self.ended, f"a {self.ended}"),
        ]
        return ", ".join(facts)


def read(status: int | None, body: bytes, ended: str) -> Reading:
    reading = Reading(status, ended)
    with suppress(zlib.error):
        body = zlib.decompressobj(31).decompress(body) if body.startswith(b"\x1f\x8b") else body
    reading.terminated = is_unary(body)
    for data in data_in(body):
        if data.strip() == b"[DONE]":
            reading.terminated = True
            continue
        try:
            payload = jsonio.loads(data)
        except ValueError:
            reading.error = reading.error or "broken JSON"
            continue
        for item in payload if isinstance(payload, list) else [payload]:
            _take(reading, _map(item))
    report = read_report(body)
    reading.completion_tokens = report.completion_tokens
    for index, reason in report.reasons.items():
        choice = reading.choices[index]
        choice.reason = (
            "tool_calls" if reason == "completed" and choice.calls else MEANING.get(reason, reason)
        )
        choice.completed = reason == "completed"
    if (status or 0) >= 300:
        reading.error = reading.error or "an error"
    return reading


def _take(reading: Reading, payload: dict[str, Any]) -> None:
    kind, response = _text(payload.get("type")), _map(payload.get("response"))
    if error := payload.get("error") or response.get("error") or kind in ("error", "response.failed"):
        message = _map(error).get("message") or payload.get("message") or error
        reading.error = f"the error {message!s:.100}"
    reading.nvext |= _map(payload.get("nvext"))
    reading.terminated |= kind in ("message_stop", "response.completed", "response.incomplete")
    for holder in (payload, response, _map(payload.get("message"))):
        usage = _map(holder.get("usage") or holder.get("meta_info"))
        if total := sum(count for key in _PROMPT_COUNTS[:2] if type(count := usage.get(key)) is int):
            cached = (usage.get(key) for key in _PROMPT_COUNTS[2:] if "input_tokens" in usage)
            reading.prompt_tokens = total + sum(count for count in cached if type(count) is int)
    if "choices" in payload:
        for entry in _maps(payload["choices"]):
            _take_choice(reading.choices[_index(entry)], entry)
    elif "meta_info" in payload:
        reading.choices[_index(payload)].text = _text(payload.get("text"))
    elif kind.startswith("response.") or payload.get("object") == "response":
        _take_response(reading.choices[0], kind, payload)
    elif kind.startswith(("message", "content_block")):
        _take_message(reading.choices[0], payload)


def _take_choice(choice: Choice, entry: dict[str, Any]) -> None:
    message = _map(entry.get("delta") or entry.get("message"))
    choice.text += _text(entry.get("text") or message.get("content"))
    choice.reasoning += _text(message.get("reasoning_content") or message.get("reasoning"))
    for call in _maps(message.get("tool_calls")):
        function = _map(call.get("function"))
        if function.get("name"):
            choice.calls.append([_text(function["name"]), ""])
        _add_arguments(choice, function.get("arguments"))


def _take_message(choice: Choice, payload: dict[str, Any]) -> None:
    for block in _maps([*_maps(payload.get("content")), payload.get("content_block"), payload.get("delta")]):
        choice.text += _text(block.get("text"))
        choice.reasoning += _text(block.get("thinking"))
        if block.get("type") == "tool_use":
            given = jsonio.dumps(block["input"]).decode() if block.get("input") else ""
            choice.calls.append([_text(block.get("name")), given])
        _add_arguments(choice, block.get("partial_json"))


def _take_response(choice: Choice, kind: str, payload: dict[str, Any]) -> None:
    if kind == "response.output_text.delta":
        choice.text += _text(payload.get("delta"))
    elif kind.startswith("response.reasoning") and kind.endswith(".delta"):
        choice.reasoning += _text(payload.get("delta"))
    elif kind == "response.function_call_arguments.delta":
        _add_arguments(choice, payload.get("delta"))
    elif (item := _map(payload.get("item"))).get("type") == "function_call":
        if kind.endswith(".added") or not choice.calls:
            choice.calls.append([_text(item.get("name")), ""])
        if kind.endswith(".done"):
            choice.calls[-1][1] = choice.calls[-1][1] or _text(item.get("arguments"))
    for item in _maps(payload.get("output")):
        parts = "".join(_text(part.get("text")) for part in _maps(item.get("content") or item.get("summary")))
        if item.get("type") == "function_call":
            choice.calls.append([_text(item.get("name")), _text(item.get("arguments"))])
        elif item.get("type") == "reasoning":
            choice.reasoning += parts
        else:
            choice.text += parts


def _add_arguments(choice: Choice, piece: Any) -> None:
    if choice.calls:
        choice.calls[-1][1] += _text(piece)


def _index(item: dict[str, Any]) -> int:
    return item["index"] if type(item.get("index")) is int else 0


def _map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _maps(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
