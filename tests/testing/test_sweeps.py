"""The sweep markers, through real pytest runs."""

import pytest

from llmsim.scenario.library import tagged
from llmsim.scenario.loading import load_scenario
from tests.support.pages import ROOT

PRELUDE = """
import pytest
from tests.support.client import asking, fetch
"""
SENDS = "def test_it(llmsim): fetch(llmsim.url, *asking(%s))"


def outcomes(pytester, source, *options):
    pytester.makepyfile(PRELUDE + source)
    result = pytester.runpytest_inprocess("-v", "-rs", "-p", "no:asyncio", "-p", "no:aiohttp", *options)
    return result, result.parseoutcomes()


def test_the_example_catches_a_plain_loop(pytester, monkeypatch):
    monkeypatch.setenv("CLIENT", "plain")
    result, _ = outcomes(pytester, (ROOT / "examples/test_sweeps.py").read_text(), "-k", "not valid_replies")
    failed = {line.split("[")[1].split("]")[0] for line in result.outlines if " FAILED" in line}
    assert {"aborted", "clean_end_mid_stream", "clean-after-frame-3", "clean-after-headers"} <= failed
    assert not any(name.startswith(("close", "reset")) for name in failed)


def test_a_failure_prints_the_scenario_that_repeats_it(pytester):
    test = "@pytest.mark.llmsim_cuts({'text': 'a b'})\ndef test_it(): assert False"
    result, _ = outcomes(pytester, test, "-k", "reset-after-frame-2")
    printed = result.stdout.str().split("repeats this")[1].partition("\n")[2].partition("\n=")[0]
    scenario = load_scenario(printed.encode())
    assert (scenario.text, scenario.faults[0].cut, scenario.faults[0].after) == ("a b", "reset", "frame 2")


def test_a_sweep_has_a_case_for_each_scenario_and_skips_what_cannot_fire_or_end(pytester):
    test = "@pytest.mark.llmsim_sweep(tags='timing')\n" + SENDS % "max_tokens=1"
    result, counts = outcomes(pytester, test)
    assert counts["passed"] + counts["skipped"] == len(tagged(["timing"]))
    result.stdout.fnmatch_lines(["*test_it?buffered_bursts? PASSED*", "*test_it?never_answers? SKIPPED*"])
    result.stdout.fnmatch_lines(["*has no place in the reply to this test's request*"])


def test_frames_of_another_protocol_fail_no_client(pytester):
    test = "@pytest.mark.llmsim_sweep(['frames', 'broken'])\n" + SENDS % "'responses'" + "; assert False"
    assert outcomes(pytester, test)[1] == {"skipped": 1}


def test_every_byte_is_cut_once_in_each_way(pytester):
    test = """
seen = []
@pytest.mark.llmsim_cuts({"http": {"body": ["ab", "cd"]}}, every="byte")
def test_it(llmsim):
    got = fetch(llmsim.url, *asking())
    seen.append((got.ended, got.body))
def test_all():
    assert seen == [(way, b"abcd"[:size]) for way in ("clean", "close", "reset") for size in range(5)]
"""
    assert outcomes(pytester, test)[1] == {"passed": 16}


def test_a_reply_that_is_longer_than_planned_is_loud(pytester):
    test = "@pytest.mark.llmsim_cuts({'tokens': 1}%s)\n" + SENDS % "'responses'"
    result, counts = outcomes(pytester, test % "")
    assert counts["failed"] == 3
    result.stdout.fnmatch_lines(["*planned for 5 frames*has 9*protocol=*"])
    assert outcomes(pytester, test % ", protocol='responses'")[1] == {"passed": 30}


def test_a_sweep_that_sends_nothing_fails(pytester):
    result, counts = outcomes(pytester, "@pytest.mark.llmsim_sweep(['status'])\ndef test_it(): pass")
    assert counts == {"failed": len(tagged(["status"]))}
    result.stdout.fnmatch_lines(["*No request arrived*"])


@pytest.mark.parametrize(
    ("marker", "complaint"),
    [
        ("llmsim_sweep(tags=['brokn'])", "did you mean `broken`"),
        ("llmsim_sweep(tags=['valid', 'broken'])", "no bundled scenario has all"),
        ("llmsim_sweep(tag='valid')", "unexpected keyword argument 'tag'"),
        ("llmsim_cuts('short_stop', every='bytes')", "did you mean `byte`"),
        ("llmsim_cuts('abort_pause')", "ends by itself"),
        ("llmsim_cuts({'tokens': 9999}, every='byte')", "use a shorter one"),
    ],
)
def test_mistakes_are_loud(pytester, marker, complaint):
    result, counts = outcomes(pytester, f"@pytest.mark.{marker}\ndef test_it(llmsim): pass")
    assert counts == {"errors": 1}
    assert complaint in result.stdout.str()
