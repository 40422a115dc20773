"""HAR files, as browsers, proxies, Playwright and Polly.JS write them."""

import re
from base64 import b64decode
from datetime import datetime
from typing import Any

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.recording.capture import Capture
from llmsim.recording.importers.entries import (
    LeftOut,
    capture_of,
    checked_status,
    encoded,
    is_api_call,
    read_entries,
    request_of,
)
from llmsim.recording.importers.saved import Note, is_whole, saved_response
from llmsim.wire.http import HeaderList

_HEX_PIECES = re.compile(r'\["[0-9a-f]+"(,"[0-9a-f]+")*\]')
_CHARSET = re.compile(r'charset="?([\w.:-]+)', re.IGNORECASE)
_LEFT = re.compile("ABORTED|cancel", re.IGNORECASE)  # In each browser's words, the page gave up.


def read_har(log: dict[str, Any], note: Note) -> list[Capture]:
    entries = log.get("entries")
    numbered = [*enumerate(entries if isinstance(entries, list) else (), 1)]
    return read_entries(_by_time(numbered, note), _entry, "HAR", note)


def _by_time(numbered: list[tuple[int, Any]], note: Note) -> list[tuple[int, Any]]:
    """The format leaves it to the reader to sort them."""
    try:
        ordered = sorted(numbered, key=lambda pair: datetime.fromisoformat(pair[1]["startedDateTime"]))
    except (KeyError, TypeError, ValueError):
        if len(numbered) > 1:
            note("The entries' times are missing or do not compare, so the file's order is kept.")
        return numbered
    if ordered != numbered:
        note("The entries were put in the order of their times.")
    return ordered


def _entry(entry: dict[str, Any], note: Note) -> Capture | None:
    request, response = entry["request"], entry["response"]
    content, headers = response.get("content") or {}, _headers(response)
    if "/" in (content.get("mimeType") or "") and Received(headers=headers).header("content-type") is None:
        headers.append(("content-type", content["mimeType"]))
    head = Received(headers=headers)
    if not is_api_call(request["method"], head.header("content-type")):
        return None
    sent = request.get("postData") or {}
    asked = request_of(request["method"], request["url"], _headers(request), _bytes(sent, Received()))
    status, measured = checked_status(response["status"]), asked.method != "HEAD"
    received = saved_response(status, headers, _bytes(content, head), note, measured)
    if measured and status not in (204, 304) and head.header("content-length") != "0":
        _check_saved(content, received, note)
    if error := response.get("_error") or response.get("_failureText"):  # Chromium's, or Playwright's.
        received.ended = "reset" if "RESET" in error.upper() else "open" if _LEFT.search(error) else "close"
        outcome = "stalls" if received.ended == "open" else "is cut off"
        note(f"The browser reported {error}, so the reply {outcome}.")
    timings = entry.get("timings") or {}
    wait, receive = (max(0.0, float(timings.get(key) or 0)) / 1000 for key in ("wait", "receive"))
    count = len(received.chunks)
    received.head_time, received.times = wait, [wait + receive * (i + 1) / count for i in range(count)]
    return capture_of(asked, received, note)


def _bytes(content: dict[str, Any], head: Received) -> bytes:
    """Polly.JS saves a packed body as a list of pieces: in hex before its version 6, and since in base64."""
    text, encoding = content.get("text") or "", content.get("encoding")
    if content.get("_isBinary") or (head.header("content-encoding") and _HEX_PIECES.fullmatch(text)):
        encoding = encoding or "hex"
    if not encoding or re.fullmatch("utf-?8", encoding, re.IGNORECASE):
        charset = _CHARSET.search(head.header("content-type") or "")  # The text was decoded from it.
        is_other = charset and not re.fullmatch("utf-?8", charset[1], re.IGNORECASE)
        return text.encode(charset[1]) if charset and is_other else encoded(text)
    pieces = jsonio.loads(encoded(text)) if text.startswith("[") else [text]
    if encoding == "base64":
        return b"".join([b64decode("".join(piece.split()), validate=True) for piece in pieces])
    if encoding == "hex":
        return b"".join(map(bytes.fromhex, pieces))
    raise ValueError(f"its text is in the unknown encoding {encoding!r}")


def _check_saved(content: dict[str, Any], received: Received, note: Note) -> None:
    """Tools drop bodies, and cut long ones short, with no word of it."""
    text, size = content.get("text"), content.get("size") or 0
    if not text and ("_file" in content or "_sha1" in content):
        raise LeftOut('its body is in another file. Have Playwright record with the content "embed"')
    if not text and (text is None or "size" in content):
        if size > 0 or (received.status or 0) < 300:
            raise LeftOut("its response is not in the file. Export it with content")
        note("The file has no body for this status, so it replays with none.")
    elif size > max(len(received.body), len(encoded(text or ""))):
        if not is_whole(received.body):
            raise LeftOut("the file has only the start of its body, as the tool that saved it has a limit")
        note("The body is whole but shorter than its `size`, as if it was edited.")


def _headers(message: dict[str, Any]) -> HeaderList:
    """Polly.JS may save a list as a value."""
    pairs = [(str(header["name"]), header["value"]) for header in message.get("headers") or ()]
    return [
        (name, str(one)) for name, value in pairs for one in (value if isinstance(value, list) else [value])
    ]
