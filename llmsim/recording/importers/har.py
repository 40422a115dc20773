"""HAR files, as browsers and proxies export them."""

import re
from base64 import b64decode
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from llmsim.client.response import Received
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.importers.saved import saved_response
from llmsim.wire.http import HeaderList


def read_har(log: dict[str, Any], note: Callable[[str], object]) -> list[Capture]:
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
    if url.path and not url.path.startswith("/"):
        raise ValueError("its URL begins with neither a scheme nor a slash")
    if response["status"] > 599:
        raise ValueError(f"{response['status']} is not an HTTP status")
    asked = Asked(request["method"], f"{url.path or '/'}?{url.query}", _headers(request), _encoded(sent))
    text = content.get("text", "")
    body = b64decode(text) if content.get("encoding") == "base64" else _encoded(text)
    headers = _headers(response)
    if content.get("mimeType") and Received(headers=headers).header("content-type") is None:
        headers.append(("content-type", content["mimeType"]))
    received = saved_response(int(response["status"]), headers, body, measured=asked.method != "HEAD")
    if error := response.get("_error"):  # Chromium's.
        received.ended = "reset" if "RESET" in error else "open" if "ABORTED" in error else "close"
    timings = entry.get("timings") or {}
    wait, receive = (max(0.0, float(timings.get(key) or 0)) / 1000 for key in ("wait", "receive"))
    count = len(received.chunks)
    received.head_time, received.times = wait, [wait + receive * (i + 1) / count for i in range(count)]
    return Capture(asked, received)


def _headers(message: dict[str, Any]) -> HeaderList:
    return [(str(header["name"]), str(header["value"])) for header in message.get("headers") or ()]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
