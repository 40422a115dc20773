"""Read a reply of any protocol as a client would: what it says, and how it says it ended."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from llmsim import jsonio
from llmsim.wire.framing import Sse

# What each protocol's finish reasons mean, in the words of the journal's truth.
_MEANINGS = {
    "stop": ("stop", "end_turn", "stop_sequence", "completed"),
    "length": ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"),
    "tool_calls": ("tool_calls", "tool_use", "function_call"),
    "abort": ("abort", "cancelled", "failed"),
    "content_filter": ("content_filter", "refusal"),
}
MEANING = {word: meaning for meaning, words in _MEANINGS.items() for word in words}
# Most frames report nothing, and are not worth parsing.
_REPORTS = re.compile(rb'_reason"\s*:\s*["{]|_tokens"|"status"')


@dataclass(slots=True)
class Report:
    """What a reply reported. Later frames overrule earlier ones."""

    reasons: dict[int, str] = field(default_factory=dict)  # By choice.
    completion_tokens: int | None = None


def is_unary(body: bytes) -> bool:
    return body.lstrip()[:1] in (b"{", b"[")


def data_in(body: bytes) -> Iterable[bytes]:
    """A unary body, or the data of each of a stream's events."""
    return [body] if is_unary(body) else (event.data for event in Sse().split(body))


def payloads(body: bytes, wanted: re.Pattern[bytes] | None = None) -> Iterator[Any]:
    """The JSON values in a unary body or a stream. Whatever does not parse is passed over."""
    for data in data_in(body):
        if wanted is None or wanted.search(data):
            with suppress(ValueError):
                yield jsonio.loads(data)


def read_report(body: bytes) -> Report:
    report = Report()
    own_counts: dict[int, int] = {}
    for payload in payloads(body, _REPORTS):
        for position, item in enumerate(payload if isinstance(payload, list) else [payload]):
            for index, reason in _reasons(item, position):
                if isinstance(reason, str):
                    report.reasons[index] = reason
            for pointer in _COUNTS:
                if type(count := jsonio.find(item, pointer)) is int:
                    report.completion_tokens = count
            if type(count := jsonio.find(item, "/meta_info/completion_tokens")) is int:
                own_counts[_index(item, position)] = count
                report.completion_tokens = sum(own_counts.values())
    return report


_COUNTS = (
    "/message/usage/output_tokens",
    "/response/usage/output_tokens",
    "/usage/output_tokens",
    "/usage/completion_tokens",
)


def _index(item: Any, default: int) -> int:
    index = jsonio.find(item, "/index")
    return index if type(index) is int else default


def _reasons(item: Any, position: int) -> Iterator[tuple[int, Any]]:
    choices = jsonio.find(item, "/choices")
    for place, choice in enumerate(choices if isinstance(choices, list) else []):
        yield _index(choice, place), jsonio.find(choice, "/finish_reason")
    yield _index(item, position), jsonio.find(item, "/meta_info/finish_reason/type")
    yield 0, jsonio.find(item, "/stop_reason")
    yield 0, jsonio.find(item, "/delta/stop_reason")
    for response in (item, jsonio.find(item, "/response")):
        if jsonio.find(response, "/object") == "response" and response.get("status") != "in_progress":
            yield 0, response.get("status")
            yield 0, jsonio.find(response, "/incomplete_details/reason")
