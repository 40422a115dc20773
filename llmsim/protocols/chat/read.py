"""Read a chat reply."""

from collections.abc import Iterable

from llmsim.jsonio import Json
from llmsim.protocols.choices import read_choices
from llmsim.protocols.reading import ChoiceReading, Reading, as_map, as_maps, as_text
from llmsim.wire.framing import Event

_READ = frozenset(["role", "content", "refusal", "reasoning", "reasoning_content", "tool_calls"])


def read(events: Iterable[Event]) -> Reading:
    return read_choices(events, _take_entry)


def _take_entry(choice: ChoiceReading, entry: Json) -> None:
    message = as_map(entry.get("delta") or entry.get("message"))
    choice.note_other_keys(message, _READ)
    _take_reasoning(choice, message)
    choice.take_text(message.get("content"))
    for chunk in as_maps(message.get("content")):
        choice.note_other_type(chunk, "text", "thinking")
        choice.take_text(chunk.get("text"))
        for piece in as_maps(chunk.get("thinking")):
            choice.take_reasoning(piece.get("text"))
            choice.reasoning_as = "content_list"
    choice.refusal += as_text(message.get("refusal"))
    for call in as_maps(message.get("tool_calls")):
        choice.note_other_type(call, "function")
        choice.note_keys(call, "extra_content")
        function = as_map(call.get("function"))
        if function.get("name"):
            choice.take_call(function["name"], call.get("id"))
            if "delta" in entry:
                choice.call_indexes.append(call.get("index"))
        choice.take_arguments(function.get("arguments"), call.get("index"))


def _take_reasoning(choice: ChoiceReading, message: Json) -> None:
    if message.get("reasoning_content"):
        choice.reasoning_as = "both" if message.get("reasoning") else "reasoning_content"
    choice.take_reasoning(message.get("reasoning_content") or message.get("reasoning"))
