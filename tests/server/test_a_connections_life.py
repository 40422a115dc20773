"""Rules for a connection that has been used, and closing one that is idle."""

import socket

import httpx
import pytest

from llmsim import Simulator
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch
from tests.support.processes import run

BY_USE = {
    "rules": [{"when": {"reused": True}, "text": "again"}, {"when": {"reused": False}, "text": "first"}]
}
STALE = {"when": {"reused": True}, "faults": {"cut": "reset", "before": "headers"}}


@pytest.mark.llmsim(BY_USE)
@pytest.mark.parametrize("http2", [False, True])
def test_a_rule_tells_a_connections_first_request_from_the_rest(llmsim, http2):
    path, body = asking(stream=False)
    for _ in range(2):
        with httpx.Client(base_url=llmsim.url, http1=not http2, http2=http2) as client:
            replies = [client.post(path, json=body).json() for _ in range(3)]
        assert [one["choices"][0]["message"]["content"] for one in replies] == ["first", "again", "again"]


@pytest.mark.llmsim(BY_USE)
def test_a_request_on_any_route_uses_a_connection(llmsim):
    with Connection(llmsim.url) as connection:
        connection.send("/health").read()
        assert said(connection.send(*asking()).read()).text == "again"


@pytest.mark.llmsim(strict=False)
def test_an_unmatched_request_is_told_what_its_connection_was(llmsim):
    llmsim.load({"rules": BY_USE["rules"][:1]})
    assert b"reused: wants true, got a connection's first request" in fetch(llmsim.url, *asking()).body
    llmsim.load({"rules": BY_USE["rules"][1:]})
    with Connection(llmsim.url) as connection:
        connection.send(*asking()).read()
        assert b"wants false, got a connection that has served" in connection.send(*asking()).read().body


@pytest.mark.parametrize("keys", [{}, {"times": 1}])
def test_verify_says_why_a_rule_for_a_used_connection_never_answered(keys):
    with Simulator({"text": "hi", "rules": [STALE | keys]}) as server:
        fetch(server.url, *asking())
        with pytest.raises(AssertionError, match="needs a client that sends a second request on one conn"):
            server.verify()


def test_an_idle_connection_is_closed_with_no_warning(llmsim):
    llmsim.load({"idle_timeout": "10ms"})
    with Connection(llmsim.url) as connection:
        got = connection.send(*asking()).read()
        assert (got.ended, "connection" in got.headers, connection.socket.recv(1)) == ("clean", False, b"")


def test_only_an_idle_connection_of_that_scenario_is_closed(llmsim):
    """The timers run in order, so any that `held` or `other` had is over when `idle` is closed."""
    llmsim.load(
        {"idle_timeout": "10ms", "rules": [{"times": 1, "faults": {"hold": "h", "after": "token 1"}}, {}]}
    )
    with Connection(llmsim.url) as held, Connection(llmsim.url) as other, Connection(llmsim.url) as idle:
        held.send(*asking()).read(chunks=1)
        path, body = asking()
        other.send(f"/s/aborted{path}", body).read()
        idle.send(*asking()).read()
        assert idle.socket.recv(1) == b""
        llmsim.release("h")
        assert (held.read().ended, other.send("/health").read().status) == ("clean", 200)


def test_the_scenario_that_answered_last_decides(llmsim):
    llmsim.load({"idle_timeout": "1h"})
    with Connection(llmsim.url) as connection:
        connection.send(*asking()).read()
        llmsim.load({"idle_timeout": 0})
        assert connection.send(*asking()).read().ended == "clean"
        assert connection.socket.recv(1, socket.MSG_PEEK) == b""


def test_show_takes_a_first_request_unless_told_otherwise(tmp_path):
    (file := tmp_path / "s.yaml").write_text("text: first\nrules: {when: {reused: true}, text: again}")
    first, later = run("show", file, "--unary"), run("show", file, "--unary", "--reused")
    assert ('"first"' in first.stdout, "--reused shows" in first.stderr) == (True, True)
    assert ('"again"' in later.stdout, "--reused" in later.stderr) == (True, False)


def test_validate_warns_of_a_used_connection_that_is_never_kept(tmp_path):
    (file := tmp_path / "s.yaml").write_text("idle_timeout: 0\nrules: {when: {reused: true}, text: again}")
    assert "`idle_timeout: 0` closes each connection" in run("validate", file).stderr
    file.write_text("idle_timeout: -1")
    assert run("validate", file).returncode == 1
