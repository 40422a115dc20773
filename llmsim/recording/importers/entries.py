"""What HAR files and cassettes share: a list of exchanges, of which only some can be replayed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.importers.saved import Note, NotSaved, declared_length, note_if_unfinished
from llmsim.wire.http import HeaderList

_LISTED = 10  # Entries that one note names.


def read_entries(
    numbered: Iterable[tuple[int, Any]],
    read_request: Callable[[Any], Asked],
    read_response: Callable[[Any, Asked, Note], Received | None],
    kind: str,
    note: Note,
) -> list[Capture]:
    """`read_response` gives None if the entry is no API call. Entries with the same note share its line."""
    captures, others, notes = list[Capture](), 0, defaultdict[str, list[int]](list)
    credentials = HeaderList()  # Of the entries that are left out. Another's reply may repeat them.
    for number, entry in numbered:
        said, received = list[str](), None
        try:
            asked = read_request(entry)
            received = read_response(entry, asked, said.append)
            others += received is None
        except NotSaved as reason:
            said = [f"Left out: {reason}."]
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError) as error:
            what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"entry {number} is not a {kind} entry: {what}") from None
        if received is None:
            credentials += [("api-key", value) for value in asked.credentials()]
        else:
            captures.append(_capture(asked, received, said.append))
        for text in said:
            notes[text].append(number)
    for text, numbers in notes.items():
        note(f"{_listed(numbers)}: {text}")
    if others:
        note(f"Entries left out, as no POST and no JSON or event stream: {others}.")
    if not captures or captures[0].asked is None:
        raise ValueError(f"this {kind} file has no API call with its response")
    captures[0].asked.headers += credentials
    return captures


def _listed(numbers: list[int]) -> str:
    more = f" and {len(numbers) - _LISTED} more" if len(numbers) > _LISTED else ""
    return f"{'Entries' if numbers[1:] else 'Entry'} {', '.join(map(str, numbers[:_LISTED]))}{more}"


def is_api_call(method: str, content_type: str | None) -> bool:
    return method == "POST" or bool(re.search("json|event-?stream", content_type or ""))


def checked_status(status: Any) -> int:
    if not re.fullmatch(r"-?\d+(\.0)?", str(status)):
        raise ValueError("its status is no number")
    if int(status) > 599:
        raise ValueError(f"{status} is not an HTTP status")
    if int(status) < 200:
        raise NotSaved("its response is not in the file")
    return int(status)


def request_of(method: str, url: str, headers: HeaderList, body: bytes) -> Asked:
    if not re.fullmatch("[A-Za-z-]+", method):
        raise ValueError(f"its method, {method!r:.20}, is not one of HTTP")
    if not isinstance(url, str):
        raise ValueError("its URL is no text")
    try:
        parts = urlsplit(url)
    except ValueError:  # Its words may hold a password.
        raise ValueError("its URL has no valid host") from None
    if parts.path and not parts.path.startswith("/"):
        raise ValueError("its URL begins with neither a scheme nor a slash")
    # Credentials are learned from any URL in a header, and this one may have a login.
    return Asked(method.upper(), f"{parts.path or '/'}?{parts.query}", [*headers, ("referer", url)], body)


def _capture(asked: Asked, received: Received, note: Note) -> Capture:
    """Some tools do not save a request's body, and a rule for an empty one would never answer."""
    note_if_unfinished(received, note)
    if asked.body or asked.method != "POST" or declared_length(Received(headers=asked.headers)) == 0:
        return Capture(asked, received)
    note("The request's body is not in the file, so the rule answers any request on its route.")
    return Capture(asked, received, match="route")
