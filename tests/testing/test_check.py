"""`check` outside a sweep: the table of verdicts, and how it calls and stops the code."""

import asyncio
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial

import pytest
import trio
from pydantic import BaseModel, Field

from llmsim import Partial, RemoteSimulator
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch

FOX = "The quick brown fox."
ANY = ["wrong", "truncated", "crashed", "hung"]
CUT = {"faults": {"cut": "clean", "after": "token 2"}}
CALLS = [{"name": "f", "arguments": {"a": 1}}, {"name": "f", "arguments": {"a": 2}}]


def raises():
    raise RuntimeError("no")


def asks(llmsim, then, **request):
    def code():
        fetch(llmsim.url, *asking(**request))
        return then() if callable(then) else then

    return code


# What the server does; the verdicts for code that returns the answer, raises, says Partial, and returns half.
TABLE = [
    ({}, "passed crashed wrong wrong"),
    ({"wire": {"eol": "crlf", "chunk": "3 bytes"}}, "passed crashed wrong wrong"),
    ({"faults": {"drop": "done"}}, "passed passed wrong wrong"),
    ({"usage": {"completion_tokens": 99}}, "passed passed wrong wrong"),
    ({"faults": {"unset": "/id", "at": "frame"}}, "passed passed wrong wrong"),
    ({"finish_reason": "none"}, "passed passed passed wrong"),
    (CUT, "passed passed passed wrong"),
    ({"faults": {"abort": True, "after": "token 2"}}, "passed passed passed wrong"),
    ({"faults": {"error": "no", "after": "token 2"}}, "passed passed passed wrong"),
    ({"http": {"status": 500}}, "wrong passed passed wrong"),
    ({"cap": 2}, "passed passed passed truncated"),
    ({"cap": 2, "reasoning": "a b c", "finish_reason": "stop"}, "passed passed passed wrong"),
]


@pytest.mark.parametrize(("keys", "expected"), TABLE, ids=str)
def test_the_verdicts(llmsim, keys, expected):
    llmsim.reply(text=FOX, **keys)
    endings = [f" {FOX}\n", raises, Partial("The quick"), "The quick"]
    assert " ".join(llmsim.check(asks(llmsim, ending), accept=ANY) for ending in endings) == expected


def test_length_passed_off_as_stop_is_judged_only_if_the_request_can_tell(llmsim):
    llmsim.reply(text=FOX, finish_reason="stop")
    assert llmsim.check(asks(llmsim, "The quick", max_tokens=2), accept=ANY) == "wrong"
    with pytest.raises(pytest.skip.Exception, match="no sign on the wire"):
        llmsim.check(asks(llmsim, "The quick", max_tokens=2, stream_options=None))


def test_a_failure_shows_what_was_sent_what_came_back_and_the_scenario(llmsim):
    llmsim.reply(text=FOX, **CUT)
    with pytest.raises(AssertionError) as failure:
        llmsim.check(asks(llmsim, "The\x1b quick"), accept="truncated")
    assert str(failure.value).splitlines() == [
        "llmsim: wrong: the reply was not whole, and the code returned as if it were.",
        '  intended  "The quick brown fox."',
        '  sent      #1 "The quick"',
        "              cut: The body ended before the reply was complete.",
        '  returned  "The\\u001b quick"',
        "This scenario repeats it:",
        "  text: The quick brown fox.",
        "  faults:",
        "  - {after: token 2, cut: clean}",
        'If that is meant, pass accept="wrong".',
    ]


def test_a_crash_keeps_its_traceback(llmsim):
    with pytest.raises(AssertionError, match="raised    RuntimeError: no") as failure:
        llmsim.check(asks(llmsim, raises))
    assert isinstance(failure.value.__cause__, RuntimeError)


class Event(BaseModel):
    day: date = Field(alias="on")
    guests: list[str] = []
    made: float = Field(default_factory=time.perf_counter)


@pytest.mark.parametrize(
    ("answer", "right", "wrong"),
    [
        ('{"a": [1, true]}', {"a": [1, True]}, {"a": [1, 1]}),
        ('```json\n["a", "b"]\n```', ["a", "b"], ["a"]),
        ('{"on": "2030-01-02", "x": 1}', Event(on="2030-01-02"), Event(on="2030-01-03")),
        ('[{"on": "2030-01-02"}]', [Event(on="2030-01-02")], []),
        ("42", 42, None),
        ("prose", "prose", {}),
    ],
)
def test_values_are_compared_with_the_answers_json(llmsim, answer, right, wrong):
    llmsim.reply(text=answer)
    assert [llmsim.check(asks(llmsim, value), accept=ANY) for value in (right, wrong)] == ["passed", "wrong"]


