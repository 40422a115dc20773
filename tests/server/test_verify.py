"""What `verify` fails for, what it warns of, and what it lets pass."""

import json
from contextlib import suppress

import pytest

from llmsim import RemoteSimulator, Simulator
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch
from tests.support.pages import ROOT
from tests.support.processes import run

pytestmark = pytest.mark.llmsim(strict=False)
CUT = {"cut": "reset", "after": "token 1"}
EMBED = "/v1/embeddings", {"input": "a"}


def report(url):
    return fetch(url, "/_llmsim/verify").json


@pytest.mark.parametrize(
    "failure",
    [
        {"faults": CUT},
        {"http": {"status": 500}},
        {"finish_reason": "length"},
        {"cap": 1},
        {"choices": [{"faults": CUT}]},
    ],
    ids=str,
)
def test_a_failure_whose_rule_never_answered(llmsim, failure):
    llmsim.reply(text="the default")
    llmsim.reply(when={"model": "gpt-40"}, **failure)
    fetch(llmsim.url, *asking(model="gpt-4o"))
    with pytest.raises(AssertionError, match=r"added\[1\] scripts a failure .* never answered"):
        llmsim.verify()


def test_a_failure_behind_a_catch_all_or_with_no_request_or_replaced(llmsim):
    llmsim.reply(faults=CUT)
    assert "no generation request was answered" in report(llmsim.url)["problems"][0]
    llmsim.reply(text="a")
    fetch(llmsim.url, *asking())
    assert "added[1] comes first" in report(llmsim.url)["problems"][0]
    llmsim.load("reset_mid_stream")
    assert [problem.split()[0] for problem in report(llmsim.url)["problems"]] == ["added[0]", "top"]


def test_a_shared_files_conditional_rule_only_warns(tmp_path):
    scenario = {"text": "a b", "rules": {"when": {"contains": "other"}, "faults": CUT}}
    (tmp_path / "shared.json").write_text(json.dumps(scenario))
    for source, key in ((tmp_path / "shared.json", "warnings"), (scenario, "problems")):
        with Simulator(source) as simulator:
            for _ in ("as it was started", "after a remote load"):
                fetch(simulator.url, *asking())
                found = report(simulator.url)
                assert ([*filter(found.get, ["problems", "warnings"])], len(found[key])) == ([key], 1)
                RemoteSimulator(simulator.url).load(source)


def test_plain_replies_and_probes_are_harmless(llmsim):
    llmsim.reply(text="never asked for", finish_reason="stop", timing={"ttft": "1s"})
    probes = [
        ("/props", None),
        ("/api/pull", {"model": "m"}),
        ("/v1/moderations", {"input": "a"}),
        ("/v1/chat/completions", None),
    ]
    assert {fetch(llmsim.url, *probe).status for probe in probes} == {404, 405}
    with Connection(llmsim.url) as connection:
        connection.socket.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        assert b"400" in connection.socket.recv(100)
    assert report(llmsim.url) == {"problems": []}


@pytest.mark.parametrize(
    "path",
    [
        "/chat/completions",
        "/v1/v1/messages",
        "/v1/chat/completion",
        "/v1/chat/completions/",
        "/api/v1/chat",
        "/s/gone/v1/responses",
    ],
)
def test_a_generation_request_that_went_astray(llmsim, path):
    assert fetch(llmsim.url, path, asking()[1]).status == 404
    assert (len(report(llmsim.url)["problems"]), llmsim.journal) == (1, [])


@pytest.mark.parametrize(
    "headers",
    [{"content-encoding": "br"}, {f"x-{number}": 1 for number in range(130)}, {"x-key": "secret" * 12_000}],
    ids=["brotli", "130 headers", "a long header"],
)
def test_a_request_that_cannot_be_read_counts_against_its_space(llmsim, headers):
    space = f"{llmsim.url}/s/crlf_line_ends"
    fetch(space, "/health")
    with suppress(ConnectionError):
        fetch(space, *asking(), headers=headers)
    (problem,) = report(space)["problems"]
    assert ("POST /v1/chat/completions was refused" in problem, "secret" in problem) == (True, False)


