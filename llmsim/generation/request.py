"""A generation request, in no protocol's words."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal

from llmsim.journal import EchoedCall
from llmsim.jsonio import Json
from llmsim.tokens.tokenizer import Tokenizer


@dataclass(slots=True)
class Prompt:
    text: str  # All of it: for a conversation, the messages one after the other.
    ids: list[int] | None = None  # If it was given as token ids.
    tokens: int = 0
    trimmed: bool = False  # Only `tokens` of it count: the `kept_first`, and then its last.
    kept_first: int = 0
    lost: int = 0  # Tokens that the server left out of it unasked, and without saying so.
    earlier_ids: Sequence[int] = ()  # They come before its text.
    # Where a conversation's last message begins in the text, if it is the model's. It has the tokens that
    # it was generated with, whatever comes before it.
    answer_at: int | None = None

    @property
    def before_answer(self) -> str:
        return self.text if self.answer_at is None else self.text[: max(0, self.answer_at - 1)]

    @property
    def answer(self) -> str:
        return "" if self.answer_at is None else self.text[self.answer_at :]

    def count(self, tokenizer: Tokenizer, enough: int) -> int:
        """The tokens of its text. Past `enough` it may be an estimate."""
        if self.answer_at is None:
            return len(self.earlier_ids) + tokenizer.count(self.text, enough)
        answer = tokenizer.count(self.answer, enough) - tokenizer.count("", enough)
        return tokenizer.count(self.before_answer, enough) + answer

    def token_ids(self, tokenizer: Tokenizer) -> list[int]:
        ids = self.ids or tokenizer.encode(self.before_answer)
        if self.answer_at is not None:
            ids = [*ids, *map(tokenizer.id, tokenizer.split(self.answer))]
        if self.earlier_ids:
            ids = [*self.earlier_ids, *ids]
        return ids[: self.kept_first] + ids[self.kept_first - self.tokens :] if self.trimmed else ids


@dataclass(slots=True)
class Turn:
    role: str  # user, assistant, system, tool for a tool's result, or aside for a user's text beside one.
    text: str
    calls: Sequence[EchoedCall] = ()
    # Of a result.
    call_id: str = ""
    tool: str = ""
    is_error: bool = False  # Only some protocols have such a flag.


_TOKENS: Callable[[Prompt], int] = attrgetter("tokens")


@dataclass(slots=True)
class ParsedRequest:
    protocol: str
    body: Json
    prompts: list[Prompt]
    model: str | None = None
    model_alias: str | None = None  # Another name of that model, under which the scenario may list it.
    stream: bool = False
    max_tokens: int | None = None
    max_tokens_is_default: bool = False  # The client gave none, and the protocol filled in its own.
    min_tokens: int = 0
    ignore_eos: bool = False
    stop: Sequence[str] = ()
    stop_ids: Collection[int] = ()
    stop_patterns: Sequence[str] = ()
    keeps_stop: bool = False  # The text ends behind the stop string, not before it.
    n: int = 1
    seed: str | None = None
    continues: bool | None = None  # Whether to go on with a last message of the model's, if it says.
    adapter: str | None = None  # The loaded LoRA adapter that it names.
    cache_salt: str | None = None  # Only requests with the same one share cached prompts.
    echo: bool = False
    logprobs: int | None = None  # How many alternatives to give for each token, if logprobs are wanted.
    prompt_logprobs: int | None = None  # The same for the prompt's tokens.
    names_tokens_by_id: bool = False  # In logprobs.
    include_usage: bool = False
    continuous_usage: bool = False
    thinks: bool = True
    thinking_budget: int | None = None
    reasoning_as: str | None = None  # A value of `frames.reasoning` that it asks for.
    schema: Json | bool | None = None  # The JSON Schema of the answer.
    tool_choice: Literal["auto", "none", "required"] = "auto"
    named_tool: str | None = None
    allowed_tools: Sequence[str] | None = None  # Of those that it offers.
    parallel_calls: bool = True
    most_prompt_tokens: int | None = None  # A longer prompt is trimmed. -1: to what the context has room for.
    room: int | None = None  # For output, if that is not what the prompt leaves of the scenario's context.
    answer_restarts: bool = False  # Behind an opening thought, the answer has the whole budget again.
    generates_nothing: bool = False  # It asks for something else, such as that a model be loaded.
    stores: bool = False  # The server keeps the reply, so that a later request can go on from it.
    previous_id: str | None = None  # Of the reply that this one goes on from.
    earlier_turns: Sequence[Turn] = ()  # The conversation up to that reply's end, if it was found.
    sees_all_turns: bool = True  # False if it refers to others that llmsim does not have.
    question: str | None = None  # The last user message that is no tool result.
    tool_results: Sequence[Turn] = ()  # Those that make up the last turn.
    turn: int = 1
    turns: list[Turn] = field(default_factory=list)  # Empty unless it is a conversation.
    headers: Mapping[str, str] = field(default_factory=dict)
    # If its prompts have parameters of their own: a request for each. This one's are then the first's.
    batch: Sequence["ParsedRequest"] = ()

    @property
    def of_each_prompt(self) -> Sequence["ParsedRequest"]:
        """The request that has each prompt's parameters."""
        return self.batch or [self] * len(self.prompts)

    def of_choice(self, choice: int) -> "ParsedRequest":
        """The request that has this choice's parameters."""
        return self.batch[choice // self.n] if self.batch else self

    def prompt_of(self, choice: int) -> Prompt:
        return self.prompts[choice // self.n]

    @property
    def asked(self) -> str:
        """The question of a conversation, or else the prompts."""
        return "\n".join([prompt.text for prompt in self.prompts]) if self.question is None else self.question

    @property
    def system(self) -> str:
        return "\n".join([turn.text for turn in self.turns if turn.role == "system" and turn.text])

    @property
    def longest_prompt(self) -> int:
        return self.prompts[0].tokens if len(self.prompts) == 1 else max(map(_TOKENS, self.prompts))

    @property
    def prompt_tokens(self) -> int:
        return self.prompts[0].tokens if len(self.prompts) == 1 else sum(map(_TOKENS, self.prompts))

    def trim(self, most: int, context: int) -> None:
        """Keep each prompt's last tokens. -1 frees room for the budget, or else a quarter of the context."""
        if most == -1:
            if self.longest_prompt + (self.max_tokens or 1) <= context:
                return
            most = context - (self.max_tokens or max(1, context // 4))
        for prompt in self.prompts:
            if prompt.tokens > most > 0:
                prompt.tokens, prompt.trimmed = most, True
