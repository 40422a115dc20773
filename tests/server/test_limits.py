"""Each limit refuses clearly, and users' text stays text."""

import json

import pytest

from llmsim import ScenarioError, limits
from tests.support.answers import EXITS, said
from tests.support.client import Connection, asking, fetch
from tests.support.pages import ROOT
from tests.support.processes import serving

HOSTILE = 'a\n\ndata: [DONE]\n\nevent: x\r\nx-forged: 1\r\n\r\n\u2028\x85\x1b[2J"} 1\nforged_total{a="\ud800'


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize(("path", "most"), [("/v1/completions", "64 MiB"), ("/_llmsim/rules", "16 MiB")])
def test_a_large_body_is_refused_before_it_is_sent(llmsim, path, most):
    got = fetch(llmsim.url, path, None, "POST", {"Content-Length": str(int(most[:2]) * limits.MIB + 1)})
    assert (got.status, most.encode() in got.body) == (413, True)


@pytest.mark.llmsim(strict=False)
@pytest.mark.parametrize(
    ("fields", "fact"),
    [
        ({"n": 129}, b"128"),
        ({"extra": json.loads("[" * 201 + "]" * 201)}, b"200"),
        ({"stop": ["a"] * 257}, b"256"),
        ({"max_tokens": 10_000_001, "ignore_eos": True}, b"10,000,000"),
        ({"max_tokens": 5_000_001, "ignore_eos": True, "n": 2}, b"10,000,000"),
    ],
)
def test_a_request_past_a_limit(llmsim, fields, fact):
    llmsim.load({"context": 10**9})
    got = fetch(llmsim.url, *asking(**fields))
    assert (got.status, fact in got.body) == (400, True)


def test_a_request_at_the_limits_is_served(llmsim):
    got = fetch(llmsim.url, *asking(stream=False, n=128, extra=json.loads("[" * 199 + "]" * 199)))
    assert len(got.json["choices"]) == 128


def test_a_scenario_past_a_limit(llmsim, tmp_path):
    (tmp_path / "large.yaml").write_text("text: " + "a" * limits.SCENARIO_BYTES)
    for source, fact in [(tmp_path / "large.yaml", "16 MiB"), ({"tokens": 10_000_001}, "10,?000,?000")]:
        with pytest.raises(ScenarioError, match=fact):
            llmsim.load(source)


def test_the_journals_share_one_budget_and_drop_the_oldest(llmsim, monkeypatch):
    monkeypatch.setattr(limits, "JOURNAL_BYTES", limits.MIB)
    path, body = asking(padding="a" * 300_000)
    for prefix in ("", "/s/short_stop", "", "/s/short_stop", ""):
        fetch(llmsim.url, prefix + path, body)
    journals = [fetch(llmsim.url, f"{prefix}/_llmsim/journal").json for prefix in ("", "/s/short_stop")]
    assert [([one["ordinal"] for one in j["exchanges"]], j["dropped"]) for j in journals] == [
        ([2, 3], 1),
        ([2], 1),
    ]


def test_a_client_that_never_reads_holds_up_nobody(llmsim):
    llmsim.load({"tokens": 10_000_000, "context": 10**8})
    with Connection(llmsim.url, receive_buffer=4096) as stuck:
        stuck.send(*asking()).read(chunks=1)
        assert fetch(llmsim.url, "/health").status == 200
        assert said(fetch(llmsim.url, *asking(max_tokens=5))).reason == "length"
    assert llmsim.wait_ended(2)[0].ended == "client_left"


@pytest.mark.parametrize("dialect", [None, "vllm", "sglang", "dynamo", "llamacpp", "openai"])
@pytest.mark.parametrize("exit", EXITS[:8], ids=str)
def test_text_forges_no_frame_or_header(llmsim, exit, dialect):
    def ask(text):
        llmsim.load({"dialect": dialect, "text": [text], "rules": {"name": text}})
        headers = {"x-request-id": "a\u2028\x85b", "anthropic-version": "2023-06-01"}
        return fetch(llmsim.url, *asking(*exit, model=text), headers=headers)

    plain, hostile = ask("a"), ask(HOSTILE)
    assert (hostile.status, hostile.headers.keys()) == (200, plain.headers.keys())
    assert (hostile.body.count(b"\n"), hostile.body.count(b"\r")) == (plain.body.count(b"\n"), 0)
    assert said(hostile).text == HOSTILE


def test_text_forges_no_log_line():
    with serving() as server:
        fetch(server.url, "/_llmsim/rules", {"name": HOSTILE, "finish_reason": HOSTILE, "times": 1})
        for _ in range(2):
            fetch(server.url, *asking(model=HOSTILE, prompt=HOSTILE))
        fetch(server.url, "/a%0Aforged%1B[2J")
        server.terminate()
        log = server.stderr.read()
    assert "Traceback" not in log
    assert log.replace("\n", "").isprintable()
    assert not [line for line in log.splitlines() if line.lstrip().startswith(("forged", "data:", "event:"))]


def test_the_docs_state_every_limit():
    page = (ROOT / "docs/limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.isupper() and name not in ("MIB", "SECONDS"):
            assert (f"{value // limits.MIB} MiB" if value % limits.MIB == 0 else f"{value:,}") in page, name
