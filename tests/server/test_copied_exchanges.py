"""The copies of an exchange: real shells run its curl command, and its scenario is served again."""

import json
import os
import shutil
import subprocess

import pytest

from llmsim import Simulator
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.library import bundled, bundled_files
from llmsim.scenario.loading import load_scenario
from tests.support.any_protocol import request_on
from tests.support.client import PATIENCE, Connection, asking, fetch

pytestmark = pytest.mark.llmsim(strict=False)
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
SHELLS = [shell for shell in ("sh", "bash", "zsh") if shutil.which(shell)]
AWKWARD = 'it\'s "so" $(touch made) `touch made` $HOME !! \\n \\c %s 100% ; | & \n\n EOF 北京 😀 #'
KEYS = {place: f"{place}-7f3a9c51e8d24b60" for place in ("bearer", "header", "cookie", "query", "body")}


def copied(server, form, ordinal=1, query=""):
    got = fetch(server.url, f"/_llmsim/journal/{ordinal}/{form}{query}")
    assert got.status == 200, got.body
    return got.json["text"]


def run(command, folder, shell="sh"):
    (folder / "command").write_text(command, "utf-8")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)}  # No proxy, and no .curlrc.
    done = subprocess.run([shell, "command"], cwd=folder, env=env, capture_output=True, timeout=PATIENCE)
    assert (done.returncode, done.stderr) == (0, b"")
    assert [path.name for path in folder.iterdir()] == ["command"]
    return done.stdout


@pytest.fixture
def server():
    with Simulator({"text": "Fine.", "rules": {"when": {"path": "/echo"}, "http": {"body": "ok"}}}) as one:
        yield one


def records(server):
    return [*server._hub.spaces[""].journal.records]


BODIES = {
    "escaped JSON": json.dumps({"prompt": AWKWARD, "seed": 2**63 - 1}).encode(),
    "indented JSON": json.dumps({"prompt": AWKWARD}, indent=2, ensure_ascii=False).encode(),
    "text": AWKWARD.encode(),
    "a leading @": b"@command",
    "a leading dash": b"--help\t",
    "newlines at the end": b"a\n\n",
    "every byte": bytes(range(256)) + b"\x007" + AWKWARD.encode(),
    "too long for an argument": json.dumps({"prompt": AWKWARD * 3000}).encode(),
    "none": b"",
}


@needs_curl
@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("body", BODIES)
def test_a_shell_sends_the_same_request(server, tmp_path, shell, body):
    headers = {"x-note": AWKWARD.replace("\n", ""), "x-empty": "", "x-file": "@command", "x-$`'": "1"}
    fetch(server.url, "/echo?a=[1-3]&b={x,y}&c='$(touch%20made)'", BODIES[body], "POST", headers)
    command = copied(server, "curl")
    assert command.replace("\n", "").isprintable()
    assert run(command, tmp_path, shell) == b"ok"
    first, again = records(server)
    assert (again.method, again.path, again.query, again.body) == ("POST", "/echo", first.query, BODIES[body])
    assert {*first.headers} - {*again.headers} <= {(b"Content-Length", b"0")}


@needs_curl
@pytest.mark.parametrize("method", ["GET", "HEAD", "PUT", "DELETE"])
def test_the_method_is_the_same(server, tmp_path, method):
    fetch(server.url, "/echo", method=method)
    run(copied(server, "curl"), tmp_path)
    assert [record.method for record in records(server)] == [method, method]


@needs_curl
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_curl_repeats_each_protocol_in_its_space(server, tmp_path, protocol):
    space = "/s/it's%20mine"
    fetch(server.url, f"{space}/_llmsim/scenario", {"text": "Fine."}, "PUT")
    path, body = request_on(protocol, prompt=AWKWARD)
    fetch(server.url, path, body, headers={"x-llmsim-space": "it's mine"})
    run(fetch(server.url, f"{space}/_llmsim/journal/1/curl").json["text"], tmp_path)
    first, again = fetch(server.url, f"{space}/_llmsim/journal").json["exchanges"]
    assert (again["request"]["body"], again["protocol"]) == (body, protocol)
    assert (again["truth"], len(again["frames"])) == (first["truth"], len(first["frames"]))


