"""An exchange with a real server, and the rule that plays it again."""

from base64 import b64encode
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, get_args
from urllib.parse import unquote

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.pipeline.credentials import of_request
from llmsim.scenario.schema import Method
from llmsim.wire.http import HEADER_NAME, NOT_IN_A_HEADER, HeaderList

# llmsim sends these unless a rule removes them.
_OWN_HEADERS = ("date", "server", "content-type")
# They describe one connection.
HOP_HEADERS = frozenset(
    ["connection", "keep-alive", "transfer-encoding", "content-length", "te", "trailer", "upgrade"]
)
_LEAST_STALL = 0.001


@dataclass
class Asked:
    method: str
    target: str  # The path and its query.
    headers: HeaderList = field(default_factory=list)
    body: bytes = b""

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0]).partition("?")[0]

    def credentials(self) -> list[str]:
        return of_request(self.target, self.headers, self.body)


@dataclass
class Capture:
    asked: Asked | None  # None if only the response was saved.
    received: Received
    # How much of `asked` its rule requires. Credentials are learned from all of it.
    match: Literal["all", "route", "nothing"] = "all"


def reply_keys(received: Received, timed: bool, bodiless: bool = False) -> dict[str, Any]:
    """The keys of a rule that sends the same status, headers, body and ending."""
    keys: dict[str, Any] = {"http": _http(received, bodiless)}
    faults: list[dict[str, Any]] = []
    if timed and received.head_time >= _LEAST_STALL:
        faults.append({"stall": round(received.head_time, 4), "before": "headers"})
    if timed and received.times:
        gaps = [round(b - a, 4) for a, b in pairwise([received.head_time, *received.times])]
        keys["timing"] = {"gaps": gaps}
    if received.ended != "clean":
        place = {"after": "frame -1" if received.chunks else "headers"}
        # If the client left first, all that is known is that the server had not finished.
        verb = {"stall": "forever"} if received.ended == "open" else {"cut": received.ended}
        faults.append(verb | ({"before": "headers"} if received.status is None else place))
    return keys | ({"faults": faults} if faults else {})


def _http(received: Received, bodiless: bool) -> dict[str, Any]:
    headers: dict[str, str | None] = {}
    for name, value in received.headers:
        name, value = name.lower(), NOT_IN_A_HEADER.sub(" ", value)
        if name not in HOP_HEADERS and HEADER_NAME.fullmatch(name):
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    headers |= {name: None for name in _OWN_HEADERS if name not in headers}
    chunks = [*map(_chunk, received.chunks)]
    body: str | list[Any] = chunks
    if not received.chunked:
        length = received.header("content-length")
        if length is None:
            headers |= {"content-length": None, "transfer-encoding": None}
        elif received.ended == "clean" and not bodiless and all(isinstance(one, str) for one in chunks):
            body = received.body.decode()  # Its length follows an edit.
        else:
            headers["content-length"] = length
    return {"status": received.status or 200, "headers": headers, "body": body}


def _chunk(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": b64encode(data).decode()}


def when_keys(path: str, method: str, body: Any, whole: bool) -> dict[str, Any]:
    """The `when` that this request matches. With `whole`, no request that has more keys does."""
    when: dict[str, Any] = {"method": method} if method in get_args(Method) else {}
    when["path"] = path
    if isinstance(body, dict) and body:
        when["body"] = {jsonio.pointer_to(key): value for key, value in body.items()}
    return when | ({"exact": True} if whole and method not in ("GET", "HEAD") else {})
