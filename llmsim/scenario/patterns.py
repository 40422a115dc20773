"""The regular expressions of rules and stops. What is not surely quick is left to another process."""

from functools import lru_cache

from llmsim.scenario.pattern_engine import Searches, compiled
from llmsim.scenario.plain_patterns import read_plain

_QUICK = 1_000_000  # Weight times bytes: 25 ms for the worst pattern and text, and microseconds for most.
_BYTES_TO_COMPILE = 400  # Compiling a pattern costs as much as searching so many.
_SEARCHES = Searches(most=25_000)  # By weight.


def is_quick_to_search(weight: int, size: int) -> bool:
    """For patterns of that weight together, and so many bytes of text."""
    return weight * (size + _BYTES_TO_COMPILE) <= _QUICK


def size_to_search(text: str) -> int:
    return len(text) if text.isascii() else 3 * len(text)


class Pattern:
    """It is compiled only for a text that may match, so that thousands cost little."""

    def __init__(self, written: str) -> None:
        """Raises a ValueError that says what is wrong."""
        self._written = written
        plain = read_plain(written)
        self.weight, self.needs = plain or (_QUICK, "")
        # This checks it, and spares the loop a wait for a request that has no prompt.
        self._is_in_nothing = None if plain else _search_in_child(written, "")

    def is_in(self, text: str) -> bool:
        if self.needs not in text:
            return False
        if not text and self._is_in_nothing is not None:
            return self._is_in_nothing
        if not is_quick_to_search(self.weight, size_to_search(text)):
            return _search_in_child(self._written, text)
        if (search := _SEARCHES.get(self._written)) is None:
            _SEARCHES.keep(self._written, search := compiled(self._written), self.weight)
        return search(text)


@lru_cache(maxsize=4096)
def read_pattern(written: str) -> Pattern:
    """Raises a ValueError that says what is wrong."""
    return Pattern(written)


def _search_in_child(pattern: str, text: str) -> bool:
    from llmsim.scenario.pattern_process import search_in_child  # Few runs need it.

    return search_in_child(pattern, text)
