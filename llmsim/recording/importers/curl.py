"""The output of curl, with the head if it was run with `-i`."""

import re

from llmsim.client.response import Received, ResponseReader, parse_head
from llmsim.recording.importers.saved import saved_response
from llmsim.wire.http import HeaderList

HEAD = re.compile(rb"HTTP/[\d.]+ \d{3}.*?(\r?\n\r?\n|\Z)", re.DOTALL)
_CURL_ERROR = re.compile(rb"curl: \((18|52|56|92|28)\) [^\n]*\n?\Z")
_CURL_ENDINGS = {b"56": "reset", b"28": "open"}


def read_curl(data: bytes) -> Received:
    # The heads of a proxy's tunnel, `100 Continue` and redirects come before the one that counts.
    while head := HEAD.match(data):
        (status, headers), data = parse_head(head[0]), data[head.end() :]
    if status < 200:
        raise ValueError(f"the capture ends after the status {status}, with no response")
    if Received(headers=headers).chunked and re.match(rb"[0-9a-fA-F]+\r\n", data):  # curl --raw
        reader = ResponseReader()
        reader.feed(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + _CURL_ERROR.sub(b"", data))
        reader.close()
        return Received(status, headers, reader.received.chunks, reader.received.ended)
    return with_ending(status, headers, data)


def with_ending(status: int, headers: HeaderList, body: bytes) -> Received:
    """curl's complaint, if it was saved too, tells how the connection ended."""
    complaint = _CURL_ERROR.search(body, max(0, len(body) - 500))
    received = saved_response(status, headers, body[: complaint.start()] if complaint else body)
    if complaint:
        received.ended = _CURL_ENDINGS.get(complaint[1], "close")  # type: ignore[assignment]
    return received
