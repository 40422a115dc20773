"""What the importers share: a response from a saved body, which has lost its chunks."""

import re
from collections.abc import Callable
from itertools import pairwise

from llmsim import jsonio
from llmsim.client.response import Received
from llmsim.protocols.registry import read_reply
from llmsim.recording.unpacking import unpacked
from llmsim.wire.aws_messages import AwsMessage, pieces_of
from llmsim.wire.http import JSON, HeaderList

Note = Callable[[str], object]

ENDINGS = {"reset": "with a reset", "open": "in a stall", "close": "with a close, and the body unfinished"}

_FRAME_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_PLAIN_START = re.compile(rb'\s*(\[?\s*\{\s*"|data:|event:)')
_GZIP_AS_TEXT = re.compile(rb"\x1f(\xef\xbf\xbd|\xc2\x8b)?\x08")  # Its second byte is no UTF-8.


class NotSaved(ValueError):
    """The file is sound, but the tool that wrote it did not keep what a replay needs."""


def saved_response(
    status: int, headers: HeaderList, body: bytes, note: Note, measured: bool = True
) -> Received:
    """A response with a frame in each chunk. With `measured`, a body short of its length was cut off."""
    received = Received(status, headers, ended="clean")
    declared = declared_length(received)
    dropped = {"content-length", "transfer-encoding"}
    plain = _plain(received, body, note)
    if plain is not None and received.header("content-encoding"):
        body, declared, dropped = plain, None, dropped | {"content-encoding"}
    frames = None if plain is None else _frames(body, received.header("content-type") or "")
    chunked = received.chunked or (frames is not None and declared is None)
    length = len(body)
    if measured and not chunked and declared is not None and declared != length:
        if declared > length and not is_whole(body):
            length, received.ended = declared, "close"
            note("The body is shorter than its Content-Length, so it replays as cut off.")
        else:
            note("Content-Length was corrected to fit the body.")
    received.headers = [(name, value) for name, value in headers if name.lower() not in dropped]
    received.headers.append(("transfer-encoding", "chunked") if chunked else ("content-length", str(length)))
    received.chunks = [chunk for chunk in (frames if frames and chunked else [body]) if chunk]
    return received


def declared_length(head: Received) -> int | None:
    length = head.header("content-length") or ""
    return int(length) if re.fullmatch("[0-9]{1,18}", length) else None


def note_if_unfinished(received: Received, note: Note) -> None:
    """Many tools keep no word of a break, so such a body may replay otherwise than it happened."""
    if received.ended != "clean" or not received.chunks or received.header("content-encoding"):
        return
    reading = read_reply(received.body, None, None)
    if reading.choices and not (reading.terminated or reading.error):
        note("The stream stops before its protocol's end. Nothing says that it broke, so it ends cleanly.")
    elif (received.header("content-type") or "").startswith(JSON) and not jsonio.is_json(received.body):
        note("The body is not one JSON document, and replays as it is.")


def as_bytes(text: str) -> bytes:
    """Those of the file, also where they were not text."""
    return text.encode("utf-8", "surrogateescape")


def is_whole(body: bytes) -> bool:
    """Whether it is a JSON document, or a stream with its last frame."""
    if jsonio.is_json(body):
        return True
    reading = read_reply(body, None, None)
    return reading.terminated and reading.error is None


def has_prose(head: str) -> bool:
    """Whether the body under this head is text in which any line may stand."""
    return bool(re.search(r"^content-type: *text/(?!event-stream)", head, re.IGNORECASE | re.MULTILINE))


def is_aws_stream(data: bytes) -> bool:
    return isinstance(next(pieces_of(data), None), AwsMessage)


def is_utf8(data: bytes) -> bool:
    """It may be cut inside its last character."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data"
    return True


def is_text(data: bytes) -> bool:
    return is_utf8(data) and b"\0" not in data


def _plain(head: Received, body: bytes, note: Note) -> bytes | None:
    """None if it stays packed. Most tools unpack a body and keep its header."""
    encoding = head.header("content-encoding")
    if encoding and _GZIP_AS_TEXT.match(body):
        raise NotSaved("its gzip body was saved as text, which destroyed it")
    if not encoding or is_text(body) or _PLAIN_START.match(body) or is_aws_stream(body):
        return body
    plain = unpacked(Received(headers=head.headers, chunks=[body]))
    if plain is None:
        note("The body cannot be unpacked, so it stays compressed, and no credential in it can be masked.")
        return None
    if plain.body != body:
        note("The compressed body was unpacked.")
    return plain.body


def _frames(body: bytes, content_type: str) -> list[bytes] | None:
    """None if it is no stream."""
    if "event-stream" in content_type:
        edges = [0, *(end.end() for end in _FRAME_END.finditer(body)), len(body)]
        return [body[start:stop] for start, stop in pairwise(edges)]
    if "ndjson" in content_type or "jsonl" in content_type:
        return body.splitlines(keepends=True)
    if "amazon.eventstream" in content_type:
        pieces = [*pieces_of(body)]
        is_damaged = not all(one.is_sound if isinstance(one, AwsMessage) else one.promised for one in pieces)
        if is_damaged and b":message-type" in body and is_utf8(body):  # Checksums make a real one no UTF-8.
            raise NotSaved("its binary event stream was saved as text, which destroyed it")
        return [piece.data for piece in pieces]
    return None
