"""A body that went through a terminal or an editor, and may have lost its head."""

import re

from llmsim.client.response import Received
from llmsim.protocols.registry import read_reply
from llmsim.recording.importers.chunks import as_lines, as_stream, documents_in
from llmsim.recording.importers.saved import Note, as_bytes, is_aws_stream, is_json, saved_response
from llmsim.recording.importers.streams import mended_stream
from llmsim.wire.aws_events import AwsEventStream
from llmsim.wire.http import JSON

_STREAM = re.compile(r"\s*(data|event|id|retry|):")
_JSON = re.compile(r"\s*[{\[]")
_UNKNOWN = (
    "this is no event stream, JSON body, log of JSON chunks, HAR file, cassette or output of curl."
    " If text stands above or beside the response, remove it"
)


def read_body(known: Received, text: str, note: Note, is_untouched: bool) -> Received:
    """`known` has the ending and as much of the head as was saved.

    With `is_untouched` the text is as curl wrote it, so what is odd in it is the server's doing.
    """
    headers, content_type = known.headers, known.header("content-type") or ""
    broke, length = known.ended != "clean", known.header("content-length") or ""
    body = as_bytes(text)
    if (
        re.fullmatch("[0-9]{1,18}", length)
        and body[int(length) :].strip() in (b"", b"%")
        and len(body) >= int(length)
    ):
        if len(body) > int(length):
            note("What follows the body's Content-Length was left out.")
        body = body[: int(length)]
    elif not headers and (known.status is None or not is_untouched):
        content_type, body = _guessed(text, known, note)
        headers = [("content-type", content_type)]
    elif "event-stream" in content_type and _STREAM.match(text):
        body = as_bytes(mended_stream(text, note, broke=broke, is_untouched=is_untouched))
    elif "ndjson" in content_type and _JSON.match(text):
        body = as_lines(text, note, broke=broke, is_untouched=is_untouched)
    elif "json" in content_type and text.strip() and not broke and not is_json(body):
        _check_broken_json(text, note, is_untouched)
    elif (
        not content_type
        and not is_untouched
        and re.match(r"\s*[\w-]+: .*\n\s*\n", text)
        and not _STREAM.match(text)
    ):
        raise ValueError("there are blank lines among the headers: remove them")
    received = saved_response(known.status or 200, headers, body, note)
    _note_doubts(known, received, note)
    return received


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


def _check_broken_json(text: str, note: Note, is_untouched: bool) -> None:
    documents, rest = documents_in(text)
    if documents and rest and not _JSON.match(rest):
        raise ValueError("other text follows the JSON body: remove it")
    if rest and not is_untouched and "\n" in text.strip() and not re.match(r"\s*[{\[]+\s*\n", text):
        raise ValueError(
            "the JSON body is broken by a line end, as when a terminal wraps it: save it to a file"
        )
    note("The body is not one JSON document, and replays as it is.")


def _note_doubts(known: Received, received: Received, note: Note) -> None:
    """What the file does not say, and so may replay otherwise than it happened."""
    reading = read_reply(received.body, None, None)
    if known.status is None and not reading.choices:
        what = "is an error" if reading.error else "holds no answer that llmsim knows"
        note(f"The body {what}, and the file has no status. It replays with 200: check `http.status`.")
    elif (
        reading.choices
        and not (reading.terminated or reading.error)
        and known.ended == received.ended == "clean"
    ):
        note(
            "The stream lacks its last frame, and nothing says that the connection broke, so it ends cleanly."
        )
