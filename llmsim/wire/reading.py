"""Read bytes as a client does: HTTP chunks and server-sent events."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_EOL = re.compile(rb"\r\n|\n|\r")


class Event(NamedTuple):
    name: str | None
    data: bytes


def unchunk(data: bytes) -> bytes:
    """The body in a series of HTTP chunks, of which the last may be cut short."""
    chunks, at = [], 0
    while (start := data.find(b"\r\n", at) + 2) > 1:
        stop = start + int(data[at : start - 2], 16)
        chunks.append(data[start:stop])
        at = stop + 2
    return b"".join(chunks)


def events(body: bytes) -> Iterator[Event]:
    """The events of a stream. One that lacks its blank line never arrived."""
    name, data = None, []
    for line in _EOL.split(body)[:-1]:
        field, _, value = line.partition(b":")
        if field == b"data":
            data.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.removeprefix(b" ").decode("utf-8", "replace")
        elif not line:
            if data:
                yield Event(name, b"\n".join(data))
            name, data = None, []