@pytest.mark.parametrize("dialect", [None, "vllm", "anthropic"])
def test_messages_is_served_without_v1_too(llmsim, dialect):
    llmsim.load({"dialect": dialect, "rules": {"when": {"path": "/v1/messages"}, "text": "a"}})
    got = fetch(llmsim.url, "/messages", asking("messages")[1], headers={"anthropic-version": "2023-06-01"})
    assert (said(got).text, llmsim.journal[0].protocol, report(llmsim.url)) == (
        "a",
        "messages",
        {"problems": []},
    )


def test_only_rules_that_name_embeddings_see_them(llmsim):
    llmsim.reply(times=1, http={"status": 429})
    usual = fetch(llmsim.url, *EMBED)
    assert (usual.status, llmsim.journal) == (200, [])
    assert "POST /v1/embeddings arrived, and no rule names it" in report(llmsim.url)["error"]
    llmsim.reply(when={"path": "/v1/embeddings"}, timing={"ttft": "1ms"})
    llmsim.reply(when={"protocol": "embeddings"}, times=1, http={"status": 503})
    assert [fetch(llmsim.url, *EMBED).status, fetch(llmsim.url, *EMBED).body] == [503, usual.body]
    assert (fetch(llmsim.url, *asking()).status, len(llmsim.journal)) == (429, 3)


def test_a_rule_for_health_changes_no_generated_reply(llmsim):
    expected = fetch(llmsim.url, *asking()).body
    llmsim.reset()
    llmsim.reply(when={"path": "/health"}, http={"status": 503})
    assert fetch(llmsim.url, "/health").status == 503
    assert (fetch(llmsim.url, *asking()).body, llmsim.journal[1].ordinal) == (expected, 2)


IDLE = [
    ("http: {message: oops}", "`http.message`"),
    ("finish_reason: null", "write `none`"),
    ("timing: {jitter: 0.5}", "`timing.jitter`"),
    ("rules: {when: {method: GET}}", "never matches"),
    ("rules: {when: {path: /v1/chat/completions, protocol: messages}}", "never matches"),
    ("rules: {when: {protocol: [messages, responses]}, frames: {usage: every}}", "`frames.usage`"),
    ("rules: {when: {path: /v1/responses}, frames: {finish: own}}", "`frames.finish`"),
    ("rules: {when: {protocol: completions}, frames: {reasoning: both}}", "`frames.reasoning: both`"),
    ("{dialect: vllm, needs: {protocol: messages}, usage: {cached_tokens: 1}}", "`usage.cached_tokens`"),
]
USED = [
    "{http: {message: oops}, rules: {http: {status: 500}}}",
    "{finish_reason: stop, rules: {finish_reason: null}}",
    "{timing: {jitter: 0.5}, rules: {timing: {itl: 1ms}}}",
    "rules: {when: {protocol: [chat, messages]}, frames: {usage: every}}",
    "{dialect: vllm, usage: {cached_tokens: 1}}",
]


def test_validate_warns_of_keys_that_do_nothing(tmp_path):
    for number, text in enumerate([*(text for text, _ in IDLE), *USED]):
        (tmp_path / f"{number:02}.yaml").write_text(text)
    result = run("validate", tmp_path, ROOT / "scenarios")
    warned = {int(line.split(".yaml")[0][-2:]): line for line in result.stderr.splitlines()}
    assert (result.returncode, [*warned]) == (0, [*range(len(IDLE))])
    assert [warned[number] for number, (_, words) in enumerate(IDLE) if words not in warned[number]] == []


def test_the_log_warns_once_when_a_request_shows_that_a_key_does_nothing(llmsim, caplog):
    llmsim.reply(frames={"usage": "every"})
    fetch(llmsim.url, *asking())
    assert caplog.messages == []
    for _ in range(2):
        fetch(llmsim.url, *asking("messages"))
    assert (
        caplog.messages
        == report(llmsim.url)["warnings"]
        == ["added[0]: `frames.usage` does nothing on the protocol messages"]
    )
