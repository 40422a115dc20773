"""Read a chat reply."""

from collections.abc import Iterable

from llmsim.jsonio import Json
from llmsim.protocols.choices import read_choices
from llmsim.protocols.reading import ChoiceReading, Reading, as_map, as_maps, as_text
from llmsim.wire.framing import Event


def read(events: Iterable[Event]) -> Reading:
    return read_choices(events, _take_entry)


def _take_entry(choice: ChoiceReading, entry: Json) -> None:
    message = as_map(entry.get("delta") or entry.get("message"))
    choice.text += as_text(message.get("content"))
    for chunk in as_maps(message.get("content")):
        choice.text += as_text(chunk.get("text"))
        choice.reasoning += "".join([as_text(piece.get("text")) for piece in as_maps(chunk.get("thinking"))])
    choice.refusal += as_text(message.get("refusal"))
    choice.reasoning += as_text(message.get("reasoning_content") or message.get("reasoning"))
    for call in as_maps(message.get("tool_calls")):
        function = as_map(call.get("function"))
        if function.get("name"):
            choice.take_call(function["name"], call.get("id"))
            if "delta" in entry:
                choice.call_indexes.append(call.get("index"))
        choice.take_arguments(function.get("arguments"))
