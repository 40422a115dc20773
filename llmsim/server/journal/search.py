"""Whether an exchange has some text in it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from llmsim import jsonio, limits
from llmsim.judging.texts import text_of
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.slices import slice_of


def has_text(found: Examination, wanted: str) -> bool:
    """In any case. `#12` finds only the exchange of that number."""
    if wanted.startswith("#") and wanted[1:].isdecimal():
        return wanted == f"#{found.record.ordinal}"
    wanted = wanted.casefold()
    return any(wanted in text.casefold() for text in _texts(found))


def _texts(found: Examination) -> Iterator[str]:
    """Those that are quickest to get come first."""
    record = found.record
    yield f"{record.method} {record.path}\n{record.rule or ''}\n{record.status or ''}"
    yield record.body.decode("utf-8", "replace")
    if b"\\" in record.body:
        with suppress(ValueError):
            yield from _strings(jsonio.loads(record.body))
    for choice in found.choices:
        for part in choice.parts:
            yield part.call.name if part.call else ""
            yield slice_of(text_of(part), 0, limits.SENT_BYTES // len(found.choices))
    yield from (f"{problem.kind} {problem.message}" for problem in found.problems)
    yield found.decoded or found.plain.decode("utf-8", "replace")


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
