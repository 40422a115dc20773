"""A body that went through a terminal or an editor, and may have lost its head."""

import re

from llmsim.client.response import Received
from llmsim.protocols.reading import BROKEN_JSON
from llmsim.protocols.registry import read_reply
from llmsim.recording.importers.chunks import as_lines, as_stream, documents_in
from llmsim.recording.importers.saved import (
    Note,
    as_bytes,
    declared_length,
    is_aws_stream,
    note_if_unfinished,
    saved_response,
)
from llmsim.recording.importers.streams import mended_stream
from llmsim.wire.aws_events import AwsEventStream
from llmsim.wire.http import JSON

_STREAM = re.compile(r"\s*(data|event|id|retry|):")
_JSON = re.compile(r"\s*[{\[]")
_INDENTED = re.compile(r"\s*[{\[]+\s*\n")
_HEADER = re.compile(r"\s*[\w-]+: .*\n\s*\n")
_UNKNOWN = (
    "this is no event stream, JSON body, log of JSON chunks, HAR file, cassette or output of curl."
    " If text stands above or beside the response, remove it"
)


def read_body(known: Received, text: str, note: Note, is_untouched: bool) -> Received:
    """`known` has the ending and as much of the head as was saved.

    With `is_untouched` the text is as curl wrote it, so what is odd in it is the server's doing.
    """
    headers = known.headers
    if known.status and not is_untouched and _HEADER.match(text) and not _STREAM.match(text):
        raise ValueError("there are blank lines among the headers: remove them")
    if not headers and not is_untouched:
        content_type, body = _guessed(text, known, note)
        headers = [("content-type", content_type)]
    else:
        body = _measured(text, known, note) or _mended(text, known, note, is_untouched)
    received = saved_response(known.status or 200, headers, body, note)
    if known.status is None and not (reading := read_reply(body, None, None)).choices:
        what = "holds no answer that llmsim knows" if reading.error in (None, BROKEN_JSON) else "is an error"
        note(f"The body {what}, and the file has no status. It replays with 200: check `http.status`.")
    if known.ended == "clean":
        note_if_unfinished(received, note)
    else:
        received.ended = known.ended
    return received


def _measured(text: str, known: Received, note: Note) -> bytes | None:
    """The body, if its Content-Length shows that it is all there."""
    body, length = as_bytes(text), declared_length(known)
    if length is None or known.chunked or len(body) < length or body[length:].strip() not in (b"", b"%"):
        return None
    if len(body) > length:
        note("What follows the body's Content-Length was left out.")
    return body[:length]


def _mended(text: str, known: Received, note: Note, is_untouched: bool) -> bytes:
    content_type, broke = known.header("content-type") or "", known.ended != "clean"
    if "event-stream" in content_type and _STREAM.match(text):
        return as_bytes(mended_stream(text, note, broke=broke, is_untouched=is_untouched))
    if "ndjson" in content_type and _JSON.match(text):
        return as_lines(text, note, broke=broke, is_untouched=is_untouched)
    if "json" in content_type and not broke:
        _check_json(text, is_untouched)
    return as_bytes(text)


def _guessed(text: str, known: Received, note: Note) -> tuple[str, bytes]:
    """The Content-Type and the body."""
    broke = known.ended != "clean"
    if is_aws_stream(as_bytes(text)):
        return AwsEventStream.content_type, as_bytes(text)
    if _STREAM.match(text):
        return "text/event-stream", as_bytes(mended_stream(text, note, broke=broke, is_untouched=False))
    if _JSON.match(text):
        return as_stream(text, note, broke=broke) or (JSON, as_bytes(text))
    if known.status is None:
        raise ValueError(_UNKNOWN)
    return "text/plain", as_bytes(text)


def _check_json(text: str, is_untouched: bool) -> None:
    documents, rest = documents_in(text)
    if documents and rest and not _JSON.match(rest):
        raise ValueError("other text follows the JSON body: remove it")
    if not is_untouched and not _JSON.match(text) and '\n{"' in text:
        raise ValueError("other text stands above the JSON body: remove it")
    if _JSON.match(rest) and not is_untouched and "\n" in text.strip() and not _INDENTED.match(text):
        raise ValueError("the JSON body is broken by a line end, as when a terminal wraps it: join its lines")
