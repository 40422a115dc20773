"""Google reads JSON as protobuf does: a key may be in camelCase or snake_case, and one item is a list."""

import re
from functools import lru_cache
from typing import Any

from llmsim.jsonio import Json
from llmsim.protocols.reading import as_map, as_maps


@lru_cache(256)
def snake(name: str) -> str:
    return re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", name)


def camel(name: str) -> str:
    return re.sub("_([a-z])", lambda found: found[1].upper(), name)


def setting(holder: Any, path: str) -> Any:
    """The value at a dotted path of camelCase keys, however each is spelled. None if there is none."""
    for key in path.split("."):
        fields = as_map(holder)
        holder = fields.get(snake(key)) if fields.get(key) is None else fields[key]
    return holder


def as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


def maps_at(holder: Any, path: str) -> list[Json]:
    return as_maps(as_list(setting(holder, path)))


def with_setting(holder: Json, path: str, value: Any) -> Json:
    """A copy with that value, under the spellings that it has already."""
    key, _, inner = path.partition(".")
    key = snake(key) if snake(key) in holder and key not in holder else key
    return holder | {key: with_setting(as_map(holder.get(key)), inner, value) if inner else value}


def enum_word(value: Any, words: tuple[str, ...]) -> Any:
    """An enum's value may come as its number, which counts from 1, or in either case."""
    if type(value) is int and 0 < value <= len(words):
        return words[value - 1]
    return value.upper() if isinstance(value, str) else value
