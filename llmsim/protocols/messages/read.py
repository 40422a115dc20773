"""Read a Messages reply."""

from collections.abc import Iterable

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.reading import ChoiceReading, Reading, as_count, as_map, as_maps, as_text
from llmsim.wire.framing import Event

_MEANINGS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "tool_use": "tool_calls",
    "refusal": "content_filter",
}
_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")


def read(events: Iterable[Event]) -> Reading:
    reading, in_server_tool = Reading(), False
    for event in events:
        for payload in reading.payloads([event]):
            if "content_block" in payload:
                in_server_tool = as_map(payload["content_block"]).get("type") == "server_tool_use"
            if not (
                in_server_tool and payload.get("type") == "content_block_delta"
            ):  # That input is no call's.
                _take_payload(reading, payload, event.name)
    return reading


def _take_payload(reading: Reading, payload: Json, event: str | None) -> None:
    kind = as_text(payload.get("type"))
    if kind == "message":
        reading.note_flaw("the message has no list of content", not isinstance(payload.get("content"), list))
    elif kind != "error":  # Anthropic's SDKs go by the name alone.
        reading.note_flaw("an event's name is not its type", event != kind)
    reading.terminated |= kind == "message_stop"
    _take_usage(reading, as_map(payload.get("usage") or as_map(payload.get("message")).get("usage")))
    if kind.startswith(("message", "content_block")) or "stop_reason" in payload:
        _take_content(reading.choices[0], payload)


def _take_usage(reading: Reading, usage: Json) -> None:
    """`input_tokens` leaves out those of the cache."""
    uncached = as_count(usage.get("input_tokens"))
    prompt = uncached and uncached + sum([as_count(usage.get(key)) for key in _CACHED])
    reading.take_usage(prompt, usage.get("output_tokens"))
    reading.take_cache_usage(*map(usage.get, _CACHED))


def _take_content(choice: ChoiceReading, payload: Json) -> None:
    delta = as_map(payload.get("delta"))
    for block in [*as_maps(payload.get("content")), as_map(payload.get("content_block")), delta]:
        if block is not delta:
            choice.note_other_type(block, "text", "thinking", "tool_use")
        choice.note_keys(block, "citations", "citation")
        choice.take_text(block.get("text"))
        choice.take_reasoning(block.get("thinking"))
        choice.is_signed |= bool(block.get("signature"))
        if block.get("type") == "tool_use":
            given = jsonio.dumps(block["input"]).decode() if block.get("input") else ""
            choice.take_call(block.get("name"), block.get("id"), given)
        choice.take_arguments(block.get("partial_json"))
    choice.take_reason(payload.get("stop_reason"), _MEANINGS)
    choice.take_reason(delta.get("stop_reason"), _MEANINGS)
