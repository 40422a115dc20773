"""Count the built-in tokenizer's tokens in ASCII text without making them, which is most of their cost.

The text becomes one large number with a byte for each character. Shifted by a byte, it has each character's
neighbour in that place, so one operation compares them all.
"""

import re

_GAP, _WORD = 1, 2
_ASCII = [*map(chr, range(128))]
# For `bytes.translate`. A mark is of neither kind.
_KINDS = bytes(_GAP if one.isspace() else _WORD * bool(re.match(r"\w", one)) for one in _ASCII).ljust(256)
_SPACES = bytes(_GAP * (one == " ") for one in _ASCII).ljust(256)


def count_ascii(text: str) -> int:
    """Each word and mark is a token. So is each gap, unless it is one space, which joins what follows."""
    data = text.encode()
    kinds = int.from_bytes(data.translate(_KINDS), "little")
    spaces = int.from_bytes(data[:-1].translate(_SPACES), "little")  # Nothing follows the last.
    before, after = kinds << 8, kinds >> 8
    goes_on = kinds & before
    joins = spaces ^ (spaces & (before | after))
    return len(data) - (goes_on | joins).bit_count()
