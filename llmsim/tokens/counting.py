"""Count the built-in tokenizer's tokens in ASCII text without making them, which is most of their cost.

The text becomes one large number with a hex digit for each character. Shifted by a digit, it has each
character's neighbour in that place, so one operation compares them all.
"""

import re
from binascii import unhexlify

_GAP, _WORD, _SPACE = 1, 2, 4  # A digit's bits. A space is a gap too, and a mark has none.


def _digit(character: str) -> bytes:
    is_word = re.match(r"\w", character) is not None
    return b"%x" % (_GAP * character.isspace() + _WORD * is_word + _SPACE * (character == " "))


_DIGITS = b"".join([_digit(chr(code)) for code in range(128)]).ljust(256)
LONGEST_TEXT = 1 << 19
_SPACE_BITS = int.from_bytes(bytes([_SPACE << 4 | _SPACE]) * (LONGEST_TEXT // 2))


def count_ascii(text: str) -> int:
    """Each word and mark is a token. So is each gap, unless it is one space, which joins what follows."""
    digits = text.encode().translate(_DIGITS)
    kinds = int.from_bytes(unhexlify(b"0" + digits if len(digits) % 2 else digits))
    spaces = kinds & _SPACE_BITS
    kinds ^= spaces
    before = kinds >> 4
    goes_on = kinds & before
    spaces >>= 2  # Into the place of `_GAP`.
    joins = spaces ^ (spaces & (before | kinds << 4 | _GAP))  # Nothing follows the last character.
    return len(digits) - (goes_on | joins).bit_count()
