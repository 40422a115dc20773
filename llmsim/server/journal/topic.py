"""What a request is about, in a line: its model, and the start of its prompt."""

from contextlib import suppress
from typing import Any, NamedTuple

from llmsim import jsonio
from llmsim.journal import Headers
from llmsim.protocols.parsing import model_and_stream
from llmsim.protocols.registry import PROTOCOLS
from llmsim.server.journal.masked import MaskedRequest
from llmsim.server.journal.record import Record
from llmsim.server.journal.request import headers_of
from llmsim.wire.http import HttpRequest
from llmsim.wire.routes import find_route

_SHOWN = 200  # Characters.
_SEARCHED = 2000  # For credentials, so that none is cut in two first.


class Topic(NamedTuple):
    model: str | None
    prompt: str | None


def topic_of(record: Record) -> Topic:
    """The body is parsed again, so keep the result."""
    model: Any = None
    prompt = None
    if record.parsed and (route := find_route(record.path, record.raw_path)) is not None:
        headers = Headers(dict(headers_of(record)))
        http = HttpRequest(record.method, record.path, query=record.query, headers=headers, body=record.body)
        request = PROTOCOLS[route.protocol].parse(http, route.parameters)
        model, start = request.model, (record.prompt or request.asked).lstrip()[:_SEARCHED]
        masked = MaskedRequest(record, jsonio.dumps(start))
        prompt = " ".join(jsonio.loads(masked.body).split())[:_SHOWN]
    else:
        with suppress(ValueError):
            model, _ = model_and_stream(jsonio.loads(record.body))
    return Topic(model[:_SHOWN] if isinstance(model, str) else None, prompt)
