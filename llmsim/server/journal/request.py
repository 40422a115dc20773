"""A record's request as the journal's JSON, with what it asks in the same form for every protocol."""

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.journal import Headers
from llmsim.jsonio import Json
from llmsim.protocols.parsing import with_earlier_turns
from llmsim.protocols.registry import PROTOCOLS
from llmsim.server.journal.record import Record
from llmsim.wire.http import HeaderList, HttpRequest
from llmsim.wire.routes import find_route


def headers_of(record: Record) -> HeaderList:
    return [(name.decode("latin-1"), value.decode("utf-8", "replace")) for name, value in record.headers]


def request_of(record: Record) -> Json:
    headers: dict[str, str] = {}
    for name, value in headers_of(record):
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    try:
        body = jsonio.loads(record.body)
    except ValueError:
        body = record.body.decode("utf-8", "replace")
    sent = {"method": record.method, "path": record.path, "headers": headers, "body": body}
    return sent | _asked(record, Headers(headers)) if record.parsed else sent


def _asked(record: Record, headers: Headers) -> Json:
    """The body is parsed again, since a parsed request takes several times the memory."""
    route = find_route(record.path, record.raw_path)
    assert route is not None
    protocol = PROTOCOLS[route.protocol]
    http = HttpRequest(
        method=record.method, path=record.path, query=record.query, headers=headers, body=record.body
    )
    request = protocol.parse(http, route.parameters)
    if record.earlier_turns:
        with_earlier_turns(request, record.earlier_turns)
    return {
        "prompt": request.asked if record.prompt is None else record.prompt,
        "system": request.system,
        "messages": _messages(request),
        "tools": [tool._asdict() for tool in protocol.tools(request.body)],
        "max_tokens": record.asked.max_tokens,
    }


def _messages(request: ParsedRequest) -> list[Json]:
    """Some protocols have an item for each call. These join the assistant's message that they follow."""
    messages: list[Json] = []
    for turn in request.turns:
        if turn.role in ("system", "") or (turn.role == "aside" and not turn.text):
            continue
        calls, last = [call._asdict() for call in turn.calls], messages[-1] if messages else {}
        if turn.role == last.get("role") == "assistant" and not (turn.text and last["text"]):
            last["text"] += turn.text
            last["tool_calls"] += calls
        else:
            messages.append(
                {
                    "role": "user" if turn.role == "aside" else turn.role,
                    "text": turn.text,
                    "tool_calls": calls,
                    "tool_call_id": turn.call_id if turn.role == "tool" else None,
                    "tool_name": turn.tool if turn.role == "tool" else None,
                }
            )
    return messages
