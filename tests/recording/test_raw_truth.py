"""A raw replay has a truth, so `check` and `llmsim_cuts` judge code by it: no more leniently, and no less."""

import gzip
import zlib
from base64 import b64encode
from functools import partial

import pytest

from llmsim import Partial, Simulator, limits
from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.library import bundled
from llmsim.scenario.loading import load_scenario
from llmsim.testing.sweeps import cuts
from tests.support.application import Application
from tests.support.bedrock import no_aws_account  # noqa: F401
from tests.support.client import asking, fetch
from tests.support.replays import WHOLE, by_sdk, capture, captures, saved, without_request

pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")  # OpenAI's completions.
RAIN = {"text": "Rain soon"}
LOOK_UP = {"name": "look_up", "arguments": {"place": "Rome"}}


def careful(llmsim, protocol="chat", stream=True):
    text, ending = by_sdk(protocol, llmsim.url, stream)
    return text if ending == WHOLE else Partial(text)


def careless(llmsim, protocol="chat", stream=True):
    return by_sdk(protocol, llmsim.url, stream)[0]


def verdict(llmsim, code, case=None):
    if case is not None:
        llmsim._call("PUT", "/_llmsim/case", case)
    try:
        return llmsim.check(code)
    except pytest.skip.Exception as skip:
        return f"skipped: {skip}"
    except AssertionError as failure:
        return str(failure).removeprefix("llmsim: ").partition(":")[0].partition(",")[0]


def raw(upstream, protocol="chat", stream=True):
    """A reply that was saved without its request."""
    request = PROTOCOLS[protocol].amend(PROTOCOLS[protocol].build(), Changes(stream=stream, max_tokens=100))
    return saved(map(without_request, captures(upstream, request)), as_script=False)[0]


def recorded(upstream, application):
    """A recording of the application's own requests."""
    with Simulator(upstream) as server:
        application(base_url=server.base_url)()
        requests = [(one.request.path, one.request.body) for one in server.journal]
    with Simulator(upstream) as server:
        return [capture(server.url, *request) for request in requests]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_whole_reply_must_be_returned_and_a_short_one_noticed(llmsim, protocol, stream):
    found = []
    for upstream in (RAIN, RAIN | {"cap": 1}):
        llmsim.load(raw(upstream, protocol, stream))
        found += [verdict(llmsim, partial(code, llmsim, protocol, stream)) for code in (careful, careless)]
    assert found == ["passed", "passed", "passed", "truncated"]
    truths = [(one.truth.text, one.truth.reason, one.truth.tokens) for one in llmsim.journal]
    assert truths[::2] == [("Rain soon", "stop", 2), ("Rain", "length", 1)]


# OpenAI's and Anthropic's SDKs raise on gzip that is cut, so there no code is careless.
@pytest.mark.parametrize(("protocol", "zipped"), [("chat", False), ("messages", False), ("ollama", True)])
def test_every_clean_cut_passes_careful_code_and_catches_careless_code(llmsim, protocol, zipped):
    cases = cuts(raw(RAIN | {"wire": {"gzip": zipped}}, protocol), protocol=protocol)
    found = {careful: set(), careless: set()}
    for case in (one for one in cases if one.id.startswith("clean")):
        llmsim.load(case.own)
        for code, verdicts in found.items():
            verdicts.add(verdict(llmsim, partial(code, llmsim, protocol), case.scenario).partition(":")[0])
    assert found[careful] - {"skipped"} == {"passed"}
    assert found[careless] - {"skipped"} == {"passed", "wrong"}


@pytest.mark.parametrize("as_script", [False, True])
def test_cuts_are_planned_from_a_recording_of_a_tool_loop(pytester, monkeypatch, as_script):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    loop = {"rules": [{"when": {"tool_result": True}, "text": "It is sunny now"}, {"tool_calls": LOOK_UP}]}
    (pytester.path / "loop.yaml").write_text(saved(recorded(loop, Application), as_script)[2], "utf-8")
    pytester.makepyfile(
        """
        import pytest
        from tests.support.application import Application

        @pytest.mark.llmsim_cuts("loop.yaml")
        @pytest.mark.parametrize("bug", [None, "ignores the reason"])
        def test_it(llmsim, bug):
            llmsim.check(Application(bug=bug))
        """
    )
    result = pytester.runpytest_inprocess("-v", "-k", "clean", "-p", "no:asyncio", "-p", "no:aiohttp")
    failed = [line for line in result.outlines if " FAILED" in line]
    assert failed and all("ignores the reason" in line for line in failed)
    result.stdout.fnmatch_lines(["*last-frame-None? PASSED*"])


def test_cuts_are_planned_from_the_reply_behind_a_recorded_error():
    upstream = {"rules": [{"times": 1, "http": {"status": 503}}, RAIN]}
    exchanges = captures(upstream, asking(), asking())
    scenario = saved(map(without_request, exchanges), as_script=False)[0]
    assert cuts(scenario)[-1].planned == len(exchanges[1].received.chunks)


