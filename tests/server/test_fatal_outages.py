"""A fatal error that takes the server down."""

import pytest

from llmsim import ScenarioError
from llmsim.scenario.schema import DIALECT_NAMES
from tests.support.client import asking, fetch
from tests.support.http2 import connect
from tests.support.outages import HELD, VERSION, is_closed, kinds, once, refuses, until


@pytest.fixture
def simulator(simulator):
    simulator.load({"tokens": 8})
    return simulator


def dying(**keys):
    """A rule for the next request."""
    error = {"error": {"fatal": True} | keys, "after": "token 3"}
    return {"times": 1, "tokens": 8, "faults": error}


@pytest.mark.parametrize("stream", [True, False])
def test_the_error_arrives_whole_and_the_port_is_closed_by_then(simulator, http_version, stream):
    simulator.reply(**dying(down="refuse", message="Out of memory."))
    with connect(simulator, http_version) as client:
        got = client.send(*asking(stream=stream)).read()
        assert refuses(simulator.url)
        assert (got.status, got.ended) == (200 if stream else 500, "clean")
        assert b"Out of memory." in got.body
        assert is_closed(client, http_version)
    simulator.up()
    assert once(simulator, http_version, *asking()).data[-1] == "[DONE]"
    simulator.verify()


@pytest.mark.parametrize("silent", [False, True])
@pytest.mark.parametrize("mode", ["refuse", "unhealthy", "hang"])
def test_the_others_in_flight_die_in_the_same_way(simulator, http_version, mode, silent):
    simulator.load(HELD)
    with connect(simulator, http_version) as other:
        other.send(*asking("completions")).read(chunks=3)
        simulator.reply(
            **dying(down=mode, silent=silent),
        )
        for got in (once(simulator, http_version, *asking("completions")), other.read()):
            assert (got.ended, len(got.data)) == (("close", 3) if silent else ("clean", 5))
    assert simulator._call("GET", "/_llmsim/overview")["down"] == mode
    assert [kinds(one) for one in simulator.journal] == [["failed", "cut"] if silent else ["failed"]] * 2
    simulator.verify()  # A client may fairly give up, and never meet the outage.


def test_every_stream_of_one_connection_hears_of_the_death(simulator):
    simulator.load(HELD)
    with connect(simulator, "2") as client:
        held = [client.ask(*asking()) for _ in range(3)]
        simulator.wait_held("mid", 3)
        simulator.reply(**dying(down="refuse"))
        fatal = client.ask(*asking())
        assert client.read_to_end() == "close"
    assert [(one.ended, "error" in one.data[-2]) for one in (*held, fatal)] == [("clean", True)] * 4


def test_a_request_that_is_pipelined_behind_the_error_is_not_served(simulator):
    simulator.reply(**dying(down="refuse"))
    simulator.pause("keep")
    with connect(simulator, "1.1") as client:
        client.send(*asking(stream=False)).send(*asking())
        until(lambda: simulator.journal)
        simulator.resume()
        assert client.read().status == 500
        assert client.wire.recv(1) == b""
    assert len(simulator.journal) == 1


def test_a_silent_death_sends_no_byte_of_a_unary_reply(simulator, http_version):
    simulator.reply(**dying(down="refuse", silent=True))
    got = once(simulator, http_version, *asking(stream=False))
    assert (got.status, got.ended, refuses(simulator.url)) == (None, "close", True)
    assert simulator.journal[0].problems[0].message == "The engine died, and sent no error."


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
@pytest.mark.parametrize("stream", [True, False])
def test_every_dialect_goes_down_and_comes_back(llmsim, dialect, stream):
    llmsim.load({"dialect": dialect, "rules": [dying(down="refuse"), {"text": "Back."}]})
    protocol = "messages" if dialect == "anthropic" else "chat"
    fetch(llmsim.url, *asking(protocol, stream), headers=VERSION)
    assert refuses(llmsim.url)
    llmsim.up()
    assert b"Back." in fetch(llmsim.url, *asking(protocol, stream=False), headers=VERSION).body


@pytest.mark.parametrize("mode", ["refuse", "unhealthy", "hang"])
def test_after_its_duration_the_engine_lives_again(simulator, mode):
    simulator.reply(**dying(**{"down": mode, "for": "20ms"}))
    once(simulator, "1.1", *asking())
    until(lambda: simulator._call("GET", "/_llmsim/overview")["down"] is None)
    assert [once(simulator, "1.1", *one).status for one in (asking(), ("/health",))] == [200, 200]


def test_up_revives_an_engine_that_died_with_no_outage(simulator):
    simulator.reply(**dying())
    once(simulator, "1.1", *asking())
    assert once(simulator, "1.1", *asking()).status == 500
    simulator.up()
    assert once(simulator, "1.1", *asking()).status == 200


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ({"down": "refuse"}, "add `fatal: true`"),
        ({"silent": True}, "add `fatal: true`"),
        ({"fatal": True, "for": "1s"}, "add `down`"),
        ({"fatal": True, "down": "refused"}, "refuse"),
        ({"fatal": True, "silent": True, "message": "a"}, "remove `message`"),
    ],
)
def test_keys_that_cannot_act_are_refused(llmsim, error, message):
    with pytest.raises(ScenarioError, match=message):
        llmsim.reply(faults={"error": error, "after": "token 1"})
