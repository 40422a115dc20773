"""The keys that say how a reply is reported, framed, timed and put on the wire."""

import re
from base64 import b64decode
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from llmsim import jsonio
from llmsim.scenario.output import Range
from llmsim.values import Count, Duration, Fraction, Many, Model, Positive, Status, Text, by_shape, tagged
from llmsim.wire.http import HEADER_NAME, NOT_IN_A_HEADER

_CHUNK = r"^(line|all|([1-9][0-9]{0,8}) ?(byte|frame)s?)$"


def parse_chunk(text: Any) -> tuple[str, int]:
    """`16 bytes` as ("byte", 16), `line` as ("line", 1)."""
    match = re.fullmatch(_CHUNK, text) if isinstance(text, str) else None
    if match is None:
        raise ValueError(f"{text!r:.60} is no way to chunk: write `16 bytes`, `4 frames`, `line` or `all`")
    return (match[3], int(match[2])) if match[2] else (text, 1)


def _chunk(text: Any) -> Any:
    parse_chunk(text)
    return text


def _header_name(name: str) -> str:
    if not HEADER_NAME.fullmatch(name):
        raise ValueError(f"{name!r:.60} is not a header name: use letters, digits and dashes")
    return name


def _header_value(value: str) -> str:
    if NOT_IN_A_HEADER.search(value):
        raise ValueError("a header's value is one line of text: remove the line break or control character")
    return value


def _base64(text: str) -> str:
    try:
        b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError("this is not base64: check its padding, or write the chunk as a string") from None
    return text


def _not_empty(size: Range) -> Range:
    if size.min < 1:
        raise ValueError("a frame holds at least one token: raise min to 1")
    return size


def _frame_size_shape(value: Any) -> str:
    if isinstance(value, dict | Range):
        return "<map>"
    return "<word>" if isinstance(value, str) and not value.isdigit() else "<number>"


class Binary(Model):
    base64: Annotated[Text, AfterValidator(_base64)]


def chunk_bytes(chunk: str | Binary) -> bytes:
    return chunk.encode("utf-8", "surrogatepass") if isinstance(chunk, str) else b64decode(chunk.base64)


if TYPE_CHECKING:
    FrameSize = int | Range | Literal["part"]
    ScriptedBody = str | dict[str, Any] | list[str | Binary]
else:
    FrameSize = tagged(
        {"number": Positive, "word": Literal["part"], "map": Annotated[Range, AfterValidator(_not_empty)]},
        _frame_size_shape,
    )
    ScriptedBody = by_shape(scalar=Text, map=dict[str, Any], list=list[by_shape(scalar=Text, map=Binary)])


ReasoningStyle = Literal[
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


class Usage(Model):
    """Figures to report instead of the true ones."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    total_tokens: Count | None = None


class FrameStyle(Model):
    """How tokens are laid into frames. What is unset comes from the dialect."""

    tokens_per_frame: FrameSize = 1
    finish: Literal["own", "last_token"] | None = Field(None, description="Which frame has the finish reason")
    usage: Literal["own", "finish", "every"] | None = Field(
        None, description="Which frames have usage, if asked"
    )
    reasoning: ReasoningStyle | None = None
    calls: Literal["pieces", "whole"] = Field("pieces", description="whole: a tool call comes in one frame")
    cumulative: bool | None = Field(None, description="Each frame repeats the text so far")
    filter: Literal["inline", "async"] = Field(
        "inline", description="async: a content filter's results follow the text, in frames of their own"
    )


class Timing(Model):
    ttft: Duration = Field(0, description="Time to the first token")
    itl: Duration = Field(0, description="Time per token after that")
    jitter: Fraction = Field(0, description="Each delay varies by up to this fraction, seeded")
    prefill: Duration = Field(0, description="Added to ttft for each prompt token")
    slowdown: float = Field(0, ge=0, le=1000, description="Fraction added for each other running request")
    gaps: Many[Duration] = Field(
        [], description="The delay before each token or body chunk, in place of the above"
    )
    catch_up: bool = Field(True, description="false: a late token puts off the rest, so no gap is short")


class Wire(Model):
    eol: Literal["lf", "crlf", "cr"] = "lf"
    data_space: bool = Field(True, description="false: `data:{...}`, with no space")
    event: bool = Field(True, description="false: no `event:` lines")
    chunk: Annotated[
        str | None, BeforeValidator(_chunk), WithJsonSchema({"type": "string", "pattern": _CHUNK})
    ] = Field(None, description="N bytes, N frames, line or all. Unset: one HTTP chunk per frame")
    gzip: bool | Literal["accepted"] = Field(False, description="accepted: if Accept-Encoding names gzip")
    ascii: bool | None = Field(None, description="true: escape what is not ASCII")
    late_headers: bool | None = Field(None, description="true: the headers wait for the body's first chunk")
    missing: Count = Field(0, description="Declare a Content-Length this much too large, then close")


class Http(Model):
    status: Status = 200
    headers: dict[
        Annotated[str, AfterValidator(_header_name)], Annotated[Text, AfterValidator(_header_value)] | None
    ] = Field({}, description="Added to the dialect's; null removes one")
    message: Text | None = Field(None, description="The message of the dialect's error object")
    body: ScriptedBody | None = Field(
        None, description="Replaces the generated body: a string, a map or a list of chunks"
    )

    def header(self, name: str) -> str | None:
        return next((value for key, value in self.headers.items() if key.lower() == name), None)

    @property
    def is_compressed(self) -> bool:
        """Whether its headers say that of the body."""
        return (self.header("content-encoding") or "identity").strip().lower() != "identity"

    def raw_body(self) -> bytes:
        if isinstance(self.body, dict):
            return jsonio.dumps(self.body)
        return b"".join(map(chunk_bytes, self.body if isinstance(self.body, list) else [self.body or ""]))
