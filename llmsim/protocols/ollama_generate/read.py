"""Read a reply of Ollama's /api/generate."""

from collections.abc import Iterable

from llmsim.jsonio import Json
from llmsim.protocols.ollama.read import read_native
from llmsim.protocols.reading import ChoiceReading, Reading
from llmsim.wire.framing import Event


def read(events: Iterable[Event]) -> Reading:
    return read_native(events, _take_response, "response", str)


def _take_response(choice: ChoiceReading, payload: Json) -> None:
    choice.take_reasoning(payload.get("thinking"))
    choice.take_text(payload.get("response"))
