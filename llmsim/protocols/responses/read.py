"""Read a Responses reply."""

from collections.abc import Iterable

from llmsim.jsonio import Json
from llmsim.protocols.reading import ChoiceReading, Reading, as_map, as_maps, as_text
from llmsim.wire.framing import Event

_MEANINGS = {"completed": "stop", "max_output_tokens": "length", "cancelled": "abort", "failed": "abort"}


def read(events: Iterable[Event]) -> Reading:
    reading = Reading()
    for payload in reading.payloads(events):
        kind, response = as_text(payload.get("type")), as_map(payload.get("response")) or payload
        if kind == "response.failed" or response.get("error"):
            reading.take_error(response)
        reading.terminated |= kind in ("response.completed", "response.incomplete")
        usage = as_map(response.get("usage"))
        details = as_map(usage.get("output_tokens_details"))
        reading.take_usage(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            details.get("reasoning_tokens"),
            usage.get("total_tokens"),
        )
        cache = as_map(usage.get("input_tokens_details"))
        reading.take_cache_usage(cache.get("cached_tokens"), cache.get("cache_write_tokens"))
        if kind.startswith("response."):
            _take_event(reading.choices[0], kind, payload)
        elif payload.get("object") == "response":
            _take_output(reading.choices[0], payload)
        if response.get("object") == "response" and response.get("status") != "in_progress":
            _take_status(reading.choices[0], response)
            reading.note_flaw(
                "the response has no list of output", not isinstance(response.get("output"), list)
            )
    return reading


def _take_event(choice: ChoiceReading, kind: str, event: Json) -> None:
    _note_extras(choice, as_map(event.get("item")))
    if kind == "response.output_text.delta":
        choice.take_text(event.get("delta"))
    elif kind == "response.refusal.delta":
        choice.refusal += as_text(event.get("delta"))
    elif kind.startswith("response.reasoning") and kind.endswith(".delta"):
        choice.take_reasoning(event.get("delta"))
    elif kind == "response.function_call_arguments.delta":
        choice.take_arguments(event.get("delta"), event.get("output_index"))
    elif (item := as_map(event.get("item"))).get("type") == "function_call":
        if kind.endswith(".added") or not choice.calls:
            choice.take_call(item.get("name"), item.get("call_id"))
            choice.call_indexes.append(event.get("output_index", len(choice.calls)))
        if kind.endswith(".done") and not (call := choice.call_at(event.get("output_index")))[1]:
            call[1] = as_text(item.get("arguments"))


def _take_output(choice: ChoiceReading, response: Json) -> None:
    for item in as_maps(response.get("output")):
        _note_extras(choice, item)
        parts = as_maps(item.get("content") or item.get("summary"))
        text = "".join([as_text(part.get("text")) for part in parts])
        if item.get("type") == "function_call":
            choice.take_call(item.get("name"), item.get("call_id"), as_text(item.get("arguments")))
        elif item.get("type") == "reasoning":
            choice.take_reasoning(text)
        elif item.get("type") in ("message", None):
            choice.take_text(text)
            choice.refusal += "".join([as_text(part.get("refusal")) for part in parts])


def _note_extras(choice: ChoiceReading, item: Json) -> None:
    choice.note_other_type(item, "message", "reasoning", "function_call")
    for part in as_maps(item.get("content")):
        choice.note_keys(part, "annotations", "logprobs")


def _take_status(choice: ChoiceReading, response: Json) -> None:
    choice.take_reason(response.get("status"), _MEANINGS)
    choice.take_reason(as_map(response.get("incomplete_details")).get("reason"), _MEANINGS)
    choice.cover_calls_with("completed")
