"""Read a reply of Ollama's /api/chat. /api/generate ends in the same way."""

from collections.abc import Callable, Iterable

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.reading import ChoiceReading, Reading, as_map, as_maps
from llmsim.wire.framing import Event


def read(events: Iterable[Event]) -> Reading:
    return read_native(events, _take_message, "message", dict)


def read_native(
    events: Iterable[Event], take: Callable[[ChoiceReading, Json], None], key: str, kind: type
) -> Reading:
    """Each frame has what the model wrote under `key`, as a value of that `kind`."""
    reading = Reading()
    for payload in reading.payloads(events):
        if "error" in payload:
            continue
        has_content = isinstance(payload.get(key), kind) and "type" not in payload  # Other protocols' do.
        reading.note_flaw(f"a frame has no {key}", not has_content)
        if not (has_content or (reading.choices and "done" in payload)):
            continue
        choice = reading.choices[0]
        take(choice, payload)
        choice.note_keys(payload, "logprobs", "image")
        reading.note_flaw("a frame follows the last", reading.terminated)
        reading.note_flaw(
            "a frame does not say whether it is the last", type(payload.get("done")) is not bool
        )
        if payload.get("done") is True:
            _take_ending(reading, choice, payload)
    return reading


def _take_ending(reading: Reading, choice: ChoiceReading, payload: Json) -> None:
    reading.terminated = True
    choice.take_reason(payload.get("done_reason"), {})
    choice.cover_calls_with("stop")
    zero_is_left_out = "total_duration" in payload and "eval_duration" not in payload
    count = payload.get("eval_count", 0 if zero_is_left_out else None)
    reading.take_usage(payload.get("prompt_eval_count"), count)


def _take_message(choice: ChoiceReading, payload: Json) -> None:
    message = as_map(payload.get("message"))
    choice.note_keys(message, "images")
    choice.take_reasoning(message.get("thinking"))
    choice.take_text(message.get("content"))
    for call in as_maps(message.get("tool_calls")):
        function = as_map(call.get("function"))
        given = function.get("arguments") or {}
        text = given if isinstance(given, str) else jsonio.dumps(given).decode()
        choice.take_call(function.get("name"), call.get("id"), text)
        if "id" not in call:  # It is optional, as results need none.
            choice.call_ids.pop()
