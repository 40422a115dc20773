"""HTTP as plain data, so that the pure stages need no server."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from http import HTTPStatus
from typing import Any, Literal

from llmsim.wire.outage import Outage

HeaderList = list[tuple[str, str]]
RawHeaders = Sequence[tuple[bytes, bytes]]

JSON = "application/json"
EVENT_STREAM = "text/event-stream; charset=utf-8"

# Replies never read the clock.
CREATED = 1767225600
DATE = "Thu, 01 Jan 2026 00:00:00 GMT"

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
NOT_IN_A_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")
ENGINE_FAILURE = "The server had an error while processing your request."
_CREDENTIAL_WORDS = (
    "auth",
    "key",
    "token",
    "secret",
    "cookie",
    "password",
    "credential",
    "signature",
    "session",
)
_PHRASES = {status.value: status.phrase for status in HTTPStatus} | {
    # Python 3.13 renamed these, and a reply must not depend on the Python that serves it.
    413: "Request Entity Too Large",
    414: "Request-URI Too Long",
    416: "Requested Range Not Satisfiable",
    422: "Unprocessable Entity",
    529: "Overloaded",
}


def phrase(status: int) -> str:
    return _PHRASES.get(status, "Unknown")


def has_body(method: str, status: int) -> bool:
    """Whether HTTP lets a response have a body."""
    return method != "HEAD" and status not in (204, 304)


def is_retry(headers: Mapping[str, str]) -> bool:
    """OpenAI's and Anthropic's SDKs say so."""
    return headers.get("x-stainless-retry-count", "0") != "0"


def is_credential(header: str) -> bool:
    """Whether a header's value must stay out of logs and recordings."""
    name = header.lower()
    is_figure = "ratelimit" in name or name.endswith("-token-count")
    return any(word in name for word in _CREDENTIAL_WORDS) and not is_figure


@dataclass(slots=True)
class HttpRequest:
    method: str
    path: str  # Decoded.
    raw_path: str | None = None
    body: bytes = b""
    headers: Mapping[str, str] = field(default_factory=dict)  # Looked up by lower-case name.
    query: str = ""
    chunked_replies: bool = True  # False for HTTP/1.0.
    version: str = "1.1"  # Or 1.0, or 2.
    tls: bool = False
    connection: int = 0  # The number of the connection that it came on.
    reused: bool = False  # Another request came on that before it.


@dataclass(slots=True)
class Answer:
    """A whole response. A `body` of bytes goes out as it is, anything else as JSON."""

    body: Any = b""
    status: int = 200
    content_type: str | None = JSON
    headers: HeaderList = field(default_factory=list)
    chunked: bool = False  # Though its length is known.
    ready: Callable[[], bool] | None = None  # It is not sent until this is true of the engine.
    outcome: "Callable[[], Answer] | None" = None  # What is sent in its place then, if only that can tell.


RefusalCause = Literal[
    "api_key",
    "callback",
    "context",
    "engine",
    "invalid",
    "json",
    "limit",
    "method",
    "model",
    "overloaded",
    "path",
    "paused",
    "schema",
    "scripted",
    "unmatched",
]


@dataclass(eq=False)
class Refusal(Exception):
    """An error in no dialect's words. The dialect turns it into a body or an in-stream frame."""

    status: int
    message: str
    cause: RefusalCause = "invalid"
    param: str | None = None
    _: KW_ONLY
    type: str | None = None  # Overrides the dialect's name for this kind of error.
    code: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    in_stream: bool = False  # A streamed request gets a 200 and this error as a frame.
    fatal: bool = False  # The engine died, and stays dead until a reset or the end of its outage.
    outage: Outage | None = None  # What the server then goes into.
    silent: bool = False  # The server died too, so the connection closes and no error is sent.

    @property
    def fails_schema(self) -> bool:
        """Whether a web framework's own validation refuses it, before the engine's code sees the request."""
        return self.cause == "json" or "kind" in self.details
