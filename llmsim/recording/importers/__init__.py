"""Read saved traffic: a HAR file, the output of `curl -i`, or a response's body alone."""

import json
import re
from collections.abc import Callable

from llmsim import jsonio
from llmsim.recording.capture import Capture
from llmsim.recording.importers.curl import HEAD, read_curl, with_ending
from llmsim.recording.importers.har import read_har
from llmsim.recording.importers.saved import saved_response

_STREAM = re.compile(rb"\s*(data|event|id|retry|):")


def read_captures(data: bytes, note: Callable[[str], object]) -> list[Capture]:
    """Raises a ValueError that says what is wrong with the file. `note` hears of what is left out."""
    # As UTF-8. The bytes of a body that is not text pass through unchanged.
    data = data.decode(json.detect_encoding(data), "surrogateescape").encode("utf-8", "surrogateescape")
    if HEAD.match(data):
        return [Capture(None, read_curl(data))]
    if _STREAM.match(data):
        return [Capture(None, with_ending(200, [("content-type", "text/event-stream")], data))]
    if not data.lstrip().startswith((b"{", b"[")):
        raise ValueError("this is no event stream, JSON body, HAR file or output of `curl -i`")
    try:
        document = jsonio.loads(data)
    except ValueError as error:
        raise ValueError(f"this starts as JSON, and is not: {error}") from None
    if isinstance(document, dict) and isinstance(document.get("log"), dict):
        return read_har(document["log"], note)
    return [Capture(None, saved_response(200, [("content-type", "application/json")], data))]
