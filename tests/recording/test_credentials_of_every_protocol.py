"""A model repeats a key, a few characters to a token, in the real frames of each protocol."""

import gzip
import json
from base64 import b64decode
from itertools import pairwise

from hypothesis import assume, given
from hypothesis import strategies as st

from llmsim.client.response import Received
from llmsim.pipeline.offline import respond
from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS
from llmsim.recording.capture import Asked, Capture
from llmsim.recording.writer import Recording
from llmsim.scenario.loading import load_scenario
from llmsim.wire.steps import Write
from tests.support.bedrock import messages_in

SIGNS = "^!@"  # Keys are made of these, which no frame, id or note has.


def played(scenario, request):
    return [step.data for step in respond(scenario, *request).playback if isinstance(step, Write)]


def signs_in(body):
    if body.startswith(b"\0"):
        payloads = [payload for _, payload in messages_in(body)]
        body = b"".join(
            b64decode(one["bytes"]) if "bytes" in one else json.dumps(one).encode() for one in payloads
        )
    return [sign for sign in body.decode() if sign in SIGNS]


@given(
    key=st.text(SIGNS, min_size=8, max_size=30),
    edges=st.sets(st.integers(1, 29)),
    name=st.sampled_from([*PROTOCOLS]),
    stream=st.booleans(),
    field=st.sampled_from(["text", "reasoning", "tool_calls"]),
    place=st.sampled_from(["header", "query", "body"]),
    packed=st.booleans(),
    as_script=st.booleans(),
)
def test_neither_the_file_nor_a_note_nor_the_replay_has_a_piece(
    key, edges, name, stream, field, place, packed, as_script
):
    pieces = [key[start:stop] for start, stop in pairwise([0, *sorted(edges), 30]) if key[start:stop]]
    call = {"name": "login", "arguments": ['{"with": "', *pieces, '"}']}
    said = {"text": "Done", field: call if field == "tool_calls" else ["It", " is", " ", *pieces, "."]}
    protocol = PROTOCOLS[name]
    request = protocol.amend(
        protocol.build(), Changes(stream=stream, max_tokens=99, prompt=f"Is {key} right?")
    )
    path, body = request
    asked = Asked(
        "POST",
        f"{path}{'&' if '?' in path else '?'}key={key}" if place == "query" else path,
        [("x-api-key", key)] if place == "header" else [],
        json.dumps(body | ({"accessToken": key} if place == "body" else {})).encode(),
    )
    chunks = played(load_scenario(said), request)
    received = Received(200, [("transfer-encoding", "chunked")], chunks, "clean")
    assume(signs_in(received.body))  # Some protocols send no reasoning unless asked.
    if packed:
        received.chunks = [gzip.compress(received.body)]
        received.headers.append(("content-encoding", "gzip"))

    notes = []
    recording = Recording(note=notes.append, as_script=as_script)
    recording.add(Capture(asked, received))
    scenario = load_scenario(recording.text.encode())
    replayed = b"".join(played(scenario, request))
    assert signs_in(f"{recording.text} {notes}".encode()) + signs_in(replayed) == []
    assert b"*" in replayed or name == "invoke"  # Its JSON is in base64.
    assert as_script or len(replayed) == len(b"".join(chunks))
    assert "Exchange 1: It repeats a credential, which is written as asterisks." in notes
