"""The sweep markers, through real pytest runs."""

import json

import pytest

from llmsim.scenario.library import edition, tagged
from llmsim.scenario.loading import load_scenario
from tests.support.pages import ROOT
from tests.support.processes import serving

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
    result, _ = outcomes(pytester, (ROOT / "examples/test_sweeps.py").read_text(), "-k", "not stall")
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
    assert counts["passed"] + counts["skipped"] == len(tagged(["timing"], edition(1)))
    result.stdout.fnmatch_lines(["*test_it?buffered_bursts? PASSED*", "*test_it?never_answers? SKIPPED*"])
    result.stdout.fnmatch_lines(["*has no place in the reply to this request*"])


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
        ("llmsim_sweep(edition=6)", "editions 1 to 5"),
        ("llmsim_sweep(folder='nowhere')", "nowhere: cannot be read"),
        ("llmsim_cuts('short_stop', every='bytes')", "did you mean `byte`"),
        ("llmsim_cuts('abort_pause')", "ends by itself"),
        ("llmsim_cuts({'tokens': 9999}, every='byte')", "use a shorter one"),
    ],
)
def test_mistakes_are_loud(pytester, marker, complaint):
    result, counts = outcomes(pytester, f"@pytest.mark.{marker}\ndef test_it(llmsim): pass")
    assert counts == {"errors": 1}
    assert complaint in result.stdout.str()


def test_a_sweep_whose_requests_are_all_refused_fails(pytester):
    result, counts = outcomes(
        pytester, "@pytest.mark.llmsim_sweep(['transport'])\n" + SENDS % "max_tokens=-1"
    )
    assert counts == {"failed": len(tagged(["transport"], edition(1)))}
    result.stdout.fnmatch_lines(["*refused every request*"])


def test_the_tests_own_answer_joins_the_case(pytester):
    test = """
@pytest.mark.llmsim_sweep(["status"])
@pytest.mark.llmsim(text="marked", models=["sim-model"])
@pytest.mark.parametrize("text", ["marked", "replied"])
def test_it(llmsim, text):
    if text == "replied":
        llmsim.reply(text=text)
    assert [fetch(llmsim.url, *asking()).status for _ in range(3)] == [429, 429, 200]
    assert (llmsim.journal[-1].truth.text, llmsim.scenario.models) == (text, ["sim-model"])
"""
    assert outcomes(pytester, test, "-k", "rate_limited")[1]["passed"] == 2


def test_a_folder_of_the_users_own_with_its_needs(pytester):
    (folder := pytester.path / "ours").mkdir()
    (folder / "cut.yaml").write_text("{tags: bad, faults: {cut: clean, after: token 3}}")
    (folder / "wide.yml").write_text("{tags: bad, needs: {n: 2}}")
    (folder / "fine.json").write_text("{}")
    result, counts = outcomes(pytester, "@pytest.mark.llmsim_sweep('bad', folder='ours')\n" + SENDS % "")
    assert counts == {"passed": 1, "skipped": 1}
    result.stdout.fnmatch_lines(
        ["*test_it?cut? PASSED*", "*test_it?wide? SKIPPED*", "*needs a request for 2 choices*"]
    )


def test_a_marker_that_can_make_no_cases_is_loud(pytester):
    test = """
import unittest
class TestOld(unittest.TestCase):
    @pytest.mark.llmsim_sweep(["status"])
    def test_it(self): pass

@pytest.mark.parametrize("x", [pytest.param(1, marks=pytest.mark.llmsim_sweep(["status"]))])
def test_param(x): pass
"""
    result, counts = outcomes(pytester, test)
    assert counts == {"errors": 2}
    assert "llmsim_sweep made no cases" in result.stdout.str()


def test_a_subtest_may_end_before_the_request(pytester):
    test = """
@pytest.mark.llmsim_sweep(["transport"])
def test_it(llmsim, subtests):
    with subtests.test("early"):
        assert llmsim.journal == []
    fetch(llmsim.url, *asking())
"""
    assert outcomes(pytester, test, "-k", "reset_mid_stream")[0].ret == 0


def test_a_correct_client_passes_the_cuts_of_a_recording(pytester, run):
    entries = [{"delta": {"content": "a"}, "finish_reason": reason} for reason in (None, "stop")]
    frames = [*(json.dumps({"choices": [entry]}) for entry in entries), "[DONE]"]
    (pytester.path / "real.json").write_text(
        json.dumps({"http": {"body": [f"data: {one}\n\n" for one in frames]}})
    )
    test = """
from tests.support.application import Application
@pytest.mark.llmsim_cuts("real.json")
def test_it(llmsim): llmsim.check(Application())
"""
    run(PRELUDE + test).assert_outcomes(passed=12)


@pytest.mark.parametrize("where", ["here", "xdist", "sidecar"])
def test_the_summary(run, where):
    test = """
from tests.support.answers import said
@pytest.mark.llmsim_sweep(["budget"])
@pytest.mark.llmsim_sweep(["tools", "valid"])
@pytest.mark.llmsim_sweep(["abort"], without=["hangs"])
def test_it(llmsim): llmsim.check(lambda: said(fetch(llmsim.url, *asking())).text, accept="truncated")
"""
    with serving("--quiet") as server:
        options = {"here": [], "xdist": ["-n", "2"], "sidecar": ["--llmsim-url", server.url]}[where]
        result = run(PRELUDE + test, *options)
    (checks,) = [line for line in result.outlines if line.startswith("Checks: ")]
    assert sorted(checks.removeprefix("Checks: ").split(", ")) == [
        "1 truncated and accepted",
        "1 wrong",
        "10 skipped",
        "2 passed",
    ]
    result.stdout.fnmatch_lines(["    2  this scenario needs a request that offers tools"])
    newer = "bedrock_call_never_closed, json_cut_after_element, parallel_calls"
    result.stdout.fnmatch_lines([f"Edition 5 has 3 more scenarios ({newer}) for these sweeps*"])
