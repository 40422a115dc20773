"""A record as the journal's JSON, one field at a time."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from llmsim.jsonio import Json
from llmsim.judging.truth import ChoiceTruth, calls_in, text_in, worst_reason
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.request import request_of

_PLAIN = (
    "ordinal",
    "protocol",
    "replica",
    "http_version",
    "tls",
    "connection",
    "reused",
    "rule",
    "unmatched",
    "status",
    "ended",
    "started",
    "duration",
    "unfired",
    "truncated",
)
_WORKED_OUT = ("request", "truth", "reported", "problems", "marks", "frames", "sent")
_ONLY_IF_SET = ("sent_bytes", "decoded")


class Fields(Mapping[str, Any]):
    def __init__(self, examination: Examination) -> None:
        self.record, self._found = examination.record, examination

    def __getitem__(self, name: str) -> Any:
        if name in _PLAIN:
            return getattr(self.record, name)
        if name not in _WORKED_OUT + _ONLY_IF_SET or (value := getattr(self, name)) is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        yield from _PLAIN + _WORKED_OUT
        yield from (name for name in _ONLY_IF_SET if getattr(self, name) is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def request(self) -> Json:
        return request_of(self.record)

    @property
    def truth(self) -> Json:
        choices = [self._truth([choice]) for choice in self._found.choices]
        whole = choices[0] if len(choices) == 1 else self._truth(self._found.choices)
        return whole | {"choices": choices}

    def _truth(self, choices: Sequence[ChoiceTruth]) -> Json:
        reason, parts = worst_reason(choices), choices[0].parts if choices else ()
        return {
            "reason": reason,
            "tokens": sum(choice.tokens for choice in choices),
            "tokens_reached": sum(choice.reached for choice in choices),
            "reasoning_tokens": sum(choice.reasoning_tokens for choice in choices),
            "max_tokens": choices[0].max_tokens if choices else self.record.asked.max_tokens,
            "text": text_in(parts),
            "reasoning": text_in(parts, "reasoning"),
            "refusal": text_in(parts, "refusal"),
            "tool_calls": [*map(asdict, calls_in(parts))],
            "cached_tokens": choices[0].cached if choices else 0,
            "weight_versions": [span._asdict() for span in choices[0].versions] if choices else [],
            "complete": self.record.sent_all and reason in ("stop", "tool_calls"),
        }

    @property
    def reported(self) -> Json:
        """Of several choices, the reason is that of the one whose reason the truth gives."""
        choices, reading = self._found.choices, self._found.reading
        index = [choice.reason for choice in choices].index(worst_reason(choices)) if choices else 0
        return {
            "finish_reason": reading.choice(index).word,
            "completion_tokens": reading.completion_tokens,
        }

    @property
    def problems(self) -> list[Json]:
        return [*map(asdict, self._found.problems)]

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
        return self._found.decoded or self._found.plain.decode("utf-8", "replace")

    @property
    def decoded(self) -> bool | None:
        return True if self._found.decoded else None

    @cached_property
    def sent_bytes(self) -> str | None:
        return None if self.sent.encode() == self._found.wire else b64encode(self._found.wire).decode()
