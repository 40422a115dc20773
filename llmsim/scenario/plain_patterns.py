"""What can be told of an everyday pattern without compiling it: that it is valid, and what it costs at most.

This reads only the common part of the syntax. Whatever else a pattern has, the engine alone judges it.
"""

import re
from typing import NamedTuple

# A weight of 1 takes up to 10 µs to compile, and 25 ns for each byte that is searched.
MOST_WEIGHT = 2000
_WEIGHTS = {"w": 40, "W": 40, "d": 8, "D": 8}  # Unicode has many letters and digits.
_SET, _FOLDED_SET = 2, 500  # To ignore case in a large set, the engine visits every character in it.
_DEPTH = 20

_FLAGS = re.compile(r"\(\?(?:i|m|s|im|mi|is|si|ms|sm)\)")
_ESCAPE = r"\\[-wWdDsSnrt\\.^$*+?()\[\]{}|/]"
_MEMBER = rf"a-z|A-Z|0-9|1-9|a-f|A-F|{_ESCAPE}|[^-\\\[\]^&~:\ud800-\udfff]"
_TOKEN = re.compile(
    r"(?P<character>[^\\.^$*+?()\[\]{}|\ud800-\udfff])"
    rf"|(?P<set>\.|{_ESCAPE}|\[\^?(?:{_MEMBER})++-?\])"
    r"|(?P<edge>[$^|]|\\[bBAz])"
    r"|(?P<open>\((?:\?:)?)|(?P<close>\))"
    r"|(?P<repeat>(?:[*+?]|\{(?P<least>[0-9]{1,3})(?:,(?P<most>[0-9]{0,3}))?\})\??)"
    r"|(?P<other>[\s\S])"
)


class PlainPattern(NamedTuple):
    weight: int
    needs: str  # Every text that it matches has this.


def read_plain(pattern: str) -> PlainPattern | None:
    """None if it is not of the everyday kind, or is too heavy. It may still be valid."""
    if len(pattern) > MOST_WEIGHT:
        return None
    flags = found[0] if (found := _FLAGS.match(pattern)) else ""
    groups = [1]  # The weight so far of the whole, and of each group that is open.
    last = 0  # The weight of what a repeat would apply to.
    runs, has_branches = [""], False  # Runs of characters outside any group.
    for token in _TOKEN.finditer(pattern, len(flags)):
        kind, text = token.lastgroup, token[0]
        if kind == "character" or kind == "set":
            groups[-1] += (last := 1 if kind == "character" else _weight_of_set(text, "i" in flags))
        elif kind == "edge":
            groups[-1], last = groups[-1] + 1, 0
            has_branches |= text == "|" and len(groups) == 1
        elif kind == "open" and len(groups) <= _DEPTH:
            groups, last = [*groups, 1], 0
        elif kind == "close" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif kind == "repeat" and last:
            least = int(token["least"] or 0)
            if (most := int(token["most"] or least)) < least:
                return None
            groups[-1], last = groups[-1] + 1 + last * max(0, most - 1), 0
            runs[-1] = runs[-1][:-1]
        else:
            return None
        if kind == "character" and len(groups) == 1:
            runs[-1] += text
        else:
            runs.append("")
    if len(groups) > 1 or groups[0] > MOST_WEIGHT:
        return None
    return PlainPattern(groups[0], "" if has_branches or "i" in flags else max(runs, key=len))


def _weight_of_set(text: str, ignores_case: bool) -> int:
    escaped = re.findall(r"\\(.)", text)
    if ignores_case and text.startswith("[") and not {*"wWDS"}.isdisjoint(escaped):
        return _FOLDED_SET
    return _SET + len(text) // 4 + sum([_WEIGHTS.get(letter, 0) for letter in escaped])
