"""A record as the journal's JSON, one field at a time."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from llmsim.caching import cached_property
from llmsim.generation.outcome import Part
from llmsim.jsonio import Json
from llmsim.judging.texts import (
    SHORTENED_CHARACTERS,
    TRUTH_CHARACTERS,
    Allowance,
    AnyText,
    have_room,
    spelled,
    text_of,
)
from llmsim.judging.truth import ChoiceTruth, calls_in, worst_reason
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.request import request_of
from llmsim.tokens.pieces import join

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
_WORDS = ("text", "reasoning", "refusal")


class Fields(Mapping[str, Any]):
    def __init__(self, examination: Examination) -> None:
        self.record, self._found = examination.record, examination

    def __getitem__(self, name: str) -> Any:
        if name == "unfired":
            return [*self.record.unfired]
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

    def unspelled(self) -> Json:
        """All the fields, with any long text as a `LongText`. This keeps none of them."""
        fields = Fields(Examination(self.record))
        return {name: fields._truth(join) if name == "truth" else fields[name] for name in fields}

    @property
    def truth(self) -> Json:
        return self._truth(spelled)

    def _truth(self, joined: Callable[[list[AnyText]], AnyText]) -> Json:
        found = self._found.choices
        if have_room([part for choice in found for part in choice.parts], TRUTH_CHARACTERS):
            texts = [_texts(choice.parts, joined) for choice in found]
        else:
            texts = [_starts(choice.parts, SHORTENED_CHARACTERS // len(found)) for choice in found]
        choices = [self._of([choice], own) for choice, own in zip(found, texts, strict=True)]
        whole = self._of(found, texts[0] if texts else _texts((), joined))
        return whole | _mark(any("shortened" in own for own in texts)) | {"choices": choices}

    def _of(self, choices: Sequence[ChoiceTruth], texts: Json) -> Json:
        reason = worst_reason(choices)
        return {
            "reason": reason,
            "tokens": sum(choice.tokens for choice in choices),
            "tokens_reached": sum(choice.reached for choice in choices),
            "reasoning_tokens": sum(choice.reasoning_tokens for choice in choices),
            "max_tokens": choices[0].max_tokens if choices else self.record.asked.max_tokens,
            **texts,
            "cached_tokens": choices[0].cached if choices else 0,
            "weight_versions": [span._asdict() for span in choices[0].versions] if choices else [],
            "complete": self.record.sent_all and reason in ("stop", "tool_calls"),
        }

    @property
    def reported(self) -> Json:
        """Of several choices, the reason is that of the one whose reason the truth gives."""
        choices, reading = self._found.choices, self._found.facts.reading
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


def _texts(parts: Sequence[Part], joined: Callable[[list[AnyText]], AnyText]) -> Json:
    texts = {kind: joined([text_of(part) for part in parts if part.kind == kind]) for kind in _WORDS}
    return texts | {"tool_calls": [*map(asdict, calls_in(parts))]}


def _starts(parts: Sequence[Part], characters: int) -> Json:
    """The text has at most so many characters, and so have the reasoning, the refusal and all the calls."""
    allowed = {kind: Allowance(characters) for kind in (*_WORDS, "tool")}
    texts = {kind: "".join([allowed[kind].take(one) for one in parts if one.kind == kind]) for kind in _WORDS}
    calls = [{"name": one.call.name, "arguments": allowed["tool"].take(one)} for one in parts if one.call]
    return texts | {"tool_calls": calls} | _mark(any(one.was_exceeded for one in allowed.values()))


def _mark(is_shortened: bool) -> Json:
    return {"shortened": True} if is_shortened else {}