def test_calls_may_be_returned_in_any_shape_but_not_dropped(llmsim):
    llmsim.reply(tool_calls=CALLS)
    values = [CALLS, [("f", '{"a": 2}'), ("f", '{"a":1}')], CALLS[:1], [CALLS[0]] * 2, ""]
    found = [llmsim.check(asks(llmsim, value), accept=ANY) for value in values]
    assert found == ["passed", "passed", "wrong", "wrong", "wrong"]


def test_several_choices(llmsim):
    llmsim.reply(choices=[{"text": "a"}, {"text": "b"}])
    found = [
        llmsim.check(asks(llmsim, value, n=2), accept=ANY) for value in (["a", "b"], "b", ["b", "a"], "ab")
    ]
    assert found == ["passed", "passed", "wrong", "wrong"]


def test_a_stop_string_ends_the_intended_answer(llmsim):
    llmsim.reply(text=FOX)
    assert llmsim.check(asks(llmsim, "The quick", stop=" brown")) == "passed"


def test_a_recording_has_an_answer(llmsim):
    llmsim.reply(text=FOX)
    chunks = [chunk.decode() for chunk in fetch(llmsim.url, *asking()).chunks]
    for kept, expected in (
        (chunks, ["passed", "crashed", "wrong"]),
        (chunks[:3], ["wrong", "passed", "wrong"]),
    ):
        llmsim.load({"http": {"body": kept}})
        assert [llmsim.check(asks(llmsim, one), accept=ANY) for one in (FOX, raises, "The quick")] == expected


@pytest.mark.parametrize("protocol", ["chat", "completions", "generate"])
def test_an_answer_can_be_continued_and_a_prompt_that_ends_like_it_is_not(llmsim, protocol):
    llmsim.reply(text="ok then, go on", times=1, faults={"abort": True, "after": "token 2"})
    llmsim.reply(text="ok then, go on")

    def code():
        path, body = asking(protocol, prompt="Say ok")
        start = said(fetch(llmsim.url, path, body)).text
        if protocol == "chat":
            body["messages"] += [
                {"role": "assistant", "content": start},
                {"role": "user", "content": "Go on"},
            ]
        else:
            path, body = asking(protocol, prompt=f"Say ok{start}")
        return start + said(fetch(llmsim.url, path, body)).text

    assert llmsim.check(code) == "passed"


def test_code_that_raises_after_a_good_retry_crashed(llmsim):
    llmsim.reply(text=FOX, times=1, **CUT)
    llmsim.reply(text=FOX)
    assert llmsim.check(asks(llmsim, asks(llmsim, raises)), accept=ANY) == "crashed"


@pytest.mark.parametrize(("stall", "expected"), [("5s", "crashed"), ("1h", "passed"), ("forever", "passed")])
def test_leaving_is_fair_only_if_the_reply_would_outlast_the_timeout(llmsim, stall, expected):
    llmsim.reply(text=FOX, faults={"stall": stall, "after": "token 1"})

    def code():
        with Connection(llmsim.url) as connection:
            connection.send(*asking()).read(chunks=2)
        raise TimeoutError

    assert llmsim.check(code, accept=ANY) == expected


@pytest.fixture
def endless(llmsim):
    llmsim.reply(faults={"stall": "forever", "after": "token 1", "keepalive": "10ms"})


def test_code_that_hangs_is_stopped_whatever_it_waits_for(llmsim, endless):
    def swallows():
        while True:
            try:
                fetch(llmsim.url, *asking())
            except Exception:
                continue

    def on_another_thread():
        with ThreadPoolExecutor() as pool:
            return pool.submit(fetch, llmsim.url, *asking()).result()

    def sleeps():
        with Connection(llmsim.url) as connection:
            connection.send(*asking()).read(chunks=1)
            threading.Event().wait()

    found = [llmsim.check(code, accept="hung", timeout=0.5) for code in (swallows, on_another_thread, sleeps)]
    assert found == ["hung"] * 3
    assert "open" not in [one.ended for one in llmsim.journal]


def test_off_the_main_thread_too(llmsim, endless):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(llmsim.check, asks(llmsim, FOX), accept="hung", timeout=0.5).result() == "hung"
        llmsim.reply(text=FOX)
        assert pool.submit(llmsim.check, asks(llmsim, FOX)).result() == "passed"


