"""The protocols by name, each from the folder of that name, and what is asked of them all together."""

from itertools import chain

from llmsim.jsonio import Json
from llmsim.lazy import LazyTable, imported
from llmsim.protocols.protocol import Protocol
from llmsim.protocols.reading import Reading
from llmsim.wire.framing import Framing, JsonBody
from llmsim.wire.http import JSON
from llmsim.wire.routes import DEFAULT_PROTOCOL, ROUTES

PROTOCOLS: LazyTable[str, Protocol] = LazyTable(
    {name: imported(f"protocols.{name}", name.upper()) for name in ROUTES}
)
# Their clients' variables are in dialects/clients.py, so that the fixture need not load them.
_POINTED_ON_REQUEST = ("gemini", "converse", "invoke", "ollama", "ollama_generate")


def recognise(body: Json) -> Protocol:
    """The protocol of a request body that came with no path."""
    newest_first = sorted(
        PROTOCOLS.values(), key=lambda one: -one.edition
    )  # Their signs are more particular.
    return next((one for one in newest_first if one.recognises(body)), PROTOCOLS[DEFAULT_PROTOCOL])


def client_headers(key: str | None, only: str | None = None) -> dict[str, str]:
    """Headers with which a request passes in any dialect: on any protocol, or `only` on that one."""
    headers = {"content-type": JSON}
    for name in PROTOCOLS if only is None else (DEFAULT_PROTOCOL, only):
        headers.update(PROTOCOLS[name].headers(key))
    return headers


def client_env(url: str, key: str) -> dict[str, str | None]:
    """The variables that point clients at a URL in every test. Those that are None must be unset."""
    protocols = [PROTOCOLS[name] for name in PROTOCOLS if name not in _POINTED_ON_REQUEST]
    return {name: value for one in protocols for name, value in one.client_env(url, key).items()}


def read_reply(body: bytes, protocol: Protocol | None, framing: Framing | None) -> Reading:
    """Read a body in the framing that llmsim encoded it in.

    Without one, the bytes are someone else's: a raw body, or a gateway's output. They are probably of the
    route's protocol, but may be of any. This is the one place that guesses.
    """
    if protocol is not None and framing is not None:
        return _read(body, protocol, framing)
    readings = []
    others = (one for one in PROTOCOLS.values() if one is not protocol)  # Each is imported if it is reached.
    for candidate in others if protocol is None else chain([protocol], others if body else ()):
        guessed = framing or candidate.guess_framing(body)
        readings.append(_read(body, candidate, guessed))
        if readings[-1].choices:
            return readings[-1]
    return next((reading for reading in readings if reading.completion_tokens is not None), readings[0])


def _read(body: bytes, protocol: Protocol, framing: Framing) -> Reading:
    reading = protocol.read(framing.split(body))
    reading.terminated |= isinstance(framing, JsonBody) and bool(body.strip())
    for choice in reading.choices.values():
        ids, indexes = choice.call_ids, choice.call_indexes
        reading.note_flaw("a tool call has no id", "" in ids)
        reading.note_flaw("tool calls share an id", len({*ids} - {""}) < len(ids) - ids.count(""))
        reading.note_flaw("tool calls share an index", len({*map(repr, indexes)}) < len(indexes))
    return reading
