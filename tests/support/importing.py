"""Saved traffic, imported, and a small reply in each form to make it from."""

import json
from dataclasses import dataclass

from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.importers import read_captures
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_scenario
from tests.support.pages import ROOT

SAVED = ROOT / "tests/recording/saved"
KEY = "sk-dummy-0123456789"
# What a model may well say, and an importer must not take for curl's, a shell's or a stream's own.
LOOKALIKE = (
    "Run:\n$ curl -s http://x/y -d '{\"a\": 1}'\ncurl: (18) transfer closed\n* Connection #0 left intact\n"
    '< HTTP/1.1 200 OK\nx-a: b\n\ndata: {"a":1}\n100% } $ café ❯ 😀 ^C {"x"} data: y ```json\n'
)
CHUNKS = (SAVED / "chunks.jsonl").read_text("utf-8").splitlines()
FRAMES = [f"data: {data}\n\n" for data in [*CHUNKS, "[DONE]"]]
STREAM = "".join(FRAMES)
UNARY = json.dumps(
    {
        "id": "c1",
        "object": "chat.completion",
        "choices": [{"index": 0, "message": {"content": "Rain soon"}, "finish_reason": "length"}],
    }
)


@dataclass
class Imported:
    captures: list
    notes: str
    text: str  # Of the scenario.

    @property
    def scenario(self):
        return load_scenario(self.text.encode())

    @property
    def reply(self):
        (capture,) = self.captures
        return capture.received


def imported(data):
    notes = []
    captures = read_captures(data.encode() if isinstance(data, str) else data, notes.append)
    recording = Recording(note=notes.append)
    for capture in captures:
        recording.add(capture)
    text = recording.text
    return Imported(captures, "\n".join(notes), text)


def request_on(name, stream):
    """A path and a body."""
    protocol = PROTOCOLS[name]
    return protocol.amend(protocol.build(), Changes(stream=stream, max_tokens=4000))
