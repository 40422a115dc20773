"""The steps that one document may take, and its seeded draws."""

from collections.abc import Sequence
from typing import TypeVar

from llmsim import limits
from llmsim.documents.errors import SchemaPlace, over_limit
from llmsim.seeds import Seed

T = TypeVar("T")


class OutOfSteps(Exception):
    pass


class Effort:
    """A step is about a microsecond or two of work."""

    def __init__(self, seed: Seed) -> None:
        self.steps = limits.DOCUMENT_STEPS
        self._seed = seed
        self._draws = 0

    def spend(self, steps: int) -> None:
        if steps > self.steps:
            raise OutOfSteps
        self.steps -= steps

    def between(self, least: int, most: int) -> int:
        if least >= most:
            return least
        self.spend(1)
        self._draws += 1
        return self._seed.between(self._draws, least, most)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def rotated(self, options: Sequence[T]) -> list[T]:
        """All of the options, starting from a drawn one."""
        self.spend(len(options) // 8)
        start = self.between(0, len(options) - 1)
        return [*options[start:], *options[:start]]


def check_depth(place: SchemaPlace, depth: int) -> None:
    if depth > limits.DOCUMENT_DEPTH:
        raise over_limit(place, limits.DOCUMENT_DEPTH, "levels of nesting")


def check_length(place: SchemaPlace, length: float, unit: str) -> None:
    if length > limits.DOCUMENT_LENGTH:
        raise over_limit(place, limits.DOCUMENT_LENGTH, unit)
