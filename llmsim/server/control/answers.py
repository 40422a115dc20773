"""A control's answer as JSON, in blocks. It may be huge, and replies must go on meanwhile."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from llmsim import jsonio
from llmsim.judging.texts import AnyText, segments_of
from llmsim.scenario.portions import Portions
from llmsim.server.journal.fields import Fields
from llmsim.tokens.pieces import LongText

_BLOCK = 64 << 10


def blocks_of(answer: Any) -> Iterator[bytes]:
    gathered, size = [], 0
    for piece in _pieces(answer, Portions(answer)):
        gathered.append(piece)
        if (size := size + len(piece)) >= _BLOCK:
            yield b"".join(gathered)
            gathered, size = [], 0
    if gathered:
        yield b"".join(gathered)


def _pieces(value: Any, portions: Portions) -> Iterator[bytes]:
    if not portions.is_large(value):
        yield jsonio.dumps(value)
    elif isinstance(value, Fields):
        exchange = value.unspelled()
        yield from _pieces(exchange, Portions(exchange))
    elif isinstance(value, str | LongText):
        yield from _text(value)
    elif isinstance(value, dict | list | tuple):
        yield from _container(value, portions)
    else:
        yield jsonio.dumps(value)


def _container(container: Any, portions: Portions) -> Iterator[bytes]:
    is_map = isinstance(container, dict)
    yield b"{" if is_map else b"["
    for start, portion in portions.of(container):
        key, first = next(iter(portion.items() if is_map else enumerate(portion)))
        if start:
            yield b","
        if not portions.is_large(first):
            yield jsonio.dumps(portion)[1:-1]
            continue
        if is_map:
            yield jsonio.dumps(key) + b":"
        yield from _pieces(first, portions)
    yield b"}" if is_map else b"]"


def _text(text: AnyText) -> Iterator[bytes]:
    yield b'"'
    for segment, times in segments_of(text):
        slices = (jsonio.dumps(segment[at : at + _BLOCK])[1:-1] for at in range(0, len(segment), _BLOCK))
        for pieces in [slices] if times == 1 else repeat([*slices], times):
            yield from pieces
    yield b'"'
