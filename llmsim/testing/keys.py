"""The keys of `reply()`, spelled out so that an editor completes them. A test holds them to the schema."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from llmsim.wire.routes import ProtocolName

Duration = float | str
Words = str | Sequence[str]
Fault = Mapping[str, Any]
Ignorable = Literal[
    "ignore_eos",
    "max_tokens",
    "min_tokens",
    "stop",
    "stream",
    "n",
    "thinking",
    "response_format",
    "tool_choice",
    "parallel_tool_calls",
]


class Range(TypedDict):
    min: int
    max: int


class ToolCall(TypedDict, total=False):
    name: str
    arguments: Words | Mapping[str, Any]
    id: str


class ServerTool(TypedDict, total=False):
    name: str
    input: Mapping[str, Any]
    result: Any
    id: str


class Part(TypedDict, total=False):
    reasoning: Words
    reasoning_tokens: int | Range
    block: Mapping[str, Any]
    server_tools: ServerTool | Sequence[ServerTool]
    text: Words
    tokens: int | Range
    loop: bool
    json: Mapping[str, Any] | Sequence[Any]
    refusal: Words
    tool_calls: ToolCall | Sequence[ToolCall]


class TrueCounts(TypedDict, total=False):
    prompt_tokens: int
    completion_tokens: int
    reasoning_tokens: int
    unfinished: bool


class Choice(Part, total=False):
    counts: TrueCounts
    parts: Part | Sequence[Part]
    cap: int
    finish_reason: str
    faults: Fault | Sequence[Fault]


class Usage(TypedDict, total=False):
    prompt_tokens: int
    completion_tokens: int
    reasoning_tokens: int
    cached_tokens: int
    cache_write_tokens: int
    total_tokens: int


class FrameStyle(TypedDict, total=False):
    tokens_per_frame: int | Range | Literal["part"]
    finish: Literal["own", "last_token"]
    usage: Literal["own", "finish", "every"]
    reasoning: Literal[
        "reasoning",
        "reasoning_content",
        "both",
        "content_list",
        "tags",
        "closing_tag",
        "hidden",
        "signature",
        "redacted",
    ]
    calls: Literal["pieces", "whole"]
    cumulative: bool
    filter: Literal["inline", "async"]


class Timing(TypedDict, total=False):
    ttft: Duration
    itl: Duration
    jitter: float
    prefill: Duration
    slowdown: float
    gaps: Sequence[Duration]
    catch_up: bool


class Wire(TypedDict, total=False):
    eol: Literal["lf", "crlf", "cr"]
    data_space: bool
    event: bool
    chunk: str
    gzip: bool | Literal["accepted"]
    ascii: bool
    late_headers: bool
    missing: int


class Http(TypedDict, total=False):
    status: int
    headers: Mapping[str, str | int | None]
    message: str
    body: str | Mapping[str, Any] | Sequence[str | Mapping[str, str]]


class When(TypedDict, total=False):
    protocol: ProtocolName | Literal["embeddings"] | Sequence[ProtocolName | Literal["embeddings"]]
    path: str
    method: str
    model: str
    stream: bool
    reused: bool
    headers: Mapping[str, str]
    query: Mapping[str, str | None]
    asks: str | Sequence[str]
    contains: str
    regex: str
    system: str
    tool_result: bool | str
    tool_result_contains: str
    turn: int
    body: Mapping[str, Any]
    exact: bool
    masked: bool
    nth: int
    every: int
    chance: float


class Rule(Choice, total=False):
    choices: Choice | Sequence[Choice]
    ignore: Ignorable | Sequence[Ignorable]
    resume: bool
    count_special: bool
    usage: Usage | Literal["none"]
    frames: FrameStyle
    timing: Timing
    wire: Wire
    http: Http
    name: str
    when: When
    times: int
