"""Faults by the thousand, and faults whose replies are too long to play to the end."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from threading import Event

import pytest

from llmsim.faults.content import FixedContent
from llmsim.faults.finding import Finder
from llmsim.faults.triggers import Trigger
from llmsim.pipeline import measuring
from llmsim.pipeline.offline import respond
from llmsim.pipeline.pacing import Pacer
from llmsim.scenario.delivery import Timing, Wire
from llmsim.scenario.loading import load_scenario
from llmsim.seeds import Seed
from llmsim.wire.frames import Run
from llmsim.wire.framing import JsonBody
from llmsim.wire.sources import OneFrame
from llmsim.wire.steps import Head, LetOthersRun, Write
from tests.support.client import PATIENCE, asking

YEAR = {"stall": "8760h", "keepalive": "1ms"}
PINGS_IN_A_YEAR = 365 * 24 * 3600 * 1000 - 1


def playback(keys, **fields):
    return respond(load_scenario(keys), *asking(**fields)).playback


def chunks(steps):
    for step in steps:
        if isinstance(step, Write):
            yield from (step.chunks.prefix + one + step.chunks.suffix for one in step.chunks.middles)


def declared(keys, **fields):
    return next(step.length for step in playback(keys, **fields) if isinstance(step, Head))


def length_with(faults, **wire):
    content = FixedContent(JsonBody(), [Run(source=OneFrame(b"{}"))])
    return measuring.BodyLength(content, [*map(Trigger, faults)], Wire(**wire), sent=0).declared()


def frames_at(frames, side, unit, number):
    """The frames that a place names, by looking at each."""
    texts = [index for index, frame in enumerate(frames) if b'"content":"w' in frame]
    found = range(len(frames)) if unit == "frame" else texts
    if unit == "token":
        token = number if number > 0 else 7 + number
        found = [index for index in texts if b'"w%d"' % token in frames[index]]
    elif number is not None:
        return (
            found[number - 1 : number] if number > 0 else found[number:][:1] if -number <= len(found) else []
        )
    return {"before": found[:1], "after": found[-1:], "at": found}[side]


@pytest.mark.parametrize("seed", range(12))
def test_inserts_are_where_a_look_at_each_frame_puts_them(seed):
    draw, keys = random.Random(seed), {"text": [f"w{token}" for token in range(1, 7)]}
    frames = [*chunks(playback(keys, n=1 + seed % 3))]
    faults, before, behind = [], [[] for _ in frames], [[] for _ in frames]
    for mark in map(str, range(1 + 4 * seed)):
        side, unit = draw.choice(["before", "after", "at"]), draw.choice(["token", "text", "frame"])
        number = draw.choice([*range(-8, 0), *range(1, 9), *[None] * 4 * (unit != "token")])
        faults.append({"insert": mark, side: f"{unit} {number or ''}"})
        for index in frames_at(frames, side, unit, number):
            (before if side == "before" else behind)[index].append(mark)
    expected = [one for marks in zip(before, behind, strict=True) for one in (*marks[0], "frame", *marks[1])]
    got = chunks(playback(keys | {"faults": faults}, n=1 + seed % 3))
    assert [chunk.decode() if chunk.isdigit() else "frame" for chunk in got] == expected


@pytest.mark.parametrize("place", ["token {}", "token -{}", "text {}", "frame -{}"])
def test_a_frame_is_not_shown_to_the_faults_that_are_elsewhere(monkeypatch, place):
    shown, acting = [], Finder._acting
    monkeypatch.setattr(Finder, "_acting", lambda *given: shown.extend(given[1]) or acting(*given))
    faults = [{"insert": "!", "after": place.format(number + 1)} for number in range(500)]
    assert [*chunks(playback({"tokens": 500, "faults": faults}))].count(b"!") == 500
    assert len(shown) == 500


@pytest.mark.parametrize(
    ("faults", "wire", "extra"),
    [
        ([YEAR | {"in": "text"}], {}, PINGS_IN_A_YEAR),
        ([YEAR | {"in": "text"}, YEAR | {"after": "byte 9"}], {"chunk": "3 bytes"}, 2 * PINGS_IN_A_YEAR),
        ([YEAR | {"in": "text"}, {"cut": "clean", "after": "byte -5"}], {"missing": 1}, PINGS_IN_A_YEAR - 3),
    ],
)
def test_a_stall_of_a_year_is_measured_at_once(faults, wire, extra):
    assert declared({"faults": faults, "wire": wire}, stream=False) == declared({}, stream=False) + extra


@pytest.mark.parametrize(
    ("seconds", "others", "wire"),
    [
        (1, [], {}),
        (1, [{"cut": "clean", "after": "byte 900"}], {}),
        (1, [{"insert": "more", "after": "byte 900"}, YEAR | {"stall": 1, "after": "byte 901"}], {}),
        (1, [{"insert": "more", "before": "byte -900"}], {"chunk": "2 frames"}),
        (99, [], {"gzip": True}),
    ],
)
def test_multiplied_pings_are_as_long_as_those_that_are_sent(seconds, others, wire):
    keys = {"faults": [YEAR | {"stall": seconds, "in": "text"}, *others], "wire": wire}
    steps = iter(playback(keys, stream=False))
    length = next(step.length for step in steps if isinstance(step, Head))
    assert length == sum(map(len, chunks(steps)))


def test_stacked_repeats_are_sent_in_order_as_they_are_made():
    faults = [{"repeat": "frame 1", "with": {f"/bit{bit}": 2**bit}} for bit in reversed(range(60))]
    copies = [json.loads(chunk[5:]) for chunk in islice(chunks(playback({"faults": faults})), 300)]
    assert [sum(copy.get(f"bit{bit}", 0) for bit in range(60)) for copy in copies] == [*range(300)]


def test_others_run_while_one_chunk_fills():
    steps = [type(step) for step in playback({"tokens": 2000, "wire": {"chunk": "all"}})]
    assert steps[: steps.index(Write)].count(LetOthersRun) >= 3


@pytest.mark.parametrize("gaps", [[], [3] * 5000])
def test_a_deadline_far_ahead_is_not_added_up_token_by_token(gaps):
    pacer = Pacer(Timing(ttft=1, itl=1, jitter=0.5, gaps=gaps), 0, Seed("a"), lambda: 0, 0)
    assert pacer.deadline(10**12) == pytest.approx(10**12 + 2 * len(gaps), abs=1)


def test_a_body_is_measured_while_another_thread_measures_one():
    begun, may_end = Event(), Event()

    class Slow(FixedContent):
        def copy(self):
            begun.set()
            assert may_end.wait(PATIENCE)
            return self

    slow = measuring.BodyLength(Slow(JsonBody(), []), [], Wire(missing=1), sent=0)
    with ThreadPoolExecutor() as pool:
        measured = pool.submit(slow.declared)
        assert begun.wait(PATIENCE)
        assert length_with([], missing=1) == 2
        may_end.set()
        assert measured.result() == 0
