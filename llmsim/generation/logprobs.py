"""Log-probabilities. They mean nothing, but they are ordered and sum to less than 1.

As a model's do, they depend only on the token, on all the tokens before it, and on the weights.
So a reply has the same ones when it is resumed, and when it is sent back as a prompt.
"""

from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from itertools import accumulate, islice
from math import exp, log
from typing import NamedTuple

from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest, Prompt
from llmsim.generation.versions import FIRST_VERSION
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer

_BITS = 2**64 - 1


class Candidate(NamedTuple):
    token: str
    id: int
    logprob: float

    @property
    def utf8(self) -> list[int]:
        return list(self.token.encode("utf-8", "surrogatepass"))


class Score(NamedTuple):
    chosen: Candidate
    top: list[Candidate]  # The likeliest first, and that is the chosen one.


def _mixed(context: int, number: int) -> int:
    product = (context + number + 1) * 0x9E3779B97F4A7C15 & _BITS
    return product ^ product >> 29


def context_of(ids: Iterable[int]) -> int:
    """A number that stands for all these tokens."""
    return reduce(_mixed, ids, 0)


@lru_cache(1024)
def _shares(logprob: float, count: int) -> list[float]:
    """The logprobs of the candidates that were not chosen."""
    return [round((log(1 - exp(logprob)) - 0.75 * rank) * 256) / 256 for rank in range(1, count + 1)]


class Scorer:
    """Scores the tokens of one reply and of its prompts."""

    def __init__(self, request: ParsedRequest, tokenizer: Tokenizer, seed: int) -> None:
        self._request, self._tokenizer, self._seed = request, tokenizer, Seed(str(seed))
        self._salt = self._seed.number("logprobs")
        self._prompts: dict[int, tuple[list[int], array[int]]] = {}  # Ids, and the context before each.
        self._outputs: dict[int, tuple[Iterable[int], array[int]]] = {}  # Contexts to come, and those so far.
        self._others: dict[tuple[int, int], list[tuple[str, int]]] = {}
        self._weights: dict[str, int | None] = {}

    def of_output(self, choice: Outcome, tokens: Iterable[str], position: int, top: int) -> Iterator[Score]:
        """For tokens that follow `position` others of the choice, with `top` candidates each."""
        tokenizer = self._tokenizer
        if choice.index not in self._outputs:
            before = self._prompt(choice)[1][-1] if choice.context is None else choice.context
            later = accumulate(map(tokenizer.id, choice.sampled()), _mixed, initial=before)
            self._outputs[choice.index] = later, array("Q")
        coming, contexts = self._outputs[choice.index]
        for at, token in enumerate(tokens, position):
            if at >= len(contexts):
                contexts.extend(islice(coming, at + 1 - len(contexts)))
            version = choice.versions.at(at)
            yield self._score(tokenizer.name(token), tokenizer.id(token), contexts[at], version, top)

    def of_prompt(self, choice: Outcome, top: int, start: int = 0) -> Iterator[Score]:
        """For the tokens of the choice's prompt from `start` on, which may count from the end."""
        (ids, contexts), version = self._prompt(choice), choice.versions.at(0)
        names = self._names(self._request.prompt_of(choice.index), ids, start)
        for at, name in zip(range(len(ids))[start:], names, strict=True):
            yield self._score(name, ids[at], contexts[at], version, top)

    def _prompt(self, choice: Outcome) -> tuple[list[int], "array[int]"]:
        index = choice.index // self._request.n
        if index not in self._prompts:
            ids = self._request.prompts[index].token_ids(self._tokenizer)
            self._prompts[index] = ids, array("Q", accumulate(ids, _mixed, initial=0))
        return self._prompts[index]

    def _names(self, prompt: Prompt, ids: list[int], start: int) -> list[str]:
        """An id may stand for several tokens, so the text says best which it was."""
        tokenizer = self._tokenizer
        if prompt.ids is None and start >= 0:
            tokens = [*tokenizer.split(prompt.before_answer), *tokenizer.split(prompt.answer)]
            if len(tokens) == len(ids):
                return tokens[start:]
        return [tokenizer.name(tokenizer.piece(id)) for id in ids[start:]]

    def _score(self, name: str, id: int, context: int, version: str, top: int) -> Score:
        draw = _mixed(_mixed(context, id), self._salt)
        logprob = -(1 + draw % 160) / 256  # Exact in float32, and above one half even with the shift.
        if (weights := self._weights_of(version)) is not None:
            logprob -= (1 + _mixed(draw, weights) % 1021) / 32768
        candidates = [chosen := Candidate(name, id, logprob)]
        if top > 1:
            others = [other for other in self._others_from(draw // 256, top) if other[0] != name]
            shares = _shares(logprob, top - 1)
            candidates += [Candidate(*other, share) for other, share in zip(others, shares, strict=False)]
        return Score(chosen, candidates[:top])

    def _others_from(self, number: int, count: int) -> list[tuple[str, int]]:
        """So many filler words in a row, with their ids."""
        words = self._tokenizer.words()
        if (key := (number % len(words), count)) not in self._others:
            tokens = [f" {words[(number + rank) % len(words)]}" for rank in range(count)]
            self._others[key] = [(token, self._tokenizer.id(token)) for token in tokens]
        return self._others[key]

    def _weights_of(self, version: str) -> int | None:
        """None for the weights that the server starts with."""
        if version not in self._weights:
            weights = version, self._request.adapter
            self._weights[version] = (
                None if weights == (FIRST_VERSION, None) else self._seed.number(ascii(weights))
            )
        return self._weights[version]
