"""What a careful client makes of a reply. Ids, chunking and key order do not show in it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from llmsim import jsonio
from llmsim.jsonio import Json
from llmsim.protocols.encoding.chunks import DONE
from llmsim.wire.framing import Event

BROKEN_JSON = "broken JSON"


@dataclass(kw_only=True)
class ChoiceReading:
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    is_signed: bool = False  # Its reasoning has a signature, which the next request must send back.
    calls: list[list[str]] = field(default_factory=list)  # Name and arguments.
    call_ids: list[str] = field(default_factory=list)
    call_indexes: list[Any] = field(default_factory=list)  # Where a stream numbers its calls.
    word: str | None = None  # The finish reason, as it was sent.
    reason: str | None = None  # The same in the words of the journal's truth, where they have one for it.
    withheld: bool = False  # The server says that it kept the answer back, and it sent none of it.
    stop_covers_calls: bool = False  # The word is one for both `stop` and `tool_calls`.
    reasoning_as: str | None = None  # The `frames.reasoning` that it came in, if not the usual one.
    extras: dict[str, None] = field(default_factory=dict)  # What else it has, which the above do not show.

    def take_text(self, piece: Any) -> None:
        if self.calls and as_text(piece).strip():
            self.extras["text behind a tool call"] = None
        self.text += as_text(piece)

    def take_reasoning(self, piece: Any) -> None:
        if (self.calls or self.text) and as_text(piece).strip():
            self.extras["reasoning behind a part of the answer"] = None
        self.reasoning += as_text(piece)

    def note_keys(self, holder: Json, *keys: str) -> None:
        """Note those of these keys that hold something."""
        for key in keys:
            if holder.get(key):
                self.extras[f"`{key}`"] = None

    def note_other_keys(self, holder: Json, usual: frozenset[str]) -> None:
        self.note_keys(holder, *[key for key in holder if key not in usual])

    def note_other_type(self, holder: Json, *usual: str) -> None:
        if (kind := as_text(holder.get("type"))) and kind not in usual:
            self.extras[f"`{kind}`"] = None

    def take_reason(self, word: Any, meanings: Mapping[str, str]) -> None:
        """A later frame overrules an earlier one."""
        if isinstance(word, str):
            self.word, self.reason = word, meanings.get(word, word)

    def cover_calls_with(self, word: str) -> None:
        """For a protocol that has this one word for both `stop` and `tool_calls`."""
        self.stop_covers_calls = self.word == word
        if self.stop_covers_calls and self.calls:
            self.reason = "tool_calls"

    @property
    def parsed_calls(self) -> list[tuple[str, Any]]:
        return [(name, jsonio.parsed_or_text(arguments)) for name, arguments in self.calls]

    def take_call(self, name: Any, id: Any, arguments: str = "") -> None:
        self.calls.append([as_text(name), arguments])
        self.call_ids.append(as_text(id))

    def take_arguments(self, piece: Any, index: Any = None) -> None:
        if self.calls:
            self.call_at(index)[1] += as_text(piece)

    def call_at(self, index: Any) -> list[str]:
        """The last call that the stream gave this index, or else the last of all."""
        if index is None or self.call_indexes[-1:] == [index] or index not in self.call_indexes:
            return self.calls[-1]
        return self.calls[max(at for at, one in enumerate(self.call_indexes) if one == index)]

    def reports(self, reason: str | None) -> bool:
        return self.reason == reason or (self.stop_covers_calls and reason in ("stop", "tool_calls"))


@dataclass(kw_only=True)
class Reading:
    choices: defaultdict[int, ChoiceReading] = field(default_factory=lambda: defaultdict(ChoiceReading))
    completion_tokens: int | None = None
    prompt_tokens: int | None = None
    reasoning_tokens: int | None = None
    total_tokens: int | None = None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    extensions: Json = field(default_factory=dict)  # What a server adds to the protocol on request.
    error: str | None = None  # An error in the body, or a frame that does not parse.
    terminated: bool = False  # It has the protocol's last frame, or is a unary body.
    hints_at_abort: bool = False  # An extension says so, whatever the finish reason is.
    flaws: dict[str, None] = field(default_factory=dict)  # How it breaks its protocol, each as a clause.

    def choice(self, index: int) -> ChoiceReading:
        """An empty one if the reply lacks it. To look does not add it."""
        return self.choices.get(index, ChoiceReading())

    def note_flaw(self, flaw: str, found: object = True) -> None:
        if found:
            self.flaws[flaw] = None

    def payloads(self, events: Iterable[Event]) -> Iterator[Json]:
        """The JSON objects of the events. [DONE], errors and what does not parse are noted on the way."""
        for event in events:
            if event.data.strip() == DONE:
                self.terminated = True
                continue
            try:
                value = jsonio.loads(event.data)
            except ValueError:
                self.error = self.error or BROKEN_JSON
                self.note_flaw("a frame is not valid JSON")
                continue
            for payload in as_maps(value) if isinstance(value, list) else [as_map(value)]:
                if payload.get("error") or payload.get("type") == "error":
                    self.take_error(payload)
                yield payload

    def take_error(self, holder: Json) -> None:
        error = holder.get("error")
        message = as_map(error).get("message") or holder.get("message") or error or "with no message"
        self.error = f"the error {message!s:.100}"

    def take_usage(self, prompt: Any, completion: Any, reasoning: Any = None, total: Any = None) -> None:
        """A later frame overrules an earlier one."""
        if type(prompt) is int and prompt:
            self.prompt_tokens = prompt
        if type(completion) is int:
            self.completion_tokens = completion
        if type(reasoning) is int:
            self.reasoning_tokens = reasoning
        if type(total) is int:
            self.total_tokens = total

    def take_cache_usage(self, read: Any, written: Any = None) -> None:
        self.cached_tokens = as_count(read) or self.cached_tokens
        self.cache_write_tokens = as_count(written) or self.cache_write_tokens


# A reply may hold anything anywhere. These give what was expected, or else an empty one.


def as_map(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_maps(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any, default: int = 0) -> int:
    return value if type(value) is int else default