def test_the_base_url_can_be_another(server):
    fetch(server.url, "/echo")
    assert " https://example.test/a/echo " in copied(
        server, "curl", query="?base_url=https://example.test/a/"
    )
    refused = fetch(server.url, "/_llmsim/journal/1/curl?base_url=-o/file")
    assert (refused.status, "`base_url` is a URL" in refused.json["error"]) == (400, True)


@pytest.mark.parametrize("ending", ["clean", "aborted"])
@pytest.mark.parametrize("route", ["journal/1/curl", "journal/1/scenario", "journal/1/detail"])
def test_no_credential_is_passed_on(llmsim, route, ending):
    issued = {"set-cookie": "id=issued-51e8d24b60"}
    hold = {"hold": "end", "before": "finish"}
    text = f"Your key is {KEYS['bearer']}"
    llmsim.load({"api_key": KEYS["bearer"], "text": text, "http": {"headers": issued}, "faults": hold})
    headers = {"authorization": f"Bearer {KEYS['bearer']}", "x-api-key": KEYS["header"], "api-key": "brief"}
    headers |= {"cookie": f"id={KEYS['cookie']}", "idempotency-key": "order-12345678", "x-max-tokens": "12"}
    path, body = asking(prompt=f"Is {KEYS['header']} mine?", metadata={"accessToken": KEYS["body"]})
    with Connection(llmsim.url) as client:
        client.send(f"{path}?key={KEYS['query']}&page=2", body, headers=headers)
        llmsim.wait_held("end")
        llmsim.release("end") if ending == "clean" else llmsim.abort()
        assert client.read().status == 200
    shown = fetch(llmsim.url, f"/_llmsim/{route}").body.decode()
    assert [key for key in (*KEYS.values(), "issued-", "brief") if key in shown] == []
    assert "Is ******** mine?" in shown and "key=********&page=2" in shown
    if "scenario" not in route:
        assert "idempotency-key: order-12345678" in shown and "x-max-tokens: 12" in shown
        assert "authorization: Bearer ********" in shown
    assert fetch(llmsim.url, "/_llmsim/overview").json["exchanges"][0]["prompt"] == "Is ******** mine?"


@pytest.mark.parametrize(
    ("body", "masked"),
    [(b"a=1&api_key=abc&b=abcd", "a=1&api_key=********&b=abcd"), (b'{"password": "abc", ', '"********", ')],
)
def test_a_body_that_is_not_json_loses_its_credentials_too(server, body, masked):
    fetch(server.url, "/echo", body)
    assert masked in copied(server, "curl")


def replayed(text, *request, **options):
    with Simulator(load_scenario(text.encode())) as other:
        return fetch(other.url, *request, **options), other.wait_ended()[0]


def outline(exchange):
    return exchange.status, exchange.ended, exchange.reported, exchange.problems


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_rule_that_answered_gives_the_same_bytes(protocol, stream):
    rule = {"when": {"contains": "Hello"}, "text": AWKWARD, "finish_reason": "length"}
    with Simulator({"seed": 7, "rules": [{"when": {"contains": "other"}, "text": "No"}, rule]}) as server:
        request = request_on(protocol, stream)
        first, text = fetch(server.url, *request), copied(server, "scenario")
        again, exchange = replayed(text, *request)
        assert (again.head, again.chunks) == (first.head, first.chunks)
        assert outline(exchange) == outline(server.journal[0])
    assert load_scenario(text.encode()).text == AWKWARD


def _ends_by_itself(name):
    text = bundled_files()[name].read_text("utf-8")
    return not any(word in text for word in ("stall", "hold", "ttft", "down:", "gaps", "reused", "http2"))


@pytest.mark.parametrize("name", [*filter(_ends_by_itself, bundled_files())])
def test_a_bundled_failure_comes_back_with_its_problems(name):
    example = bundled(name).example
    with Simulator(name) as server:
        request = (example.path, example.body) if example else asking()
        request = *request, "POST", {"anthropic-version": "2023-06-01"}
        first = fetch(server.url, *request)
        exchange, text = server.wait_ended()[0], copied(server, "scenario")
    again, repeated = replayed(text, *request)
    assert (again.body, again.ended, outline(repeated)) == (first.body, first.ended, outline(exchange))


