"""Places: the words that say where in a reply a fault acts."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from llmsim.values import suggest

KINDS = ("start", "reasoning", "text", "refusal", "tool", "server_tool", "finish", "usage", "done", "error")
_UNITS = (*KINDS, "token", "event", "frame", "headers", "byte")
_NUMBER = re.compile(r"-?[0-9]{1,12}")


class Place(NamedTuple):
    unit: str
    number: int | None = None  # From 1; negative counts from the end.
    event: str | None = None


@lru_cache(maxsize=1024)
def parse_place(text: str) -> Place:
    """Read `text 2`, `token -1`, `event ping` and the like, or raise a ValueError with the fix."""
    unit, *rest = text.split() or [""]
    if _NUMBER.fullmatch(unit):
        raise ValueError(
            f"a place says what it counts: write `token {unit}`, `frame {unit}` or `byte {unit}`"
        )
    if unit not in _UNITS:
        raise ValueError(f"{unit!r:.60} is not a place: {suggest(unit, _UNITS)}")
    event = None
    if unit == "event":
        if not rest:
            raise ValueError("`event` needs a name, as in `event content_block_stop`")
        event, *rest = rest
    if not rest:
        if unit in ("token", "byte"):
            raise ValueError(f"`{unit}` needs a number, as in `{unit} 5`")
        return Place(unit, None, event)
    if unit == "headers":
        raise ValueError("`headers` takes no number")
    if len(rest) > 1 or not _NUMBER.fullmatch(rest[0]):
        raise ValueError(f"{' '.join(rest)!r:.60} is not a count: write a whole number, as in `{unit} 2`")
    if int(rest[0]) == 0 and unit != "byte":
        raise ValueError(f"places count from 1: for the very start write `before: {unit} 1`")
    return Place(unit, int(rest[0]), event)


def _checked(text: str) -> str:
    parse_place(text)
    return text


PlaceText = Annotated[str, AfterValidator(_checked)]
