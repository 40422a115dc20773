"""An outage, as plain data."""

from typing import Literal, NamedTuple

OutageMode = Literal["refuse", "unhealthy", "hang"]


class Outage(NamedTuple):
    mode: OutageMode
    seconds: float | None = None  # None: until it is ended.
