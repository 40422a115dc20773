"""Read a Converse reply."""

from collections.abc import Iterable
from typing import Any

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.converse.service import until_failure
from llmsim.protocols.reading import ChoiceReading, Reading, as_count, as_map, as_maps, as_text
from llmsim.wire.framing import Event

_MEANINGS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "content_filtered": "content_filter",
    "guardrail_intervened": "content_filter",
}
_PROMPT = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
_READ = frozenset(["text", "reasoningContent", "toolUse"])
_OF_THE_MESSAGE = (
    "messageStart",
    "contentBlockStart",
    "contentBlockDelta",
    "contentBlockStop",
    "messageStop",
)


def read(events: Iterable[Event]) -> Reading:
    """SDKs go by an event's name, and pass over one that they do not know."""
    reading = Reading()
    calls: dict[str, list[str]] = {}  # By the index of their block.
    for event in until_failure(events, reading):
        if event.name not in (None, "metadata", *_OF_THE_MESSAGE):
            continue
        for payload in reading.payloads([event]):
            if event.name is None:
                _take_body(reading, payload)
            elif event.name == "metadata":
                _take_usage(reading, payload)
                reading.terminated = True
            else:
                _take_event(reading, event.name, payload, calls)
    return reading


def _take_body(reading: Reading, body: Json) -> None:
    if not isinstance(body.get("output"), dict) and "stopReason" not in body:
        return
    choice, content = reading.choices[0], jsonio.find(body, "/output/message/content")
    reading.note_flaw("the message has no list of content", not isinstance(content, list))
    for block in as_maps(content):
        _take_block(choice, block)
        _take_thought(choice, as_map(block.get("reasoningContent")).get("reasoningText"))
        if use := as_map(block.get("toolUse")):
            given = jsonio.dumps(use["input"]).decode() if use.get("input") else ""
            choice.take_call(use.get("name"), use.get("toolUseId"), given)
    choice.take_reason(body.get("stopReason"), _MEANINGS)
    _take_usage(reading, body)


def _take_event(reading: Reading, name: str, payload: Json, calls: dict[str, list[str]]) -> None:
    choice, index = reading.choices[0], payload.get("contentBlockIndex")
    reading.note_flaw("a block's event has no index", name.startswith("content") and type(index) is not int)
    if name == "messageStop":
        choice.take_reason(payload.get("stopReason"), _MEANINGS)
    elif name == "contentBlockStart" and (use := as_map(as_map(payload.get("start")).get("toolUse"))):
        choice.take_call(use.get("name"), use.get("toolUseId"))
        choice.call_indexes.append(index)
        calls[repr(index)] = choice.calls[-1]
    elif name == "contentBlockDelta":
        delta = as_map(payload.get("delta"))
        _take_block(choice, delta)
        _take_thought(choice, delta.get("reasoningContent"))
        if "toolUse" in delta:
            reading.note_flaw("arguments come for a call that has not started", repr(index) not in calls)
            calls.get(repr(index), ["", ""])[1] += as_text(as_map(delta["toolUse"]).get("input"))


def _take_block(choice: ChoiceReading, block: Json) -> None:
    choice.take_text(block.get("text"))
    choice.note_other_keys(block, _READ)
    choice.note_keys(as_map(block.get("reasoningContent")), "redactedContent")


def _take_thought(choice: ChoiceReading, thought: Any) -> None:
    choice.take_reasoning(as_map(thought).get("text"))
    choice.is_signed |= bool(as_map(thought).get("signature"))


def _take_usage(reading: Reading, holder: Json) -> None:
    usage = as_map(holder.get("usage"))
    prompt = sum([as_count(usage.get(key)) for key in _PROMPT])
    reading.take_usage(prompt, usage.get("outputTokens"), total=usage.get("totalTokens"))
    reading.take_cache_usage(*map(usage.get, _PROMPT[1:]))
