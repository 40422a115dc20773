"""What llmsim must be told of a protocol. Its routes are in wire/routes.py."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from llmsim.generation.request import ParsedRequest
from llmsim.journal import Tool
from llmsim.jsonio import Json
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.encoding.encoder import Encoder
from llmsim.protocols.errors import vllm_error
from llmsim.protocols.fields import RequestField
from llmsim.protocols.options import Option
from llmsim.protocols.reading import Reading
from llmsim.protocols.tools import no_tools
from llmsim.scenario.delivery import Wire
from llmsim.wire.framing import LINE_ENDS, Event, Framing, Sse, guess_framing
from llmsim.wire.http import HeaderList, HttpRequest, Refusal


def server_sent_events(wire: Wire) -> Framing:
    return _sse(wire.eol, wire.data_space, wire.event, bool(wire.ascii))


@cache
def _sse(eol: str, data_space: bool, event_lines: bool, ascii: bool) -> Sse:
    return Sse(eol=LINE_ENDS[eol], data_space=data_space, event_lines=event_lines, ascii=ascii)


def _bearer(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def _no_headers(refusal: Refusal) -> HeaderList:
    return []


def _no_variables(url: str, key: str) -> Mapping[str, str | None]:
    return {}


@dataclass(frozen=True, kw_only=True, eq=False)
class Protocol:
    name: str
    edition: int = 1  # The first in which the audit drives it. A new protocol names the next one.

    # Requests that arrive. `parse` takes the route's parameters, and raises a Refusal.
    parse: Callable[[HttpRequest, Mapping[str, str]], ParsedRequest]
    # The fields that only some servers honour, by their dotted paths. Of two that clash, the later wins.
    options: Mapping[str, Option] = field(default_factory=dict)
    tools: Callable[[Json], list[Tool]] = no_tools  # Those that a body offers.

    # Requests that llmsim sends itself: for `show`, sweeps and the audit.
    build: Callable[[], ExampleRequest]  # The least request.
    amend: Callable[[ExampleRequest, Changes], ExampleRequest]
    recognises: Callable[[Json], bool]  # Whether a body that came with no path is one of its own.
    headers: Callable[[str | None], Mapping[str, str]] = _bearer  # From an API key, if there is one.
    defines_ignore_eos: bool = False  # Otherwise only some engines take it, and a gateway may refuse it.
    fields: Sequence[RequestField] = ()  # Those that change the answer, which a gateway must pass on.

    # Replies.
    framing: Callable[[Wire], Framing] = server_sent_events  # Of a stream.
    # In its place, if the request chooses among several.
    asked_framing: Callable[[HttpRequest, Wire], Framing] | None = None
    framing_parameters: tuple[str, ...] = ()  # Those of the query by which it chooses.
    # Tells the framing of bytes that llmsim did not encode, if a first `{` or `[` does not mean one body.
    tells_framing: Callable[[bytes], Framing] | None = None
    encoder: type[Encoder]
    error_body: Callable[[Refusal], Any] = vllm_error
    error_headers: Callable[[Refusal], HeaderList] = _no_headers
    read: Callable[[Iterable[Event]], Reading]
    usage_is_optional: bool = False  # A stream has it only if the request asks.

    # The variables that point its clients at a URL, with a key. Those that are None must be unset.
    client_env: Callable[[str, str], Mapping[str, str | None]] = _no_variables

    def stream_framing(self, http: HttpRequest, wire: Wire) -> Framing:
        return self.framing(wire) if self.asked_framing is None else self.asked_framing(http, wire)

    def guess_framing(self, body: bytes) -> Framing:
        if self.tells_framing is not None:
            return self.tells_framing(body)
        return guess_framing(body, self.framing(Wire.model_construct()))

    def owes_usage(self, *, stream: bool, asked: bool) -> bool:
        return asked or not (stream and self.usage_is_optional)

    @property
    def has_word_for_abort(self) -> bool:
        return self.encoder.profile.reasons.get("abort", "abort") is not None
