"""Read saved traffic: HAR files, cassettes, curl's output, terminal pastes, bodies and logs of chunks."""

import json
import re

from llmsim import jsonio
from llmsim.recording.capture import Capture
from llmsim.recording.importers.cassette import load_yaml, read_cassette
from llmsim.recording.importers.copies import within_fences
from llmsim.recording.importers.har import read_har
from llmsim.recording.importers.saved import Note, as_bytes, is_aws_stream
from llmsim.recording.importers.terminal import read_terminal

_YAML_CASSETTE = re.compile(r"^(http_)?interactions:", re.MULTILINE)
_HAR = re.compile(r'\s*\{\s*"log"\s*:\s*\{')


def read_captures(data: bytes, note: Note) -> list[Capture]:
    """Raises a ValueError that says what is wrong with the file. `note` hears of each repair and omission."""
    if data.startswith((b"\x1f\x8b", b"PK\x03\x04")):
        raise ValueError("this is a gzip or zip file: unpack it first")
    # The bytes of a body that is not text pass through unchanged. AWS's begin with zeros, as UTF-32 does.
    text = data.decode("utf-8" if is_aws_stream(data) else json.detect_encoding(data), "surrogateescape")
    text, document = within_fences(text, note), None
    if _YAML_CASSETTE.search(text):
        document = load_yaml(text)
    else:
        try:
            document = jsonio.loads(as_bytes(text))
        except ValueError as error:
            if _HAR.match(text):
                raise ValueError(f"this starts as JSON, and is not: {error}") from None
    if isinstance(document, dict):
        if isinstance(document.get("log"), dict):
            return read_har(document["log"], note)
        for key in ("interactions", "http_interactions"):
            if key in document:
                return read_cassette(document[key], note)
    return read_terminal(text, note)
