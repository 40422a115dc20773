"""Serialised values that many replies share, so that a stretch of them costs nothing for each value."""

from collections.abc import Iterator
from itertools import accumulate


class Stock:
    __slots__ = ("edges", "values")

    def __init__(self, values: list[bytes]) -> None:
        self.values = values
        self.edges = [*accumulate(map(len, values), initial=0)]


class Stretch:
    """Some values of a reply's `own`, and then those of the stock from `start` to `stop`."""

    __slots__ = ("own", "start", "stock", "stop")

    def __init__(self, own: list[bytes], stock: Stock, start: int, stop: int) -> None:
        self.own, self.stock, self.start, self.stop = own, stock, start, stop

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.own + self.stock.values[self.start : self.stop])