def packed(coding, compress):
    body = b"".join(captures(RAIN, asking(stream=False))[0].received.chunks)
    chunk = {"base64": b64encode(compress(body)).decode()}
    return load_scenario({"http": {"headers": {"content-encoding": coding}, "body": [chunk]}})


@pytest.mark.parametrize(("coding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_is_read_and_its_bytes_are_sent(llmsim, coding, compress):
    llmsim.load(scenario := packed(coding, compress))
    assert verdict(llmsim, partial(careful, llmsim, stream=False)) == "passed"
    assert verdict(llmsim, lambda: careless(llmsim, stream=False) + "!") == "wrong"
    exchange = llmsim.journal[0]
    assert (exchange.sent_bytes, "Rain soon" in exchange.sent) == (scenario.http.raw_body(), True)


@pytest.mark.parametrize(("coding", "compress"), [("br", lambda _: b"\x1b\x03\x00\xf8"), ("gzip", bytes)])
def test_a_body_that_cannot_be_decompressed_gives_no_verdict(llmsim, coding, compress):
    llmsim.load(packed(coding, compress))
    assert "skipped: llmsim cannot decompress" in verdict(llmsim, partial(careful, llmsim, stream=False))
    assert llmsim.journal[0].problems == []


@pytest.mark.parametrize("reason", ["content_filter", "abort", "repetition", "error"])
def test_a_recorded_reply_that_was_stopped_is_not_whole(llmsim, reason):
    llmsim.load(raw(RAIN | {"finish_reason": reason}))
    assert [verdict(llmsim, partial(code, llmsim)) for code in (careful, careless)] == ["passed", "wrong"]


def test_a_thought_that_the_server_left_in_the_text_may_be_taken_out(llmsim):
    llmsim.load(raw({"text": "<think>Hm</think>Rain soon"}))
    assert verdict(llmsim, lambda: careful(llmsim).partition("</think>")[2]) == "passed"


def test_a_frame_that_a_fault_drops_is_missed(llmsim):
    llmsim.load(
        raw(RAIN).model_copy(update={"faults": load_scenario({"faults": {"drop": "frame 2"}}).faults})
    )
    assert careless(llmsim) == " soon"
    assert "altered_answer" in [problem.kind for problem in llmsim.wait_ended()[0].problems]


def test_a_body_that_is_too_long_for_the_journal_is_still_whole(llmsim):
    llmsim.load(raw({"text": ["a" * limits.SENT_BYTES, "b"]}))
    fetch(llmsim.url, *asking())
    (exchange,) = llmsim.wait_ended()
    assert (exchange.truncated, exchange.problems, exchange.reported.finish_reason) == (True, [], "stop")


def test_the_truth_has_the_figures_of_the_usage(llmsim):
    upstream = {"reasoning_tokens": 30, "frames": {"reasoning": "hidden"}, "usage": {"cached_tokens": 1}}
    llmsim.load(raw(RAIN | upstream, "responses"))
    careful(llmsim, "responses")
    truth = llmsim.wait_ended()[0].truth
    assert (truth.tokens, truth.reasoning_tokens, truth.reasoning, truth.cached_tokens) == (32, 30, "", 1)


def test_code_that_continues_is_not_blamed_for_a_body_that_starts_over(llmsim):
    llmsim.load(saved(recorded(RAIN, Application), as_script=False)[0])
    cut = load_scenario({"faults": {"cut": "clean", "after": "frame 2"}})
    assert "a raw body cannot" in verdict(llmsim, Application(continues=True), cut)
    assert verdict(llmsim, Application(bug="glues retries"), cut) == "wrong"


@pytest.mark.parametrize(
    ("case", "zipped", "expected"),
    [
        ("crlf_line_ends", False, "skipped: this scenario needs an answer that llmsim generates"),
        ("parallel_calls", False, "skipped: this scenario needs an answer that llmsim generates"),
        ("refusal", False, "skipped: this scenario needs an answer that llmsim generates"),
        ("gzip_stream", True, "skipped: this scenario needs a body that is not compressed"),
        ("empty_choices_first", True, "skipped: this scenario needs a body that is not compressed"),
        ("gzip_stream", False, "passed"),
        ("empty_choices_first", False, "passed"),
    ],
)
def test_a_case_that_cannot_act_on_a_raw_body_is_skipped(llmsim, case, zipped, expected):
    llmsim.load(raw(RAIN | {"wire": {"gzip": zipped}}))
    assert verdict(llmsim, Application(), bundled(case)).startswith(expected)


def test_a_cases_error_has_nothing_of_the_body_that_it_replaces(llmsim):
    llmsim.load(raw(RAIN | {"wire": {"gzip": True}}))
    llmsim._call("PUT", "/_llmsim/case", load_scenario({"http": {"status": 429, "message": "Slow down"}}))
    got = fetch(llmsim.url, *asking())
    assert (got.status, got.json["error"]["message"]) == (429, "Slow down")
    assert "content-encoding" not in got.headers
