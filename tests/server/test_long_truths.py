"""The journal, the log and `check`, with replies that are long or could never be spelled out."""

import logging
import threading

import pytest

from llmsim import Simulator, limits
from llmsim.judging import texts
from llmsim.server import log, trial
from llmsim.server.journal import examination, fields
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch

TOKEN = "x" * 30_000
CUT = {"cut": "close", "after": "token 2", "grace": 0}
ENDLESS = {"text": [TOKEN], "loop": True, "faults": [CUT]}


def test_a_truth_of_gigabytes_keeps_its_start_and_says_so(llmsim):
    llmsim.reply(**ENDLESS, reasoning="Hm.")
    fetch(llmsim.url, *asking())
    [exchange] = llmsim.wait_ended()
    truth = exchange.truth
    assert (truth.shortened, truth.reasoning, truth.text) == (True, "Hm.", "x" * limits.MIB)
    assert truth.tokens > 100_000
    assert fetch(llmsim.url, "/_llmsim/journal").json["exchanges"] == [exchange.as_json()]


def test_the_choices_share_what_is_left_and_a_short_one_stays_whole(llmsim):
    llmsim.reply(choices=[{"text": "Short."}, {"text": [TOKEN], "loop": True}], faults=[CUT])
    fetch(llmsim.url, *asking(n=2))
    truth = llmsim.wait_ended()[0].truth
    assert truth.shortened
    assert [(len(one.text), one.shortened) for one in truth.choices] == [(6, False), (limits.MIB // 2, True)]


@pytest.mark.parametrize(("room", "kept"), [(24, "abcdef"), (23, "abcd")])
def test_every_kind_of_text_counts_and_is_shortened(llmsim, monkeypatch, room, kept):
    monkeypatch.setattr(fields, "TRUTH_CHARACTERS", room)
    monkeypatch.setattr(fields, "SHORTENED_CHARACTERS", 4)
    words = ["abc", "def"]
    llmsim.reply(reasoning=words, text=words, refusal=words, tool_calls={"name": "f", "arguments": words})
    fetch(llmsim.url, *asking())
    truth = llmsim.wait_ended()[0].truth
    assert [truth.reasoning, truth.text, truth.refusal, truth.tool_calls[0].arguments] == [kept] * 4
    assert truth.shortened == (kept != "abcdef")


def test_the_most_filler_is_still_given_whole(llmsim):
    llmsim.load({"tokens": limits.REPLY_TOKENS, "context": 2 * limits.REPLY_TOKENS, "faults": [CUT]})
    fetch(llmsim.url, *asking())
    truth = llmsim.wait_ended()[0].truth
    assert (truth.shortened, truth.text.count(" ")) == (False, limits.REPLY_TOKENS - 1)


@pytest.mark.parametrize("version", ["1.0", "1.1"])
def test_a_long_exchange_is_the_same_over_http(llmsim, version):
    llmsim.reply(text=['é"', "\ud83d", "\n"], loop=True, reasoning=["r" * 300_000], faults=[CUT])
    fetch(llmsim.url, *asking(max_tokens=120_000, extra=[[1, {"a": None}]] * 5000))
    expected = llmsim.wait_ended()[0].as_json()
    assert len(expected["truth"]["text"]) > 150_000
    assert fetch(llmsim.url, "/_llmsim/journal", version=version).json == {
        "exchanges": [expected],
        "dropped": 0,
    }
    assert fetch(llmsim.url, "/_llmsim/journal/1", version=version).json == expected


def test_an_edit_does_not_spell_out_the_text_of_a_reply_that_is_cut(llmsim):
    llmsim.reply(text=[TOKEN], loop=True, faults=[{"drop": "token 1"}, CUT])
    fetch(llmsim.url, *asking(max_tokens=100_000))
    assert llmsim.wait_ended()[0].problems[0].kind == "cut"


def test_a_huge_body_of_logprobs_still_shows_its_ending(llmsim, monkeypatch):
    read, sizes = examination.read_reply, []
    monkeypatch.setattr(
        examination, "read_reply", lambda body, *rest: sizes.append(len(body)) or read(body, *rest)
    )
    llmsim.reply(tokens=1000, finish_reason="length")
    assert len(fetch(llmsim.url, *asking(stream=False, logprobs=True, top_logprobs=20)).body) > limits.MIB
    [exchange] = llmsim.wait_ended()
    assert (exchange.reported.finish_reason, exchange.reported.completion_tokens) == ("length", 1000)
    assert [problem.kind for problem in exchange.problems] == ["false_reason"]
    assert max(sizes) < 100_000


def test_repeats_of_an_ending_are_not_all_kept(llmsim):
    llmsim.reply(text=[TOKEN], tokens=1, faults=[{"repeat": "finish"}] * 8)
    got = fetch(llmsim.url, *asking("generate"))
    [exchange] = llmsim.wait_ended()
    [record] = llmsim._hub.spaces[""].journal.records
    assert len(got.body) > 5 * limits.MIB > 4 * sum(map(len, record.sent.ending_frames))
    assert exchange.reported.finish_reason == "stop"


def ask(url, **keys):
    return said(fetch(url, *asking(**keys))).text


def test_code_that_takes_the_start_of_an_endless_answer_is_wrong(llmsim):
    llmsim.reply(**ENDLESS)
    assert llmsim.check(lambda: ask(llmsim.url), accept="wrong") == "wrong"
    assert llmsim.check(lambda: ask(llmsim.url) and "x" * limits.MIB, accept="wrong") == "wrong"


def test_code_that_takes_a_long_loop_for_whole_is_truncated(llmsim):
    llmsim.reply(text=[TOKEN], loop=True)
    assert llmsim.check(lambda: ask(llmsim.url, max_tokens=50), accept="truncated") == "truncated"


def test_a_whole_answer_that_is_too_long_to_compare_is_skipped(llmsim, monkeypatch):
    monkeypatch.setattr(trial, "TRUTH_CHARACTERS", texts.SHORTENED_CHARACTERS)
    llmsim.reply(text=[TOKEN] * 50)
    with pytest.raises(pytest.skip.Exception, match="too long"):
        llmsim.check(lambda: ask(llmsim.url))


@pytest.fixture
def slow_examination(monkeypatch):
    """A long reply is read once `go` is set."""
    begun, go = threading.Event(), threading.Event()
    read = examination.read_reply

    def slowly(body, *rest):
        if len(body) > 200_000:
            begun.set()
            assert go.wait(10)
        return read(body, *rest)

    monkeypatch.setattr(examination, "read_reply", slowly)
    yield begun, go
    go.set()


LONG = {"text": [TOKEN] * 10, "faults": [{"drop": "finish"}], "times": 1}


class Lines(logging.Handler):
    def __init__(self):
        super().__init__()
        self.lines, self.added = [], threading.Semaphore(0)

    def emit(self, record):
        self.lines.append(record.getMessage())
        self.added.release()


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "llmsim")
    log.LOG.addHandler(handler := Lines())
    yield handler
    log.LOG.removeHandler(handler)


def test_the_line_of_a_long_reply_delays_no_other(llmsim, slow_examination, logged):
    _, go = slow_examination
    llmsim.reply(text="Short.", finish_reason="length")
    llmsim.reply(**LONG)
    assert [len(ask(llmsim.url)) for _ in range(2)] == [300_000, 6]
    go.set()
    assert all(logged.added.acquire(timeout=10) for _ in range(2))
    assert [(line[:2], line.split(" [")[1].split(":")[0]) for line in logged.lines] == [
        ("#2", "false_reason"),
        ("#1", "missing_reason"),
    ]


def test_a_server_that_stops_loses_no_line(slow_examination, logged):
    with Simulator({"rules": LONG}) as simulator:
        ask(simulator.url)
        assert logged.lines == []
    [line] = logged.lines
    assert line.startswith("#1 POST")
    assert line.endswith("see the journal)")


@pytest.mark.parametrize("route", ["journal", "journal/1", "overview", "trial"])
def test_working_out_an_exchange_delays_nobody(llmsim, slow_examination, route):
    begun, go = slow_examination
    llmsim.reply(**LONG)
    fetch(llmsim.url, "/_llmsim/trial", b"", "PUT")
    ask(llmsim.url)
    with Connection(llmsim.url) as connection:
        connection.send(f"/_llmsim/{route}")
        assert begun.wait(10)
        assert fetch(llmsim.url, "/_llmsim/health").status == 200
        go.set()
        assert connection.read().status == 200


@pytest.mark.llmsim(strict=False)
def test_only_so_many_unfired_faults_get_a_line(llmsim, logged):
    llmsim.reply(text="a", faults=[{"drop": f"token {number}"} for number in range(10, 35)])
    ask(llmsim.url)
    assert len(llmsim.wait_ended()[0].unfired) == 25
    assert logged.lines[21:] == ["#1 has 5 more unfired faults"]
