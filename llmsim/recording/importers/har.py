"""HAR files, as browsers, proxies, Playwright and Polly.JS write them."""

import re
from base64 import b64decode
from contextlib import suppress
from datetime import datetime
from typing import Any

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.importers.entries import checked_status, is_api_call, read_entries, request_of
from llmsim.recording.importers.saved import (
    ENDINGS,
    Note,
    NotSaved,
    as_bytes,
    is_aws_stream,
    is_whole,
    saved_response,
)
from llmsim.wire.http import JSON, HeaderList

_HEX_PIECES = re.compile(r'\["[0-9a-f]+"(,"[0-9a-f]+")*\]')
_CHARSET = re.compile(r'charset="?([\w.:-]+)', re.IGNORECASE)
_UTF8 = re.compile("utf-?8", re.IGNORECASE)
_AS_LATIN_1 = {ord(bytes([n]).decode("cp1252", "ignore") or chr(n)): n for n in range(0x80, 0xA0)}
_LEFT = re.compile("ABORTED|cancel", re.IGNORECASE)  # In each browser's words, the page gave up.


def read_har(log: dict[str, Any], note: Note) -> list[Capture]:
    entries = log.get("entries")
    numbered = [*enumerate(entries if isinstance(entries, list) else (), 1)]
    return read_entries(_by_time(numbered, note), _request, _response, "HAR", note)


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


def _request(entry: dict[str, Any]) -> Asked:
    request = entry["request"]
    sent = request.get("postData") or {}
    body = _decoded(sent, is_packed=False) or as_bytes(sent.get("text") or "")
    cookies = [("cookie", f"{one['name']}={one['value']}") for one in request.get("cookies") or ()]
    return request_of(request["method"], request["url"], _headers(request) + cookies, body)


def _response(entry: dict[str, Any], asked: Asked, note: Note) -> Received | None:
    response = entry["response"]
    content, head = response.get("content") or {}, Received(headers=_headers(response))
    if "/" in (content.get("mimeType") or "") and head.header("content-type") is None:
        head.headers.append(("content-type", content["mimeType"]))
    if not is_api_call(asked.method, head.header("content-type")):
        return None
    status, measured = checked_status(response["status"]), asked.method != "HEAD"
    body = _decoded(content, is_packed=bool(head.header("content-encoding")))
    if body is None:
        body = _encoded(content.get("text") or "", head.header("content-type") or "", note)
    received = saved_response(status, head.headers, body, note, measured)
    if measured and status not in (204, 304) and head.header("content-length") != "0":
        _check_saved(content, received, note)
    if error := response.get("_error") or response.get("_failureText"):  # Chromium's, or Playwright's.
        received.ended = "reset" if "RESET" in error.upper() else "open" if _LEFT.search(error) else "close"
        note(f"By the browser's error, the reply ends {ENDINGS[received.ended]}.")
    timings = entry.get("timings") or {}
    wait, receive = (max(0.0, float(timings.get(key) or 0)) / 1000 for key in ("wait", "receive"))
    count = len(received.chunks)
    received.head_time, received.times = wait, [wait + receive * (i + 1) / count for i in range(count)]
    return received


def _decoded(content: dict[str, Any], is_packed: bool) -> bytes | None:
    """None if it was saved as text. Polly.JS saves a list of pieces, in base64 or before version 6 in hex."""
    text, encoding = content.get("text") or "", content.get("encoding")
    if content.get("_isBinary") or (is_packed and _HEX_PIECES.fullmatch(text)):
        encoding = encoding or "hex"
    if not encoding or _UTF8.fullmatch(encoding):
        return None
    pieces = jsonio.loads(as_bytes(text)) if text.startswith("[") else [text]
    if encoding == "base64":
        return b"".join([b64decode("".join(piece.split()), validate=True) for piece in pieces])
    if encoding == "hex":
        return b"".join(map(bytes.fromhex, pieces))
    raise ValueError("its text is in neither base64 nor hex, yet has an `encoding`")


def _encoded(text: str, content_type: str, note: Note) -> bytes:
    """The bytes that a text was decoded from."""
    if charset := _CHARSET.search(content_type):
        return text.encode(charset[1], "surrogateescape")
    # With no charset named, Chromium and mitmproxy take all but JSON for Windows-1252 or Latin-1.
    if not text.isascii() and not content_type.startswith(JSON):
        with suppress(UnicodeEncodeError):
            data = text.translate(_AS_LATIN_1).encode("latin-1")
            if is_aws_stream(data) or "\ufffd" not in data.decode("utf-8", "replace"):
                note("The body was saved as if it were Latin-1, and got its own bytes back.")
                return data
    return as_bytes(text)


def _check_saved(content: dict[str, Any], received: Received, note: Note) -> None:
    """Tools drop bodies, and cut long ones short, with no word of it."""
    text, size = content.get("text"), int(content.get("size") or 0)
    if not text and ("_file" in content or "_sha1" in content):
        raise NotSaved('its body is in another file. Have Playwright record with the content "embed"')
    if not text and (text is None or "size" in content):
        if size > 0 or (received.status or 0) < 300:
            raise NotSaved("its response is not in the file. Export it with content")
        note("The file has no body for this status, so it replays with none.")
    elif size > max(len(received.body), len(as_bytes(text or ""))):
        if not is_whole(received.body):
            raise NotSaved("the file has only the start of its body, as the tool that saved it has a limit")
        note("The body is whole but shorter than its `size`, as if it was edited.")


def _headers(message: dict[str, Any]) -> HeaderList:
    """Polly.JS may save a list as a value."""
    pairs = [(str(header["name"]), header["value"]) for header in message.get("headers") or ()]
    return [
        (name, str(one)) for name, value in pairs for one in (value if isinstance(value, list) else [value])
    ]