def test_a_sound_reply_that_is_slow_does_not_count_against_the_code(llmsim):
    llmsim.reply(text=FOX, faults={"stall": "1500ms", "after": "token 1"})
    assert llmsim.check(asks(llmsim, FOX), timeout=1) == "passed"


def test_the_code_runs_on_the_tests_own_thread(llmsim):
    llmsim.reply(text="1")
    database = sqlite3.connect(":memory:")
    assert llmsim.check(asks(llmsim, lambda: database.execute("select 1").fetchone()[0])) == "passed"
    database.close()


@pytest.mark.parametrize("library", [asyncio, trio], ids=["asyncio", "trio"])
@pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])
def test_async_code(llmsim, library, remote):
    controls = RemoteSimulator(llmsim.url) if remote else llmsim

    async def answers():
        await library.sleep(0)
        return said(fetch(llmsim.url, *asking())).text

    async def hangs():
        await answers()
        await library.Event().wait()

    async def main():
        await controls.aio.reply(text=FOX)
        return await controls.aio.check(answers), await controls.aio.check(hangs, accept="hung", timeout=0.5)

    assert (trio.run(main) if library is trio else asyncio.run(main())) == ("passed", "hung")


def test_a_check_that_tested_nothing_is_loud_whatever_it_accepts(llmsim):
    with pytest.raises(AssertionError, match=r"tested nothing\. No request arrived"):
        llmsim.check(raises, accept=ANY)
    with pytest.raises(AssertionError, match=r"(?s)refused the code's request.*max_tokens must be"):
        llmsim.check(asks(llmsim, raises, max_tokens=-1), accept=ANY)


def test_mistakes_are_named(llmsim):
    async def is_async():
        pass

    with pytest.raises(ValueError, match="did you mean `truncated`"):
        llmsim.check(raises, accept="truncate")
    with pytest.raises(ValueError, match="`timeout` is a number"):
        llmsim.check(raises, timeout=0)
    with pytest.raises(TypeError, match=r"llmsim\.aio\.check"):
        llmsim.check(is_async)
    with pytest.raises(TypeError, match="generator"):
        llmsim.check(lambda: (piece for piece in "ab"))
    with pytest.raises(TypeError, match="pass the function"):
        llmsim.check("an answer")


@pytest.mark.llmsim("abort_pause")
def test_a_scenario_that_waits_for_a_pause_gets_one(llmsim):
    assert llmsim.check(lambda: said(fetch(llmsim.url, *asking())).text, accept=ANY) == "wrong"
    assert "aborted by a pause" in [mark.what for mark in llmsim.journal[0].marks]


def test_half_an_answer_may_be_dropped_but_not_built_on(llmsim):
    llmsim.reply(text="Polished.")
    llmsim.reply(when={"contains": "Draft"}, text=FOX, **CUT)

    def polishes(template):
        draft = said(fetch(llmsim.url, *asking(prompt="Draft it"))).text
        return said(fetch(llmsim.url, *asking(prompt=template.format(draft)))).text

    found = [llmsim.check(partial(polishes, one), accept=ANY) for one in ("Polish: {}", "Write it anew")]
    assert found == ["wrong", "passed"]


def test_the_rest_of_an_answer_may_be_a_rule_of_its_own(llmsim):
    llmsim.reply(times=1, text="The quick", finish_reason="length")
    llmsim.reply(times=1, text=" brown fox.")

    def continues():
        path, body = asking()
        start = said(fetch(llmsim.url, path, body)).text
        body["messages"].append({"role": "assistant", "content": start})
        return start + said(fetch(llmsim.url, path, body)).text

    assert llmsim.check(continues) == "passed"


def test_a_retry_that_fails_or_is_refused_excuses_only_the_whole_answer(llmsim):
    llmsim.reply(text=FOX, faults={"cut": "clean", "before": "finish"})
    retried = [asks(llmsim, asks(llmsim, value, max_tokens=-1)) for value in (FOX, "The quick")]
    assert [llmsim.check(code, accept=ANY) for code in retried] == ["passed", "wrong"]
    llmsim.reply(when={"nth": 2}, http={"status": 500})
    assert llmsim.check(asks(llmsim, asks(llmsim, FOX))) == "passed"


def test_time_that_runs_out_inside_a_finalizer_is_only_hung(llmsim, monkeypatch):
    class SlowToGo:
        def __del__(self):
            threading.Event().wait()

    def code():
        fetch(llmsim.url, *asking())
        SlowToGo()

    unraisable = []
    monkeypatch.setattr(sys, "unraisablehook", unraisable.append)
    assert (llmsim.check(code, accept="hung", timeout=2), unraisable) == ("hung", [])
