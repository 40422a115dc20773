"""Holds, pauses, aborts and the queue."""

from contextlib import ExitStack

import pytest

from tests.support.answers import EXITS, said
from tests.support.client import Connection, asking, fetch

FOX = "The quick brown fox jumps over the lazy dog."
FIVE = "The quick brown fox jumps"
HELD = {"text": FOX, "faults": {"hold": "mid", "after": "token 5"}}


@pytest.fixture
def send(llmsim):
    with ExitStack() as stack:
        yield lambda *asked: stack.enter_context(Connection(llmsim.url)).send(*(asked or asking()))


def queued(send):
    """A streamed request whose headers show that it has arrived."""
    connection = send()
    connection.read(chunks=0)
    return connection


@pytest.mark.parametrize("exit_", EXITS, ids=str)
def test_a_hold_waits_for_its_release(llmsim, send, exit_):
    llmsim.load(HELD)
    connection = send(*asking(*exit_))
    llmsim.wait_held("mid")
    exchange = llmsim.journal[-1]
    assert exchange.ended == "open"
    assert ("jumps" in exchange.sent, "over" in exchange.sent) == (exit_[1], False)
    llmsim.release("mid")
    assert said(connection.read()).text == FOX
    assert said(send(*asking(*exit_)).read()).text == FOX, "a release stays open"


@pytest.mark.llmsim("abort_pause")
@pytest.mark.parametrize("exit_", EXITS, ids=str)
def test_an_abort_pause_ends_what_is_in_flight(llmsim, send, exit_):
    connection = send(*asking(*exit_))
    llmsim.wait_held("mid")
    llmsim.pause()
    got = connection.read()
    assert (got.ended, said(got).text, llmsim.journal[-1].truth.reason) == ("clean", FIVE, "abort")
    assert send().read().status == 503
    llmsim.resume()
    llmsim.release("mid")
    assert said(send().read()).text == FOX


def test_aborted_is_abort_pause_with_no_control_call(llmsim, send):
    llmsim.load("abort_pause")
    connection = send()
    llmsim.wait_held("mid")
    llmsim.pause()
    live = connection.read().body
    llmsim.reset()
    llmsim.load("aborted")
    assert send().read().body == live


def test_a_keep_pause_freezes_old_and_new_requests(llmsim, send):
    llmsim.load(HELD)
    old = send()
    llmsim.wait_held("mid")
    llmsim.pause("keep")
    llmsim.release("mid")
    new = queued(send)
    assert [exchange.sent.count('"content":" ') for exchange in llmsim.journal] == [4, 0]
    llmsim.resume()
    assert said(old.read()).text == said(new.read()).text == FOX


def test_an_abort_in_the_middle_of_a_paced_reply(llmsim, send):
    llmsim.reply(text=FOX, timing={"itl": "1m"})
    connection = send()
    connection.read(chunks=2)
    llmsim.abort()
    got = said(connection.read())
    assert (got.text, got.reason, got.tokens) == ("The", "abort", 1)


@pytest.mark.parametrize("scenario", ["never_answers", {"faults": {"stall": "forever", "after": "start"}}])
def test_an_abort_ends_an_endless_stall(llmsim, send, scenario):
    llmsim.load(scenario)
    connection = send()
    while not llmsim.journal:
        pass
    llmsim.abort()
    assert said(connection.read()).reason == "abort"


def test_an_abort_leaves_finished_choices_alone(llmsim, send):
    llmsim.reply(choices=[{"tokens": 2}, {"tokens": 9}], faults=HELD["faults"])
    connection = send(*asking(n=2))
    llmsim.wait_held("mid")
    llmsim.abort()
    got = connection.read()
    assert [said(got, choice).reason for choice in (0, 1)] == ["stop", "abort"]
    assert [choice.tokens for choice in llmsim.journal[-1].truth.choices] == [2, 5]


def test_the_queue_is_first_in_first_out(llmsim, send):
    llmsim.load({**HELD, "max_running": 1, "max_waiting": 3})
    connections = [queued(send) for _ in range(4)]
    assert send().read().status == 503
    llmsim.release("mid")
    assert [said(connection.read()).text for connection in connections] == [FOX] * 4
    spans = [
        [frame.time for frame in exchange.frames if "text" in frame.kinds] for exchange in llmsim.journal
    ]
    times = [time for span in spans for time in span]
    assert times == sorted(times)


def test_a_pause_aborts_queued_requests(llmsim, send):
    llmsim.load({**HELD, "max_running": 1})
    first, second = queued(send), queued(send)
    llmsim.wait_held("mid")
    llmsim.pause()
    assert [(said(c.read()).text, said(c.read()).reason) for c in (first, second)] == [
        (FIVE, "abort"),
        ("", "abort"),
    ]


def test_a_client_that_leaves_frees_its_place(llmsim, send):
    llmsim.load({**HELD, "max_running": 1})
    first, second, third = queued(send), queued(send), queued(send)
    second.close()
    llmsim.wait_ended(1)
    first.close()
    assert [exchange.ended for exchange in llmsim.wait_ended(2)] == ["client_left", "client_left", "open"]
    llmsim.release("mid")
    assert said(third.read()).text == FOX


def test_a_rollout_resumes_where_it_was_aborted(llmsim):
    llmsim.reply(text=FOX, resume=True, faults={"abort": True, "after": "token 5"})
    first = said(fetch(llmsim.url, *asking("completions", False, prompt="Go:")))
    second = said(fetch(llmsim.url, *asking("completions", False, prompt=f"Go:{first.text}")))
    assert (first.reason, second.reason, first.text + second.text) == ("abort", "stop", FOX)


def test_a_reset_ends_what_is_in_flight(llmsim, send):
    llmsim.load(HELD)
    connection = send()
    llmsim.wait_held("mid")
    llmsim.reset()
    assert connection.read().ended != "clean"
    assert llmsim.journal == []


def test_requests_in_flight_keep_their_scenario(llmsim, send):
    llmsim.load(HELD)
    connection = send()
    llmsim.wait_held("mid")
    llmsim.load({"text": "new"})
    assert said(send().read()).text == "new"
    llmsim.release("mid")
    assert said(connection.read()).text == FOX


def test_a_wait_that_times_out_says_what_arrived(llmsim, send):
    llmsim.load(HELD)
    send()
    llmsim.wait_held("mid")
    with pytest.raises(TimeoutError, match=r"(?s)mid.*#1 POST /v1/chat/completions.*held at `mid`"):
        llmsim.wait_held("mdi", timeout=0)
    with pytest.raises(ValueError, match="no such hold"):
        llmsim.release("mdi")


def test_a_held_request_with_an_image_fills_the_queue(llmsim):
    held = {"hold": "mid", "after": "token 1"}
    timing = {"ttft": "1ms", "itl": "1ms", "jitter": 0.5}
    llmsim.load(
        {
            "models": ["a", "b"],
            "seed": 3,
            "max_running": 1,
            "max_waiting": 0,
            "timing": timing,
            "faults": held,
        }
    )
    assert [model["id"] for model in fetch(llmsim.url, "/v1/models").json["data"]] == ["a", "b"]
    request = asking(
        model="a",
        messages=[{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}],
    )
    with Connection(llmsim.url) as first:
        first.send(*request)
        llmsim.wait_held("mid")
        assert fetch(llmsim.url, *request).status == 503
        llmsim.release("mid")
        assert said(first.read()).reason == "stop"
