"""A protocol needs one module and its registration. The toy runs in other processes, to leave no trace."""

import json
import re

import pytest

from e2e.running import free_port
from llmsim import RemoteSimulator
from tests.support.client import Connection, fetch
from tests.support.pages import ROOT
from tests.support.processes import run, started

WITH_TOY = {"module": "tests.protocols.toy", "cwd": ROOT}
UNARY, STREAM = "/toy/team%2Fbig:say", "/toy/team%2Fbig:say?live=1"
A, B, C = b'11:{"say":"a"},', b'12:{"say":" b"},', b'12:{"say":" c"},'
END = b'42:{"why":"enough","spent":3,"by":"team/big"},'


@pytest.fixture(scope="module")
def server():
    with started("serve", "--port", 0, "--quiet", **WITH_TOY) as process:
        yield RemoteSimulator(process.url)


@pytest.fixture
def ask(server):
    def ask(path=STREAM, most=None, **keys):
        server.reset()
        server.load({"text": "a b c", **keys})
        return fetch(server.url, path, {"ask": "Hi", "most": most})

    return ask


def test_a_stream_has_its_own_framing_and_a_unary_reply_is_json(ask):
    got = ask()
    assert (got.headers["content-type"], got.chunks) == ("application/x-netstrings", [A, B, C, END])
    assert ask(UNARY, most=2).json == {"say": "a b", "why": "tired", "spent": 2, "by": "team/big"}


@pytest.mark.parametrize(
    ("fault", "chunks", "ended"),
    [
        ({"cut": "reset", "after": "token 2", "grace": 0}, [A, B], "reset"),
        ({"cut": "clean", "before": "byte -2"}, [A, B, C, END[:-2]], "clean"),
        ({"abort": True, "after": "token 1"}, [A, b'41:{"why":"abort","spent":1,"by":"team/big"},'], "clean"),
        ({"error": "boom", "after": "token 1"}, [A, b'16:{"error":"boom"},'], "clean"),
        ({"stall": "1.5ms", "keepalive": "1ms", "after": "token 1"}, [A, b"0:,", B, C, END], "clean"),
        ({"drop": "text 2"}, [A, C, END], "clean"),
        ({"repeat": "text 1", "with": {"/say": "aa"}}, [A, b'12:{"say":"aa"},', B, C, END], "clean"),
        ({"insert": {"x": 1}, "before": "done"}, [A, B, C, b'7:{"x":1},', END], "clean"),
        ({"set": {"/say": "longer"}, "at": "token 2"}, [A, b'16:{"say":"longer"},', C, END], "clean"),
        ({"unset": "/say", "at": "text -1"}, [A, B, b"2:{},", END], "clean"),
        ({"split": 0, "in": "token 2"}, [A, B[:8], B[8:], C, END], "clean"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_the_faults_act_on_it(ask, fault, chunks, ended):
    got = ask(faults=fault)
    assert (got.chunks, got.ended) == (chunks, ended)


def test_a_hold_waits_in_it(server):
    server.load({"text": "a b c", "faults": {"hold": "mid", "after": "token 1"}})
    with Connection(server.url) as connection:
        connection.send(STREAM, {"ask": "Hi"})
        server.wait_held("mid")
        assert connection.read(chunks=1).chunks == [A]
        server.release("mid")
        assert connection.read().chunks == [A, B, C, END]


def test_a_text_too_long_to_build_whole_is_framed_too(ask):
    length, _, rest = ask(tokens=20_000, frames={"tokens_per_frame": "part"}).chunks[0].partition(b":")
    assert (int(length), len(json.loads(rest[:-1])["say"].split())) == (len(rest) - 1, 20_000)


@pytest.mark.parametrize("path", [STREAM, UNARY])
def test_the_journal_reads_it_whatever_its_content_type_says(ask, server, path):
    ask(path, most=2, finish_reason="stop", http={"headers": {"content-type": "text/event-stream"}})
    (exchange,) = server.journal
    assert (exchange.protocol, exchange.truth.reason) == ("toy", "length")
    assert (exchange.reported.finish_reason, exchange.reported.completion_tokens) == ("enough", 2)
    assert fetch(server.url, "/_llmsim/overview").json["exchanges"][0]["flags"] == ["wrong reason"]


def test_rules_see_what_is_in_its_path_and_query(ask):
    rules = {"when": {"protocol": "toy", "model": "team/big", "stream": True}, "http": {"status": 429}}
    assert (ask(rules=rules).json, ask(UNARY, rules=rules).status) == ({"error": "Too Many Requests"}, 200)


@pytest.mark.parametrize("dialect", ["vllm", "anthropic"])
def test_a_dialect_that_does_not_list_it_has_no_such_route(ask, dialect):
    assert ask(dialect=dialect).status == 404


def test_show_prints_it(tmp_path):
    (tmp_path / "s.yaml").write_text("text: a b c")
    (tmp_path / "request.json").write_text('{"ask": "Hi", "most": 1}')
    streamed = run("show", tmp_path / "s.yaml", "--protocol", "toy", "--max-tokens", 2, **WITH_TOY)
    assert streamed.stdout.encode() == A + B + b'42:{"why":"tired","spent":2,"by":"sim-model"},\n'
    recognised = run("show", tmp_path / "s.yaml", "--request", tmp_path / "request.json", **WITH_TOY)
    assert json.loads(recognised.stdout)["say"] == "a"


def test_sweeps_catch_a_careless_client_of_it(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pytester.makepyfile("""
        import json, os, re, pytest
        import tests.protocols.toy
        from tests.support.client import fetch

        @pytest.mark.llmsim_sweep(["transport"])
        @pytest.mark.llmsim_cuts({"text": "a b c"}, protocol="toy")
        def test_it(llmsim):
            got = fetch(os.environ["TOY_URL"], "/toy/m:say?live=1", {"ask": "Hi"})
            text = "".join(re.findall('"say":"(.*?)"', got.body.decode()))
            assert got.ended != "clean" or text == llmsim.journal[-1].truth.text
    """)
    result = pytester.runpytest_subprocess("-v", "-p", "no:asyncio", "-p", "no:aiohttp")
    outcomes = dict(re.findall(r"test_it\[(.+)\] ([A-Z]+)", result.stdout.str()))
    assert {name for name, outcome in outcomes.items() if outcome == "FAILED"} == {
        "clean_end_mid_stream",
        "clean_end_in_reasoning",
        "cut_inside_frame",
        "clean-after-headers",
        "clean-after-frame-1",
        "clean-after-frame-2",
    }
    assert {
        outcomes[name] for name in ("reset_mid_stream", "clean-after-frame-3", "close-after-last-frame")
    } == {"PASSED"}


def test_the_audit_drives_it():
    port = free_port()
    result = run(
        "audit", "--via", f"http://127.0.0.1:{port}", "--port", port, "--only", "toy", "--json", **WITH_TOY
    )
    report = json.loads(result.stdout)
    assert (report["findings"], report["untested"], report["cases"] > 50) == ([], {}, True)
