"""A table whose rows are imported when they are first used, so that a launch pays only for those."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from importlib import import_module
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class LazyTable(MutableMapping[K, V]):
    def __init__(self, makers: Mapping[K, Callable[[], V]]) -> None:
        self._makers = dict(makers)
        self._made: dict[K, V] = {}

    def __getitem__(self, key: K) -> V:
        if key not in self._made:
            self._made.setdefault(key, self._makers[key]())  # Another thread may have been quicker.
        return self._made[key]

    @property
    def is_complete(self) -> bool:
        """Whether every row has been imported."""
        return len(self._made) == len(self._makers)

    def __setitem__(self, key: K, value: V) -> None:
        self._makers[key], self._made[key] = lambda: value, value

    def __delitem__(self, key: K) -> None:
        del self._makers[key]
        self._made.pop(key, None)

    def __contains__(self, key: object) -> bool:
        return key in self._makers

    def __iter__(self) -> Iterator[K]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def imported(module: str, name: str) -> Callable[[], Any]:
    """What gives that name of one of llmsim's modules."""
    return lambda: getattr(import_module(f"llmsim.{module}"), name)
