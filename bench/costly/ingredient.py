"""An ingredient makes one thing large. It gets a draft, and the bytes that it may add to it."""

from collections.abc import Callable
from typing import NamedTuple

from bench.costly.inputs import Draft, Target

Apply = Callable[[Draft, int], None]

# A combination has one of each group at most. They apply in this order, as some need the reply's length.
GROUPS = (
    *("other route", "choices", "prompt", "tools", "output", "logprobs", "stops", "rules", "yaml", "server"),
    *("frames", "wire", "timing", "faults", "ending", "interruption"),
)


class Ingredient(NamedTuple):
    group: str
    apply: Apply
    protocols: str = ""  # Names with spaces between them. Empty: all.
    dialects: str = ""
    modes: str = ""

    def suits(self, target: Target) -> bool:
        allowed = zip(target, (self.dialects, self.protocols, self.modes), strict=True)
        return all(not names or name in names.split() for name, names in allowed)


class Shelf(dict[str, Ingredient]):
    def add(self, group: str, protocols: str = "", dialects: str = "") -> Callable[[Apply], Apply]:
        """Keeps a function under its own name."""

        def keep(apply: Apply) -> Apply:
            self[apply.__name__] = Ingredient(group, apply, protocols, dialects)
            return apply

        return keep
