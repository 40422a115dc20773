"""A large frame is edited in turns, to the same bytes."""

import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario
from llmsim.server.journal import examination
from llmsim.wire import json_editor
from llmsim.wire.framing import JsonBody
from llmsim.wire.steps import Write
from tests.support.any_protocol import request_on
from tests.support.client import asking, fetch

NUMBERS = ["1e999", "-0", "-0.0", "1E-7", "0.1000000000000000055", "1" * 40, "NaN", "01"]
SCALARS = st.sampled_from([*NUMBERS, "null", "true", '"é"', r'"\ud800"', r'"\u0041\/"', '"\n"', "[" * 300])
DOCUMENTS = st.recursive(
    SCALARS,
    lambda values: (
        st.lists(values).map(lambda found: f"[{', '.join(found)}]")
        | st.lists(values).map(lambda found: "{" + ",".join(f'"{len(one)}":{one}' for one in found) + "}")
    ),
    max_leaves=8,
)


def written(editor, data, framing):
    with editor:
        try:
            return editor.dumps(editor.loads(data), framing)
        except ValueError:
            return None


@given(DOCUMENTS, st.sampled_from([JsonBody(), JsonBody(ascii=True, indent=2)]))
def test_both_editors_write_the_same(document, framing):
    data, large = b'{"a":%b}' % document.encode(), json_editor.editor_for(10**9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_editor, "_VALUES_IN_A_TURN", 2)
        assert written(large, data, framing) == written(json_editor.PLAIN_EDITOR, data, framing)


EDITS = [
    {"set": {"/a": {"b": [1.5, [], "é"]}}, "at": "frame"},
    {"repeat": "frame 1", "with": {"/a/c": {"$from": "/a"}}},
    {"unset": "/a/b/0", "at": "frame"},
]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("protocol", ["chat", "messages", "gemini", "converse", "invoke"])
def test_a_reply_has_the_same_bytes(monkeypatch, protocol, stream):
    scenario = load_scenario({"text": "Hi there", "faults": EDITS})

    def body():
        playback = respond(scenario, *request_on(protocol, stream=stream)).playback
        data = b"".join([step.data for step in playback if isinstance(step, Write)])
        assert not playback.unfired
        return data

    expected = body()
    monkeypatch.setattr(json_editor, "_LARGE_BYTES", 0)
    monkeypatch.setattr(json_editor, "_VALUES_IN_A_TURN", 2)
    assert (body(), body()) == (expected, expected)


def test_no_call_into_c_gets_all_of_a_large_frame():
    """Other threads get a turn whenever it calls back into Python."""
    scenario = load_scenario({"tokens": 2000, "faults": {"set": {"/a": 1}, "at": "finish"}})
    playback = respond(scenario, *request_on("chat", stream=False, logprobs=True, top_logprobs=3)).playback
    callers = set()

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_filename == json_editor.__file__:
            callers.add((Path(frame.f_back.f_code.co_filename).name, frame.f_back.f_code.co_name))

    sys.setprofile(note)
    try:
        assert b"".join([step.data for step in playback if isinstance(step, Write)]).endswith(b',"a":1}')
    finally:
        sys.setprofile(None)
    assert {("decoder.py", "raw_decode"), ("jsonio.py", "dumps")} <= callers


def test_the_journal_reads_the_ending_without_what_edits_have_copied(llmsim, monkeypatch):
    read, read_reply = [], examination.read_reply
    monkeypatch.setattr(examination, "read_reply", lambda *given: read.append(given[0]) or read_reply(*given))
    values = [{"/a": {"b": ["c"] * 100}}, *[{f"/a/{number}": {"$from": "/a"}} for number in range(12)]]
    llmsim.load({"text": "Hi", "faults": [{"set": one, "at": "finish"} for one in values]})
    assert len(fetch(llmsim.url, *asking(stream=False)).body) > 1_500_000
    (exchange,) = llmsim.wait_ended()
    assert (exchange.reported.finish_reason, exchange.reported.completion_tokens) == ("stop", 1)
    assert (exchange.problems, max(map(len, read)) < 200_000) == ([], True)
