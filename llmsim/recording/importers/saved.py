"""What the importers share: a response from a saved body, which has lost its chunks."""

import re
from contextlib import suppress
from itertools import pairwise

from llmsim.client.response import Received
from llmsim.wire.http import HeaderList

_FRAME_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")


def saved_response(status: int, headers: HeaderList, body: bytes, measured: bool = True) -> Received:
    """A response whose chunks were not saved. With `measured`, a body short of its length was cut off."""
    received = Received(status, headers, ended="clean")
    declared = received.header("content-length") or ""
    dropped = {"content-length", "transfer-encoding"}
    if received.header("content-encoding") and _is_text(body):  # The tool that saved it has unpacked it.
        declared, dropped = "", dropped | {"content-encoding"}
    streams = "event-stream" in (received.header("content-type") or "") and "content-encoding" not in (
        {name.lower() for name, _ in headers} - dropped
    )
    chunked = received.chunked or (streams and not declared)
    length = len(body)
    if measured and not chunked and declared.isdecimal() and int(declared) > length:
        length, received.ended = int(declared), "close"
    received.headers = [(name, value) for name, value in headers if name.lower() not in dropped]
    received.headers.append(("transfer-encoding", "chunked") if chunked else ("content-length", str(length)))
    edges = [0, *(end.end() for end in _FRAME_END.finditer(body) if streams and chunked), len(body)]
    received.chunks = [body[start:stop] for start, stop in pairwise(edges) if stop > start]
    return received


def _is_text(body: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return "\0" not in body.decode()
    return False
