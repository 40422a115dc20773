"""Parse a frame's JSON, and write it again. For megabytes of it, other threads get turns meanwhile.

One call into C holds them all, unless it calls back into Python. So does freeing a large structure at once.
"""

import json
from types import TracebackType
from typing import Any, Self

from llmsim import jsonio, limits
from llmsim.wire.framing import Framing

_LARGE_BYTES = 256 << 10
_VALUES_IN_A_TURN = 4096
_CHARACTERS = 64  # Of a string, that count as one value.


def editor_for(size: int) -> "JsonEditor":
    """For JSON that has so many bytes at most, before and after the change."""
    return _LargeEditor() if size > _LARGE_BYTES else PLAIN_EDITOR


class JsonEditor:
    """A context manager. What `loads` gave and what `dumps` was given are of no use behind it."""

    def loads(self, data: bytes) -> Any:
        """Raises a ValueError."""
        return jsonio.loads(data)

    def dumps(self, value: Any, framing: Framing) -> bytes:
        return framing.json(value)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        pass


PLAIN_EDITOR = JsonEditor()


class _Turn:
    """Stands for a value, which the serialiser has to ask Python for."""

    def __init__(self, value: Any) -> None:
        self.value = value


class _LargeEditor(JsonEditor):
    def __init__(self) -> None:
        self._held: list[Any] = []  # Maps and lists, each behind those in it.
        self._values = 0  # Since the last turn.

    def loads(self, data: bytes) -> Any:
        try:
            value = json.loads(
                data.decode("utf-8-sig"),
                object_hook=self._hold,
                parse_int=_integer,
                parse_float=_float,
                parse_constant=jsonio.refuse_constant,
            )
            if not jsonio.too_deep(value):
                return value
        except RecursionError:
            pass
        raise ValueError(f"nested more than {limits.NESTING} levels deep")

    def dumps(self, value: Any, framing: Framing) -> bytes:
        self._add_turns(value)
        return framing.json(value, lambda turn: turn.value)

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        while self._held:
            self._held.pop().clear()

    def _hold(self, container: Any) -> Any:
        self._held.append(container)
        return container

    def _add_turns(self, container: Any) -> None:
        for key, item in container.items() if type(container) is dict else enumerate(container):
            kind = type(item)
            if (kind is dict or kind is list) and item:
                self._add_turns(item)
                continue
            self._values += 1 + len(item) // _CHARACTERS if kind is str else 1
            if self._values >= _VALUES_IN_A_TURN:
                container[key], self._values = _Turn(item), 0
        self._held.append(container)


def _integer(text: str) -> int:
    """Unlike `int` itself, it lets other threads run."""
    return int(text)


def _float(text: str) -> float:
    return float(text)
