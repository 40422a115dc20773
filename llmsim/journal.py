"""An exchange of the journal, as a test reads it."""

from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

Reason = Literal["stop", "length", "tool_calls", "pause_turn", "abort"]
Ended = Literal["clean", "close", "reset", "client_left", "open"]
ProblemKind = Literal[
    "unmatched",
    "error_status",
    "failed",
    "aborted",
    "cut",
    "never_ends",
    "client_left",
    "prompt_truncated",
    "budget_spent",
    "stopped_short",
    "no_answer",
    "refusal",
    "paused_turn",
    "altered_answer",
    "reasoning_in_text",
    "false_reason",
    "missing_reason",
    "false_usage",
    "missing_usage",
    "malformed_frame",
    "missing_frame",
]


class Headers(Mapping[str, str]):
    """Headers as they were spelled, found by a name in any case."""

    def __init__(self, headers: Mapping[str, str]) -> None:
        self._spelled = dict(headers)
        self._lowered = {name.lower(): value for name, value in headers.items()}

    def __getitem__(self, name: str) -> str:
        return self._lowered[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spelled)

    def __len__(self) -> int:
        return len(self._spelled)

    def __repr__(self) -> str:
        return repr(self._spelled)


class Tool(NamedTuple):
    """One that a request offers."""

    name: str
    description: str
    schema: dict[str, Any] | None  # Of its arguments. None for the API's own tools, such as web search.


class EchoedCall(NamedTuple):
    """A call of the model's, as the client sends it back."""

    id: str
    name: str
    arguments: Any  # Parsed, or as text if they are not JSON.


@dataclass(frozen=True)
class Message:
    role: str  # user, assistant, or tool for a tool's result.
    text: str
    tool_calls: list[EchoedCall] = field(default_factory=list)
    # Of a result: the call that it answers.
    tool_call_id: str | None = None
    tool_name: str | None = None


@dataclass(frozen=True)
class Request:
    """The fields behind `body` are the same on every protocol. They are empty if the body did not parse."""

    method: str
    path: str  # Within its space.
    headers: Headers
    body: Any  # Parsed if it is JSON, else text.
    prompt: str = field(default="", compare=False)  # What `when.contains` sees.
    system: str = field(default="", compare=False)
    messages: list[Message] = field(default_factory=list, compare=False)  # Without the system's.
    tools: list[Tool] = field(default_factory=list, compare=False)
    max_tokens: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class GeneratedCall:
    name: str
    arguments: str


class WeightSpan(NamedTuple):
    """One version of the weights generated a choice's `tokens[start:end]`."""

    version: str
    start: int
    end: int


@dataclass(frozen=True)
class Truth:
    """What the engine generated, whatever was reported or arrived.

    With several choices, the counts are their sums, the text is the first one's, and the reason is the worst.
    """

    reason: Reason | None  # None if nothing was generated: an error status, or an `http.body`.
    tokens: int
    reasoning_tokens: int
    max_tokens: int | None  # As the request gave it.
    text: str
    reasoning: str
    tool_calls: list[GeneratedCall]
    complete: bool  # It ended naturally, and all of it was sent.
    choices: list["Truth"]
    tokens_reached: int = 0  # How far generation got: less than `tokens` if the client left first.
    refusal: str = ""
    # Of the first choice, as the text is.
    cached_tokens: int = 0  # Its prompt's tokens that were in the prefix cache.
    weight_versions: list[WeightSpan] = field(default_factory=list)
    shortened: bool = False  # It is too long for the journal, so some text has only its start.


@dataclass(frozen=True)
class Problem:
    """A way in which a reply was not whole, or not honest."""

    kind: ProblemKind
    message: str
    choice: int | None = None  # None if it is the whole reply's.

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


@dataclass(frozen=True)
class Reported:
    """What went out, in the protocol's words, after lies and faults."""

    finish_reason: str | None
    completion_tokens: int | None


class Frame(NamedTuple):
    kinds: list[str]
    time: float  # The server's `time.monotonic()` at the write.
    size: int  # In bytes, before gzip.
    event: str | None = None


class Mark(NamedTuple):
    """A fault that fired, or something that the test did to the request."""

    what: str
    time: float
    frames: int  # How many frames had been sent.


