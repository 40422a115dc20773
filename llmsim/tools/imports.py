"""Read saved traffic: a HAR file, the output of `curl -i`, or a response's body alone."""

import codecs
import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from llmsim import jsonio
from llmsim.tools.capture import Asked, Capture
from llmsim.tools.http_reading import Received, ResponseReader, parse_head
from llmsim.wire.http import Headers

_HEAD = re.compile(rb"HTTP/[\d.]+ \d{3}.*?(\r?\n\r?\n|\Z)", re.DOTALL)
_FRAME_END = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_STREAM = re.compile(rb"\s*(data|event|id|retry|):")
_CURL_ERROR = re.compile(rb"curl: \((18|52|56|92|28)\) [^\n]*\n?\Z")
_CURL_ENDINGS = {b"56": "reset", b"28": "open"}


def read_captures(data: bytes, note: Callable[[str], object]) -> list[Capture]:
    """Raises a ValueError that says what is wrong with the file. `note` hears of what is left out."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if _HEAD.match(data):
        return [Capture(None, _curl(data))]
    if _STREAM.match(data):
        return [Capture(None, _with_ending(200, [("content-type", "text/event-stream")], data))]
    if not data.lstrip().startswith((b"{", b"[")):
        raise ValueError("this is no event stream, JSON body, HAR file or output of `curl -i`")
    try:
        document = jsonio.loads(data)
    except ValueError as error:
        raise ValueError(f"this starts as JSON, and is not: {error}") from None
    if isinstance(document, dict) and isinstance(document.get("log"), dict):
        return _har(document["log"], note)
    return [Capture(None, _response(200, [("content-type", "application/json")], data))]


def _curl(data: bytes) -> Received:
    # The heads of a proxy's tunnel, `100 Continue` and redirects come before the one that counts.
    while head := _HEAD.match(data):
        (status, headers), data = parse_head(head[0]), data[head.end() :]
    if status < 200:
        raise ValueError(f"the capture ends after the status {status}, with no response")
    if Received(headers=headers).chunked and re.match(rb"[0-9a-fA-F]+\r\n", data):  # curl --raw
        reader = ResponseReader()
        reader.feed(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n" + _CURL_ERROR.sub(b"", data))
        reader.close()
        return Received(status, headers, reader.received.chunks, reader.received.ended)
    return _with_ending(status, headers, data)


def _with_ending(status: int, headers: Headers, body: bytes) -> Received:
    """curl's complaint, if it was saved too, tells how the connection ended."""
    complaint = _CURL_ERROR.search(body, max(0, len(body) - 500))
    received = _response(status, headers, body[: complaint.start()] if complaint else body)
    if complaint:
        received.ended = _CURL_ENDINGS.get(complaint[1], "close")  # type: ignore[assignment]
    return received


def _response(status: int, headers: Headers, body: bytes, measured: bool = True) -> Received:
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


def _har(log: dict[str, Any], note: Callable[[str], object]) -> list[Capture]:
    captures, others = [], 0
    entries = log.get("entries")
    for number, entry in enumerate(entries if isinstance(entries, list) else (), 1):
        try:
            content = entry["response"].get("content") or {}
            if entry["request"]["method"] != "POST" and not re.search(
                "json|event-stream", content.get("mimeType") or ""
            ):
                others += 1
            elif entry["response"]["status"] < 200 or ("text" not in content and content.get("size", 0) > 0):
                note(f"Entry {number} is left out: its response is not in the file.")
            else:
                captures.append(_entry(entry, content))
        except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
            what = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"entry {number} is not a HAR entry: {what}") from None
    if others:
        note(f"Entries left out, as no POST and no JSON or event stream: {others}.")
    if not captures:
        raise ValueError("this HAR file has no API call with its response: export it with content")
    return captures


def _entry(entry: dict[str, Any], content: dict[str, Any]) -> Capture:
    request, response = entry["request"], entry["response"]
    url, sent = urlsplit(request["url"]), (request.get("postData") or {}).get("text", "")
    asked = Asked(request["method"], f"{url.path or '/'}?{url.query}", _headers(request), _encoded(sent))
    text = content.get("text", "")
    body = b64decode(text) if content.get("encoding") == "base64" else _encoded(text)
    headers = _headers(response)
    if content.get("mimeType") and Received(headers=headers).header("content-type") is None:
        headers.append(("content-type", content["mimeType"]))
    received = _response(int(response["status"]), headers, body, measured=asked.method != "HEAD")
    if error := response.get("_error"):  # Chromium's.
        received.ended = "reset" if "RESET" in error else "open" if "ABORTED" in error else "close"
    timings = entry.get("timings") or {}
    wait, receive = (max(0.0, float(timings.get(key) or 0)) / 1000 for key in ("wait", "receive"))
    count = len(received.chunks)
    received.head_time, received.times = wait, [wait + receive * (i + 1) / count for i in range(count)]
    return Capture(asked, received)


def _headers(message: dict[str, Any]) -> Headers:
    return [(str(header["name"]), str(header["value"])) for header in message.get("headers") or ()]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
