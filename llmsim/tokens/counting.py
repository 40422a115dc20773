"""Count the built-in tokenizer's tokens in ASCII text without making them, which is most of their cost."""

import re

_ASCII = [*map(chr, range(128))]
# For `bytes.translate`. Words become runs of w.
_WORDS = "".join("w" if re.match(r"\w", one) else " " for one in _ASCII).encode().ljust(256)
# A space stays, other white space becomes n, and all else x.
_GAPS = "".join(one if one == " " else "n" if one.isspace() else "x" for one in _ASCII).encode().ljust(256)
_NO_MARKS = "".join(one for one in _ASCII if re.match(r"[\w\s]", one)).encode()


def count_ascii(text: str) -> int:
    """Each word and mark is a token. So is each gap, unless it is one space, which joins what follows."""
    data = text.encode()
    words = (b" " + data.translate(_WORDS)).count(b" w")
    marks = len(data.translate(None, _NO_MARKS))
    shape = b"x" + data.translate(_GAPS)
    gaps = shape.count(b"xn") + shape.count(b"x  ") + shape.count(b"x n") + shape.endswith(b"x ")
    return words + marks + gaps
