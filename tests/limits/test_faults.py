"""At their figures the first two take minutes, so there only the check that could refuse them is run."""

import pytest

from llmsim.faults.editing import edited
from llmsim.faults.repeat import Repeat
from llmsim.faults.triggers import Trigger
from llmsim.pipeline import measuring
from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario
from llmsim.wire.frames import Run
from llmsim.wire.framing import JsonBody
from llmsim.wire.http import Refusal
from llmsim.wire.long_values import Segment
from llmsim.wire.sources import LongFrame, OneFrame
from llmsim.wire.steps import Head, Write
from tests.support.client import asking, fetch
from tests.support.limits import MIB, assert_refused, limit


@limit("`repeat` faults on one frame, in a body [whose length is needed](faults.md#cost)", 24)
@pytest.mark.llmsim(strict=False)
def test_repeats(llmsim, most):
    repeats = [Trigger(Repeat(repeat="frame")) for _ in range(most)]
    items = edited(Run(source=OneFrame(b"{}")), repeats, JsonBody(), most)
    assert next(item for item in items if isinstance(item, Run)).data() == b"{}"
    scenario = load_scenario({"faults": [{"repeat": "frame"}] * (most + 1)})
    llmsim.load(scenario)
    assert_refused(fetch(llmsim.url, *asking(stream=False)), f"at most {most} `repeat` faults")


@limit("Pings that are played under gzip, to find that length", 10_000_000)
@pytest.mark.parametrize(("beyond", "status"), [(0, 200), (1, 400)])
def test_gzipped_pings(monkeypatch, most, beyond, status):
    monkeypatch.setattr(measuring._Pings, "beats", lambda *_: ())
    pings = [80_000] * (most // 80_000) + [beyond]
    stalls = [{"stall": count + 1, "keepalive": 1, "in": "text"} for count in pings]
    response = respond(load_scenario({"faults": stalls, "wire": {"gzip": True}}), *asking(stream=False))
    assert next(step.status for step in response.playback if isinstance(step, Head)) == status


@limit("Bytes that earlier edits added to a frame, times the `$from` values of the next edit", 16 * MIB)
@pytest.mark.parametrize("beyond", [0, 1])
def test_edits_that_copy_what_others_added(most, beyond):
    swell = {"set": {"/a": "x" * (most // 1024 + beyond - len(',"a":""'))}, "at": "finish"}
    scenario = {"faults": [swell, {"set": {"/b": [{"$from": "/id"}] * 1024}, "at": "finish"}]}
    playback = respond(load_scenario(scenario), *asking()).playback
    body = b"".join([step.data for step in playback if isinstance(step, Write)])
    assert (b'"b":' in body, len(playback.unfired)) == (not beyond, beyond)


@limit("A frame that a fault edits or parts, or the first of a Gemini array", 256 * MIB)
def test_a_frame_that_is_held_whole(most):
    segments = [Segment(b"x" * MIB, most // MIB)]
    assert len(LongFrame(lambda: segments, (b"", b"")).payload(0)) == most
    for read in (Run.payload, Run.data):
        with pytest.raises(Refusal):
            read(Run(LongFrame(lambda: segments, (b"", b"\n"))))


@pytest.mark.llmsim(strict=False)
def test_an_edit_of_gigabytes_is_refused_or_broken_off(llmsim):
    huge = {"text": ["x" * 30_000], "loop": True, "frames": {"tokens_per_frame": 100_000}}
    llmsim.load(huge | {"faults": {"set": {"/a": 1}, "at": "text"}})
    assert_refused(fetch(llmsim.url, *asking(stream=False)), "at most 256 MiB of a frame")
    assert fetch(llmsim.url, *asking()).ended in ("close", "reset")
    assert "was broken off" in fetch(llmsim.url, "/_llmsim/verify").json["error"]


@pytest.mark.llmsim(strict=False)
def test_one_edit_that_would_copy_gigabytes_is_refused(llmsim):
    def copying(pointer):
        copies = {"set": {"/a": [{"$from": pointer}] * 5000}, "at": "finish"}
        llmsim.load({"text": ["x" * 500_000], "faults": copies})
        return fetch(llmsim.url, *asking(stream=False))

    assert copying("/object").json["a"] == ["chat.completion"] * 5000
    assert_refused(copying("/choices"), "copy less with `$from`")
