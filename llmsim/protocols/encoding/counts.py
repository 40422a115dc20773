"""The token counts that a reply reports."""

from typing import NamedTuple

from llmsim.scenario.delivery import Usage
from llmsim.scenario.schema import Reply


class Counts(NamedTuple):
    prompt: int
    completion: int
    reasoning: int
    cached: int | None = None  # None unless the scenario gives a figure.

    @property
    def total(self) -> int:
        return self.prompt + self.completion

    def as_scripted(self, reply: Reply) -> "Counts":
        """These figures, or those that the scenario gives instead."""
        lie = reply.usage
        if not isinstance(lie, Usage):
            return self
        return Counts(
            self.prompt if lie.prompt_tokens is None else lie.prompt_tokens,
            self.completion if lie.completion_tokens is None else lie.completion_tokens,
            self.reasoning if lie.reasoning_tokens is None else lie.reasoning_tokens,
            lie.cached_tokens,
        )