def test_a_later_request_keeps_its_short_rule():
    with Simulator({"tokens": 3, "rules": {"when": {"path": "/echo"}, "http": {"body": "ok"}}}) as server:
        request = asking(max_tokens=16, ignore_eos=False)
        for one in (request, ("/echo",), request, ("/echo",)):
            fetch(server.url, *one)
        assert load_scenario(copied(server, "scenario", 3).encode()).tokens == 3
        assert replayed(copied(server, "scenario", 4), "/echo")[0].body == b"ok"


def test_a_length_that_was_drawn_is_the_same_again():
    with Simulator({"tokens": {"min": 1, "max": 200}}) as server:
        bodies = [fetch(server.url, *asking()).body for _ in range(2)]
        assert replayed(copied(server, "scenario", 2), *asking())[0].body == bodies[1]


@pytest.mark.parametrize("protocol", ["chat", "converse", "gemini"])
@pytest.mark.parametrize("event", ["release", "abort", "hang_up"])
def test_what_a_test_did_to_a_held_reply_needs_no_test_again(protocol, event):
    request = request_on(protocol)
    with Simulator({"text": "a b c d", "faults": {"hold": "mid", "after": "token 2"}}) as server:
        with Connection(server.url) as client:
            client.send(*request)
            server.wait_held("mid")
            if event == "hang_up":
                fetch(server.url, "/_llmsim/down", {"mode": "refuse", "for": "1ms"})
            else:
                server.release("mid") if event == "release" else server.abort()
            first = client.read()
        text = server._call("GET", "/_llmsim/journal/1/scenario")["text"]
    again = replayed(text, *request)[0]
    assert (again.chunks, again.ended == "clean") == (first.chunks, event != "hang_up")
    assert again.headers["content-type"] == first.headers["content-type"]
    assert text.startswith("# The rule" if event == "release" else "# The bytes")


@pytest.mark.parametrize(
    ("scenario", "body", "status"),
    [
        ({"rules": {"when": {"contains": "other"}, "text": "No"}}, asking()[1], 404),
        ({"api_key": "wanted-12345678"}, asking()[1], 401),
        ({}, {"messages": 3}, 400),
        ({}, b"{", 400),
    ],
)
def test_a_refusal_is_repeated(scenario, body, status):
    with Simulator(scenario) as server:
        first = fetch(server.url, asking()[0], body)
        again = replayed(copied(server, "scenario"), asking()[0], body)[0]
    assert (again.status, again.json) == (status, first.json)
    assert again.headers["content-type"] == first.headers["content-type"]


@pytest.mark.parametrize("pings", [{}, {"keepalive": "10ms"}])
def test_a_reply_that_never_ends_is_copied_as_its_rule(pings):
    stall = {"stall": "forever", "after": "token 1"} | pings
    with Simulator({"text": "a b", "faults": stall}) as server, Connection(server.url) as client:
        client.send(*asking()).read(4 if pings else 2)
        text = copied(server, "scenario")
    assert text.startswith("# The rule that answered. Ids") and "stall: forever" in text


def test_a_scenario_that_was_replaced_does_not_lend_its_dialect():
    with Simulator({"dialect": "sglang", "text": "a b"}) as server:
        requests = [asking(), asking("generate")]
        bodies = [fetch(server.url, *request).body for request in requests]
        server.load({"dialect": "openai", "text": "c"})
        texts = [copied(server, "scenario", ordinal) for ordinal in (1, 2)]
    assert [replayed(text, *request)[0].body for text, request in zip(texts, requests, strict=True)] == bodies


def test_a_reply_too_long_to_keep_is_copied_as_its_rule():
    with Simulator({"tokens": 8000}) as server:
        first, text = fetch(server.url, *asking()), copied(server, "scenario")
    assert "could not confirm" in text and replayed(text, *asking())[0].body == first.body
