"""Compare a request's values with those of a rule that has asterisks in place of credentials."""

import glob
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from llmsim import jsonio

MASK = "********"
_MASKS = re.compile(r"\*{8,}")


def fits_masked(wanted: Any, got: Any) -> bool:
    """A mask by itself stands for any value, or none. In a text it stands for anything but white space."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        return got.keys() <= wanted.keys() and all(
            fits_masked(value, got[key]) if key in got else value == MASK for key, value in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(got, list):
        return len(wanted) == len(got) and all(map(fits_masked, wanted, got))
    if isinstance(wanted, str) and isinstance(got, str) and wanted != MASK and MASK in wanted:
        patterns, words = re.split(r"(\s+)", wanted), _words_and_gaps(got)
        return len(patterns) == len(words) and all(map(_fits_word, patterns, words))
    return wanted == MASK or jsonio.same(wanted, got)


@lru_cache(4)  # Every rule asks about the same prompt.
def _words_and_gaps(text: str) -> list[str]:
    return re.split(r"(\s+)", text)


def _fits_word(pattern: str, word: str) -> bool:
    if MASK not in pattern:
        return pattern == word
    return fnmatchcase(word, "?*".join(map(glob.escape, _MASKS.split(pattern))))
