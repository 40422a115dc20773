"""`Partial` has a module of its own, so that code which returns one loads nothing else of llmsim's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Partial:
    """What code returns to `check` to say: this is as much of the answer as came, and it is not all."""

    text: str = ""