class Exchange:
    """A request and its reply. Fields are worked out when first read, so a long journal costs nothing."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = fields
        self.ordinal: int = fields["ordinal"]
        self.protocol: str | None = fields.get("protocol")  # None on a route that generates nothing.
        self.replica: str | None = fields.get("replica")
        self.http_version: str = fields.get("http_version", "1.1")  # Or "1.0", or "2".
        self.tls: bool = fields.get("tls", False)
        self.connection: int = fields.get("connection", 0)  # Equal for requests that shared one.
        self.reused: bool = fields.get("reused", False)  # Another request had come on that connection.
        self.rule: str | None = fields["rule"]
        self.status: int | None = fields["status"]  # None until the headers are sent.
        self.unfired: list[str] = fields["unfired"]
        self.ended: Ended = fields["ended"]
        self.truncated: bool = fields["truncated"]
        self.unmatched: bool = fields["unmatched"]
        self.started: float = fields["started"]
        self.duration: float | None = fields["duration"]

    @cached_property
    def request(self) -> Request:
        given = self._fields["request"]
        return Request(
            given["method"],
            given["path"],
            Headers(given["headers"]),
            given["body"],
            prompt=given.get("prompt", ""),
            system=given.get("system", ""),
            messages=[*map(_message, given.get("messages", ()))],
            tools=[Tool(one["name"], one["description"], one["schema"]) for one in given.get("tools", ())],
            max_tokens=given.get("max_tokens"),
        )

    @cached_property
    def sent(self) -> str:
        """The body as text, before any gzip. Binary frames are decoded, to a line each."""
        return str(self._fields["sent"])

    @property
    def decoded(self) -> bool:
        """Whether the body has binary frames, which only `sent_bytes` gives as they were."""
        return bool(self._fields.get("decoded"))

    @cached_property
    def sent_bytes(self) -> bytes:
        """The body as it was on the wire, without chunk framing."""
        exact = self._fields.get("sent_bytes")
        return self.sent.encode() if exact is None else b64decode(exact)

    @cached_property
    def frames(self) -> list[Frame]:
        return [Frame(f["kinds"], f["time"], f["size"], f["event"]) for f in self._fields["frames"]]

    @cached_property
    def marks(self) -> list[Mark]:
        return [Mark(mark["what"], mark["time"], mark["frames"]) for mark in self._fields["marks"]]

    @cached_property
    def truth(self) -> Truth:
        return _truth(self._fields["truth"])

    @cached_property
    def reported(self) -> Reported:
        given = self._fields["reported"]
        return Reported(given["finish_reason"], given["completion_tokens"])

    @cached_property
    def problems(self) -> list[Problem]:
        """Empty for a whole and honest reply."""
        return [
            Problem(one["kind"], one["message"], one["choice"]) for one in self._fields.get("problems", ())
        ]

    def as_json(self) -> dict[str, Any]:
        """The exchange as `GET /_llmsim/journal` gives it."""
        return dict(self._fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Exchange) and self.as_json() == other.as_json()

    def __repr__(self) -> str:
        route = f"{self.request.method} {self.request.path}"
        return f"<Exchange {self.ordinal}: {route!r}, status {self.status}, ended {self.ended}>"


def _message(given: Mapping[str, Any]) -> Message:
    calls = [EchoedCall(call["id"], call["name"], call["arguments"]) for call in given["tool_calls"]]
    return Message(given["role"], given["text"], calls, given["tool_call_id"], given["tool_name"])


def _truth(given: Mapping[str, Any]) -> Truth:
    return Truth(
        given["reason"],
        given["tokens"],
        given["reasoning_tokens"],
        given["max_tokens"],
        given["text"],
        given["reasoning"],
        [GeneratedCall(call["name"], call["arguments"]) for call in given["tool_calls"]],
        given["complete"],
        [_truth(choice) for choice in given.get("choices", ())],
        given.get("tokens_reached", given["tokens"]),
        given.get("refusal", ""),
        given.get("cached_tokens", 0),
        [WeightSpan(one["version"], one["start"], one["end"]) for one in given.get("weight_versions", ())],
        given.get("shortened", False),
    )
