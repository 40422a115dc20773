"""Split output into as many tokens as a real model's tokenizer made of it."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

_Sliced = TypeVar("_Sliced", str, Sequence[str])
_BLANKS_AT_ONCE = 1 << 16  # Other threads wait meanwhile.


def shares(total: int, weights: Sequence[int]) -> list[int]:
    """One for each weight, and the rest of the total in proportion."""
    weights = weights if any(weights) else [1] * len(weights)
    rest, whole = max(0, total - len(weights)), sum(weights)
    edges = [rest * reached // whole for reached in accumulate(weights)]
    return [1 + end - start for start, end in pairwise([0, *edges])]


def split_again(tokens: Sequence[str], count: int) -> list[str]:
    """The same text in `count` tokens. If it has fewer characters than that, blank tokens follow."""
    if count <= len(tokens):
        return ["".join(group) for group in _divided(tokens, count)]
    tokens = [*filter(None, tokens)]
    filled = min(count, sum(map(len, tokens)))
    counts = shares(filled, [len(token) - 1 for token in tokens])
    pieces = [piece for token, parts in zip(tokens, counts, strict=True) for piece in _divided(token, parts)]
    for start in range(filled, count, _BLANKS_AT_ONCE):
        pieces += [""] * min(_BLANKS_AT_ONCE, count - start)
    return pieces


def _divided(items: _Sliced, count: int) -> list[_Sliced]:
    return [items[len(items) * one // count : len(items) * (one + 1) // count] for one in range(count)]
