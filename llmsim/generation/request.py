"""A generation request, in no protocol's words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from llmsim.jsonio import Json
from llmsim.tokens.tokenizer import Tokenizer


@dataclass(slots=True)
class Prompt:
    text: str  # All of it: for a conversation, the messages one after the other.
    ids: list[int] | None = None  # If it was given as token ids.
    tokens: int = 0

    def token_ids(self, tokenizer: Tokenizer) -> list[int]:
        return self.ids or tokenizer.encode(self.text)


class Turn(NamedTuple):
    role: str  # user, assistant, system, or tool for a tool's result.
    text: str
    tool: str = ""


_TOKENS: Callable[[Prompt], int] = attrgetter("tokens")


@dataclass(slots=True, kw_only=True)
class ParsedRequest:
    protocol: str
    body: Json
    prompts: list[Prompt]
    model: str | None = None
    stream: bool = False
    max_tokens: int | None = None
    max_tokens_is_default: bool = False  # The client gave none, and the protocol filled in its own.
    min_tokens: int = 0
    ignore_eos: bool = False
    stop: Sequence[str] = ()
    stop_ids: Sequence[int] = ()
    keeps_stop: bool = False  # The text ends behind the stop string, not before it.
    n: int = 1
    echo: bool = False
    logprobs: int | None = None  # How many alternatives to give for each token, if logprobs are wanted.
    include_usage: bool = False
    continuous_usage: bool = False
    question: str | None = None  # The last user message that is no tool result.
    tool_results: Sequence[str] = ()  # The tools whose results make up the last turn.
    turn: int = 1
    turns: Sequence[Turn] = ()  # Empty unless it is a conversation.
    headers: Mapping[str, str] = field(default_factory=dict)

    def prompt_of(self, choice: int) -> Prompt:
        return self.prompts[choice // self.n]

    @property
    def longest_prompt(self) -> int:
        return max(map(_TOKENS, self.prompts))

    @property
    def prompt_tokens(self) -> int:
        return sum(map(_TOKENS, self.prompts))
