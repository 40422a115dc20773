"""What HAR files and cassettes share: a list of exchanges, of which only some can be replayed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.importers.saved import Note
from llmsim.wire.http import HeaderList

_LISTED = 10  # Entries that one note names.


class LeftOut(Exception):
    """An entry is sound, but the file lacks what a replay needs."""


def read_entries(
    numbered: Iterable[tuple[int, Any]], read: Callable[[Any, Note], Capture | None], kind: str, note: Note
) -> list[Capture]:
    """`read` gives None for an entry that is no API call. Entries with the same note share its line."""
    captures, others, notes = [], 0, defaultdict[str, list[int]](list)
    for number, entry in numbered:
        said: list[str] = []
        try:
            capture = read(entry, said.append)
        except LeftOut as reason:
            said = [f"Left out: {reason}."]
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
            what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"entry {number} is not a {kind} entry: {what}") from None
        else:
            others += capture is None
            captures += [capture] if capture else []
        for text in said:
            notes[text].append(number)
    for text, numbers in notes.items():
        more = f" and {len(numbers) - _LISTED} more" if len(numbers) > _LISTED else ""
        note(
            f"{'Entries' if numbers[1:] else 'Entry'} {', '.join(map(str, numbers[:_LISTED]))}{more}: {text}"
        )
    if others:
        note(f"Entries left out, as no POST and no JSON or event stream: {others}.")
    if not captures:
        raise ValueError(f"this {kind} file has no API call with its response")
    return captures


def is_api_call(method: str, content_type: str | None) -> bool:
    return method == "POST" or bool(re.search("json|event-?stream", content_type or ""))


def checked_status(status: Any) -> int:
    if int(status) > 599:
        raise ValueError(f"{status} is not an HTTP status")
    if int(status) < 200:
        raise LeftOut("its response is not in the file")
    return int(status)


def request_of(method: str, url: str, headers: HeaderList, body: bytes) -> Asked:
    parts = urlsplit(url)
    if parts.path and not parts.path.startswith("/"):
        raise ValueError("its URL begins with neither a scheme nor a slash")
    return Asked(method, f"{parts.path or '/'}?{parts.query}", headers, body)


def capture_of(asked: Asked, received: Received, note: Note) -> Capture:
    """Some tools do not save a request's body, and a rule for an empty one would never answer."""
    if (
        asked.body
        or asked.method != "POST"
        or Received(headers=asked.headers).header("content-length") == "0"
    ):
        return Capture(asked, received)
    note("The request's body is not in the file, so the rule answers any request on its route.")
    return Capture(asked, received, match="route")


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
