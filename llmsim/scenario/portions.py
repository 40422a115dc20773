"""Cut a large JSON value into portions. A call into C stops every other thread, so it gets one at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import BaseModel

_CHARACTERS = 64  # Of a string, that count as one value.
_SMALL = 256  # Values.
_PORTION = 4096


def is_small(*values: Any) -> bool:
    """Whether these JSON values or models are so few that any work on them is short. This is short too."""
    found, size = [*values], len(values)
    for value in found:
        if isinstance(value, str):
            size += len(value) // _CHARACTERS
        elif isinstance(value, bytes):  # Still to be parsed. With an alias, a little YAML stands for a lot.
            size += _SMALL if b"*" in value or b"regex" in value else len(value) // 4
        elif isinstance(value, dict) and "regex" in value:  # A short pattern can be slow to compile.
            return False
        elif isinstance(value, dict | list | tuple):
            size += len(value)
            if size <= _SMALL:
                found += value.values() if isinstance(value, dict) else value
        elif isinstance(value, BaseModel):
            found.append([getattr(value, key) for key in value.model_fields_set])
        elif not (value is None or isinstance(value, int | float)):
            return False
        if size > _SMALL:
            return False
    return True


class Portions:
    def __init__(self, value: Any) -> None:
        self._large: set[int] = set()  # By id.
        self._size(value)

    def is_large(self, value: Any) -> bool:
        """Whether this part of the value is too much for a portion, or has something that is not JSON."""
        return id(value) in self._large

    def of(self, container: Any) -> Iterator[tuple[int, Any]]:
        """Slices of a list or a map, each with its start. A large item is alone in its slice."""
        is_map = isinstance(container, dict)
        items, start = iter(container.items() if is_map else container), 0
        for stop in self._edges(container.values() if is_map else container):
            yield start, (dict if is_map else list)(islice(items, stop - start))
            start = stop

    def _edges(self, items: Any) -> Iterator[int]:
        size = 0
        for index, item in enumerate(items):
            size += (own := self._size(item))
            if size > _PORTION and index:
                yield index
                size = own
        yield len(items)

    def _size(self, value: Any) -> int:
        if isinstance(value, str):
            size = 1 + len(value) // _CHARACTERS
        elif value is None or isinstance(value, int | float):
            return 1
        elif id(value) in self._large or not isinstance(value, dict | list | tuple):
            size = _PORTION + 1
        else:
            size = 1
            for item in value.values() if isinstance(value, dict) else value:
                size += self._size(item)
        if size > _PORTION:
            self._large.add(id(value))
        return size
