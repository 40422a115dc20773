"""Read a completions reply."""

from collections.abc import Iterable

from llmsim.jsonio import Json
from llmsim.protocols.choices import read_choices
from llmsim.protocols.reading import ChoiceReading, Reading, as_text
from llmsim.wire.framing import Event


def read(events: Iterable[Event]) -> Reading:
    return read_choices(events, _take_entry)


def _take_entry(choice: ChoiceReading, entry: Json) -> None:
    choice.text += as_text(entry.get("text"))
