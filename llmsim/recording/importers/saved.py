"""What the importers share: a response from a saved body, which has lost its chunks."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from llmsim import jsonio, limits
from llmsim.client.response import Received
from llmsim.protocols.registry import read_reply
from llmsim.wire.aws_messages import AwsMessage, pieces_of
from llmsim.wire.http import HeaderList

Note = Callable[[str], object]

_FRAME_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_PLAIN_START = re.compile(rb'\s*(\[?\s*\{\s*"|data:|event:)')
_NOT_DECODED = "\ufffd".encode()  # What a tool leaves of a byte when it saves binary data as text.
_GZIP, _GZIP_OR_ZLIB, _BARE_DEFLATE = b"\x1f\x8b", 47, -15


def saved_response(
    status: int, headers: HeaderList, body: bytes, note: Note, measured: bool = True
) -> Received:
    """A response with a frame in each chunk. With `measured`, a body short of its length was cut off."""
    received = Received(status, headers, ended="clean")
    declared = received.header("content-length") or ""
    dropped = {"content-length", "transfer-encoding"}
    frames = None
    encoding = received.header("content-encoding")
    plain = _unpacked(body, encoding, note) if encoding else body
    if plain is not None:
        if encoding:
            body, declared, dropped = plain, "", dropped | {"content-encoding"}
        frames = _frames(body, received.header("content-type") or "")
    chunked = received.chunked or (frames is not None and not declared)
    length = len(body)
    if measured and not chunked and re.fullmatch("[0-9]{1,18}", declared) and int(declared) != length:
        if int(declared) > length and not is_whole(body):
            length, received.ended = int(declared), "close"
            note("The body is shorter than its Content-Length, so it replays as cut off.")
        else:
            note("Content-Length was corrected to fit the body.")
    received.headers = [(name, value) for name, value in headers if name.lower() not in dropped]
    received.headers.append(("transfer-encoding", "chunked") if chunked else ("content-length", str(length)))
    received.chunks = [chunk for chunk in (frames if frames and chunked else [body]) if chunk]
    return received


def as_bytes(text: str) -> bytes:
    """Those of the file, also where they were not text."""
    return text.encode("utf-8", "surrogateescape")


def is_json(data: bytes) -> bool:
    try:
        jsonio.loads(data)
    except ValueError:
        return False
    return True


def is_whole(body: bytes) -> bool:
    """Whether it is a JSON document, or a stream with its last frame."""
    if is_json(body):
        return True
    reading = read_reply(body, None, None)
    return reading.terminated and reading.error is None


def has_prose(head: str) -> bool:
    """Whether the body under this head is text in which any line may stand."""
    return bool(re.search(r"^content-type: *text/(?!event-stream)", head, re.IGNORECASE | re.MULTILINE))


def is_aws_stream(data: bytes) -> bool:
    return isinstance(next(pieces_of(data), None), AwsMessage)


def is_text(data: bytes) -> bool:
    """It may be cut inside its last character."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data":
            return False
    return b"\0" not in data


def _unpacked(body: bytes, encoding: str, note: Note) -> bytes | None:
    """None if it stays packed. Most tools unpack a body and keep its header."""
    if body.startswith(b"\x1f" + _NOT_DECODED):
        raise ValueError("its gzip body was saved as text, which destroyed it")
    if not body.startswith(_GZIP) and (is_text(body) or _PLAIN_START.match(body) or is_aws_stream(body)):
        return body
    for form in (_GZIP_OR_ZLIB, _BARE_DEFLATE) if encoding.lower() in ("gzip", "x-gzip", "deflate") else ():
        unpacker = zlib.decompressobj(form)
        with suppress(zlib.error):
            plain = unpacker.decompress(body, limits.SCENARIO_BYTES)
            if unpacker.eof and not unpacker.unused_data:
                note(f"The {encoding.lower()} body was unpacked.")
                return plain
    if encoding.lower() in ("gzip", "x-gzip", "identity") and not body.startswith(_GZIP[:1]):
        return body
    note(f"The body cannot be unpacked, so it stays `{encoding}`, and no credential in it can be masked.")
    return None


def _frames(body: bytes, content_type: str) -> list[bytes] | None:
    """None if it is no stream."""
    if "event-stream" in content_type:
        edges = [0, *(end.end() for end in _FRAME_END.finditer(body)), len(body)]
        return [body[start:stop] for start, stop in pairwise(edges)]
    if "ndjson" in content_type or "jsonl" in content_type:
        return body.splitlines(keepends=True)
    if "amazon.eventstream" in content_type:
        if _NOT_DECODED in body and not is_aws_stream(body):
            raise ValueError("its binary event stream was saved as text, which destroyed it")
        return [piece.data for piece in pieces_of(body)]
    return None
