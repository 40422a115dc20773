"""A record as the journal's JSON, one field at a time."""

import zlib
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from llmsim import jsonio, limits
from llmsim.generation.outcome import Outcome
from llmsim.jsonio import Json
from llmsim.protocols.reading import ChoiceReading, Reading
from llmsim.protocols.registry import PROTOCOLS, read_reply
from llmsim.server.journal.record import Record

_PLAIN = (
    "ordinal",
    "protocol",
    "rule",
    "unmatched",
    "status",
    "ended",
    "started",
    "duration",
    "unfired",
    "truncated",
)
_WORKED_OUT = ("request", "truth", "reported", "marks", "frames", "sent", "sent_bytes")
_WORST_FIRST = ("abort", "length")


class Fields(Mapping[str, Any]):
    def __init__(self, record: Record) -> None:
        self.record = record.snapshot()

    def __getitem__(self, name: str) -> Any:
        if name in _PLAIN:
            return getattr(self.record, name)
        if name not in _WORKED_OUT or (value := getattr(self, name)) is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name in _PLAIN + _WORKED_OUT if name != "sent_bytes" or self.sent_bytes is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def request(self) -> Json:
        record = self.record
        headers: dict[str, str] = {}
        for raw_name, raw_value in record.headers:
            name, value = raw_name.decode("latin-1"), raw_value.decode("utf-8", "replace")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        try:
            body = jsonio.loads(record.body)
        except ValueError:
            body = record.body.decode("utf-8", "replace")
        return {"method": record.method, "path": record.path, "headers": headers, "body": body}

    @property
    def truth(self) -> Json:
        choices = [self._truth([choice]) for choice in self.record.choices]
        whole = choices[0] if len(choices) == 1 else self._truth(self.record.choices)
        return whole | {"choices": choices}

    def _truth(self, choices: Sequence[Outcome]) -> Json:
        reason = worst_reason(choices)
        calls = [part for choice in choices[:1] for part in choice.parts]
        return {
            "reason": reason,
            "tokens": sum(choice.tokens for choice in choices),
            "reasoning_tokens": sum(choice.reasoning_tokens for choice in choices),
            "max_tokens": self.record.max_tokens,
            "text": choices[0].text() if choices else "",
            "reasoning": choices[0].text("reasoning") if choices else "",
            "tool_calls": [{"name": p.call.name, "arguments": str(p.pieces.text())} for p in calls if p.call],
            "complete": self.record.sent_all and reason in ("stop", "tool_calls"),
        }

    @cached_property
    def reading(self) -> Reading:
        """What a careful client makes of the reply. Of one that is too long to keep, only the ending."""
        record = self.record
        body = b"".join(record.sent.ending_frames) if record.truncated else self._plain
        return read_reply(body, PROTOCOLS.get(record.protocol or ""), record.framing)

    @property
    def reported_choice(self) -> ChoiceReading:
        """Of several choices, the one whose reason the truth gives."""
        worst = worst_reason(self.record.choices)
        index = next((choice.index for choice in self.record.choices if choice.reason == worst), 0)
        return self.reading.choices.get(index, ChoiceReading())

    @property
    def reported(self) -> Json:
        return {
            "finish_reason": self.reported_choice.word,
            "completion_tokens": self.reading.completion_tokens,
        }

    @property
    def marks(self) -> list[Json]:
        return [{"what": what, "time": time, "frames": frames} for what, time, frames in self.record.marks]

    @property
    def frames(self) -> list[Json]:
        return [
            {"kinds": [*kinds], "time": time, "size": size, "event": event}
            for time, kinds, event, size in self.record.sent.labelled()
        ]

    @cached_property
    def sent(self) -> str:
        return self._plain.decode("utf-8", "replace")

    @cached_property
    def sent_bytes(self) -> str | None:
        return None if self.sent.encode() == self._wire else b64encode(self._wire).decode()

    @cached_property
    def _wire(self) -> bytes:
        return self.record.sent.data()

    @cached_property
    def _plain(self) -> bytes:
        if not self.record.gzip:
            return self._wire
        try:
            return zlib.decompressobj(31).decompress(self._wire, limits.SENT_BYTES)
        except zlib.error:  # A fault put raw bytes into the gzip stream.
            return b""


def worst_reason(choices: Sequence[Outcome]) -> str | None:
    reasons = [choice.reason for choice in choices]
    return next((reason for reason in (*_WORST_FIRST, *reasons[:1]) if reason in reasons), None)
