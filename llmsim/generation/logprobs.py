"""Seeded log-probabilities. They mean nothing, but they are ordered and sum to less than 1."""

from collections.abc import Iterable
from math import exp, log
from typing import NamedTuple

from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Token, Tokenizer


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


def scores(tokens: Iterable[str], position: int, top: int, seed: Seed, tokenizer: Tokenizer) -> list[Score]:
    """Scores for tokens that follow `position` others, with `top` candidates each."""
    words = tokenizer.words()
    found = []
    for at, token in enumerate(tokens, position):
        draw = seed.number(f"logprob {at}")
        logprob = -(1 + draw % 160) / 256  # Exact in float32, and above one half.
        chosen = Candidate(token.name if isinstance(token, Token) else token, tokenizer.id(token), logprob)
        others = [f" {words[(draw // 256 + rank) % len(words)]}" for rank in range(top if top > 1 else 0)]
        candidates = [chosen]
        for rank, other in enumerate([other for other in others if other != token][: top - 1], 1):
            share = round((log(1 - exp(logprob)) - 0.75 * rank) * 256) / 256
            candidates.append(Candidate(other, tokenizer.id(other), share))
        found.append(Score(chosen, candidates[:top]))
    return found
