"""Outcomes: the tokens that the engine generates for a request, and why each choice ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from llmsim import jsonio
from llmsim.generation.versions import FIRST_VERSIONS, Versions
from llmsim.journal import Reason
from llmsim.jsonio import Json
from llmsim.scenario.output import ServerTool, ToolCall
from llmsim.tokens.pieces import LongText, Pieces, join
from llmsim.tokens.tokenizer import EOS, MARKERS

Kind = Literal["reasoning", "text", "tool", "refusal", "server_tool", "block"]
# What made the engine stop. A reply with whole tool calls has the reason `tool_calls` whatever this says.
Cause = Literal["eos", "stop_string", "stop_id", "limit", "abort", "repetition"]


@dataclass(slots=True)
class Part:
    """A block of output: `lead` unseen tokens, then the pieces, then `trail` unseen tokens.

    The unseen ones are markers such as <think> under `count_special`, or what a stop string swallowed.
    """

    kind: Kind
    pieces: Pieces
    call: ToolCall | None = None
    server_tool: ServerTool | None = None
    block: Json | None = None
    lead: int = 0
    trail: int = 0
    start: int = 0  # The choice's tokens before this part.
    index: int = 0  # Among the choice's parts.
    call_index: int = 0  # Among its tool calls.
    complete: bool = True
    resumed: bool = False  # The prompt holds its beginning.
    filler: range = range(0)  # Which of the pieces no scenario spelled out, before any is skipped.
    # A protocol that has no place for this kind shows the part as text, between these two.
    tags: tuple[str, str] | None = None

    @property
    def end(self) -> int:
        return self.start + self.lead + self.pieces.length + self.trail

    @property
    def shown_as(self) -> Kind:
        return self.kind if self.tags is None else "text"

    @property
    def markup(self) -> tuple[str, str]:
        """What the model writes around a thought or a call."""
        opening, closing = map(str, MARKERS.get(self.kind, ("", "")))
        if self.call is None:
            return opening, closing
        name = jsonio.dumps(self.call.name).decode()
        return f'{opening}\n{{"name": {name}, "arguments": ', f"}}\n{closing}"

    def text(self) -> str | LongText:
        text = self.pieces.text()
        return text if self.tags is None else join([self.tags[0], text, self.tags[1]])

    def sampled(self) -> Iterator[str]:
        if self.lead:
            yield MARKERS[self.kind][0]
        yield from self.pieces
        if self.trail:
            yield MARKERS[self.kind][1]

    def upto(self, tokens: int) -> "Part":
        """What there is of this part when the choice has `tokens` tokens."""
        if tokens >= self.end:
            return self
        lead = min(self.lead, tokens - self.start)
        pieces = self.pieces.slice(0, tokens - self.start - lead)
        trail = tokens - self.start - lead - pieces.length
        return replace(self, lead=lead, pieces=pieces, trail=trail, complete=False)


@dataclass(slots=True)
class Outcome:
    """One choice. The journal keeps it, so it does not hold its prompt."""

    index: int
    limit: int
    parts: list[Part]
    cause: Cause
    reason: Reason
    lie: str | None = None  # The scenario's `finish_reason`.
    eos: bool = False  # It ends with an EOS that counts as a token.
    stop: str | int | None = None  # The stop string or token id that ended it.
    unstopped: Pieces | None = None  # The last part's tokens as generated, the stop string included.
    skipped: dict[str, int] = field(default_factory=dict)  # What `resume` left out: by kind, and "token".
    script: Sequence[Part] = ()  # All that the model would write if nothing stopped it.
    context: int | None = None  # If it resumes a rollout: what logprobs know of all that came before it.
    cached: int | None = None  # Its prompt's tokens that were in the prefix cache, if there is one.
    versions: Versions = FIRST_VERSIONS
    lost_prompt: int = 0  # Tokens of its prompt that the model never saw.
    restart: int = 0  # The tokens after which its budget began again, if it did.
    tokens: int = field(init=False)

    def __post_init__(self) -> None:
        self.tokens = (self.parts[-1].end if self.parts else 0) + self.eos

    @property
    def reasoning_tokens(self) -> int:
        return sum([part.pieces.length for part in self.parts if part.kind == "reasoning"])

    def sampled(self) -> Iterator[str]:
        """Every token that was generated and counted, whether or not it is shown."""
        for part in self.parts:
            if self.unstopped is not None and part is self.parts[-1]:
                part = replace(part, pieces=self.unstopped.slice(0, part.pieces.length + part.trail), trail=0)
            yield from part.sampled()
        if self.eos:
            yield EOS

    def has_ended(self, tokens: int) -> bool:
        """Whether the engine knows, with this many tokens generated, that there will be no more."""
        return self.cause == "abort" or (tokens >= self.tokens and (self.cause != "eos" or self.eos))

    def aborted(self, tokens: int, last_part: int) -> "Outcome":
        parts = [part.upto(tokens) for part in self.parts[: last_part + 1]]
        unstopped = self.unstopped if len(parts) == len(self.parts) else None
        return replace(
            self, parts=parts, cause="abort", reason="abort", eos=False, stop=None, unstopped=unstopped
        )


def number_parts(parts: list[Part]) -> int:
    """Give each part its position, and return the tokens of them all."""
    tokens = calls = 0
    for index, part in enumerate(parts):
        part.start, part.index, part.call_index = tokens, index, calls
        tokens = part.end
        calls += part.kind == "tool"
    return tokens
