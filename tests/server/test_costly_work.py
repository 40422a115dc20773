"""Costly work runs beside the loop. Here it is not long, but held up for as long as a test likes."""

import gc
import json
import signal
import sys
import threading
from contextlib import contextmanager

import pytest

from llmsim import Simulator
from llmsim.dialects.calls import Call
from llmsim.faults.cursor import Cursor
from llmsim.judging import traffic
from llmsim.pipeline import cost, responder
from llmsim.pipeline.matching import Entry
from llmsim.pipeline.offline import respond
from llmsim.pipeline.sampling import Sampling
from llmsim.scenario.library import bundled, bundled_files
from llmsim.scenario.loading import load_scenario
from llmsim.server import metrics, workers
from llmsim.server.prefix_cache import PrefixCache
from llmsim.wire.sources import Template
from tests.support.answers import EXITS, said
from tests.support.client import PATIENCE, Connection, asking, fetch
from tests.support.processes import serving

LONG = "word " * 20_000
RULES = [{"when": {"contains": f"topic {number}."}, "text": "no"} for number in range(1000)]
MANY_TOKENS = {"max_tokens": 5000, "ignore_eos": True}


@pytest.fixture
def held_up(monkeypatch):
    """The first call of a function waits until the block ends. The block begins with `wait()`."""

    @contextmanager
    def hold(owner, name):
        function, reached, goes_on = getattr(owner, name), threading.Event(), threading.Event()

        def wait_first(*arguments, **keys):
            if not reached.is_set():
                reached.set()
                assert goes_on.wait(PATIENCE)
            return function(*arguments, **keys)

        def wait():
            assert reached.wait(PATIENCE)

        monkeypatch.setattr(owner, name, wait_first)
        try:
            yield wait
        finally:
            goes_on.set()

    return hold


@pytest.fixture
def client(llmsim):
    with Connection(llmsim.url) as connection:
        yield connection


STAGES = {
    "counting a prompt": (Call, "measure", {}, asking(prompt=LONG)),
    "matching": (Entry, "matches", {"rules": RULES, "text": "yes"}, asking()),
    "sampling many choices": (Sampling, "sample", {}, asking(n=20)),
    "sampling a large rule": (Sampling, "sample", {"text": LONG}, asking(max_tokens=3)),
    "making a document": (Sampling, "sample", {}, asking(response_format={"type": "json_object"})),
    "a long stream's start": (Cursor, "switch", {}, asking(**MANY_TOKENS)),
    "a long body": (Cursor, "switch", {}, asking(stream=False, **MANY_TOKENS)),
    "cumulative frames": (Template, "render", {}, asking("generate", **MANY_TOKENS)),
    "measuring": (Cursor, "switch", {"faults": {"cut": "clean", "after": "byte -5"}}, asking()),
    "reading the cache": (PrefixCache, "read_prompts", {"prefix_cache": {}}, asking(prompt=LONG)),
    "filling the cache": (PrefixCache, "keep_replies", {"prefix_cache": {}}, asking(**MANY_TOKENS)),
    "a long stop string": (Sampling, "sample", {}, asking(stop="a" * 1000)),
    "embedding": (Call, "measure", {}, ("/v1/embeddings", {"input": "Hi"})),
}


@pytest.mark.parametrize(("owner", "name", "scenario", "asked"), STAGES.values(), ids=STAGES)
def test_others_are_served_meanwhile(llmsim, client, held_up, owner, name, scenario, asked):
    with Simulator(scenario) as undisturbed:
        expected = fetch(undisturbed.url, *asked)
    llmsim.load(scenario)
    with held_up(owner, name) as wait:
        client.send(*asked)
        wait()
        assert fetch(llmsim.url, "/_llmsim/health").status == 200
        assert said(fetch(f"{llmsim.url}/s/short_stop", *asking())).tokens == 3
    got = client.read()
    assert (got.status, got.chunks if "content-length" not in got.headers else got.body) == (
        200,
        expected.chunks if "content-length" not in got.headers else expected.body,
    )


def test_a_wrong_path_gets_its_hint_beside_the_replies(llmsim, client, held_up):
    with held_up(responder, "route_hint") as wait:
        client.send("/v1/nothing")
        wait()
        assert said(fetch(llmsim.url, *asking())).tokens == 16
    assert client.read().status == 404


def test_the_metrics_page_is_written_beside_the_replies(llmsim, client, held_up):
    with held_up(metrics, "_Collected") as wait:
        client.send("/metrics")
        wait()
        assert said(fetch(llmsim.url, *asking())).tokens == 16
    assert b"vllm:num_requests_running" in client.read().body


def test_a_request_keeps_its_ordinal_while_it_is_sampled(llmsim, client, held_up):
    with held_up(Sampling, "sample") as wait:
        client.send(*asking(prompt="first", n=20))
        wait()
        second = fetch(llmsim.url, *asking(prompt="second"))
    assert client.read().data[0]["id"] != second.data[0]["id"]
    assert [(one.request.prompt, one.rule) for one in llmsim.wait_ended(2)] == [
        ("first", "top level"),
        ("second", "top level"),
    ]


def test_a_pause_meets_a_request_that_is_being_sampled(llmsim, client, held_up):
    with held_up(Sampling, "sample") as wait:
        client.send(*asking(n=20))
        wait()
        llmsim.pause()
    assert client.read().status == 503


def test_an_abort_waits_for_the_step_that_a_worker_is_on(llmsim, client, held_up):
    with held_up(Template, "render") as wait:
        client.send(*asking("generate", **MANY_TOKENS))
        wait()
        llmsim.abort()
    got = said(client.read())
    assert got.reason == "abort"
    assert 0 < got.tokens == len(got.text.split()) == llmsim.wait_ended()[0].truth.tokens < 5000


def test_a_request_is_read_again_under_a_new_scenario(llmsim, client, held_up):
    with held_up(Call, "measure") as wait:
        client.send(*asking(prompt=LONG))
        wait()
        llmsim.load({"context": 100})
    assert "maximum context length is 100" in client.read().json["error"]["message"]


def test_a_rule_answers_no_more_than_its_times(llmsim, client, held_up, monkeypatch):
    llmsim.load({"rules": [*RULES, {"times": 1, "when": {"every": 1}, "text": "once"}], "text": "later"})
    with held_up(Entry, "has_its_turn") as wait:
        client.send(*asking())
        wait()
        assert said(fetch(llmsim.url, *asking())).text == "once"
    assert said(client.read()).text == "later"


def test_work_stops_when_its_client_has_left(llmsim, client, monkeypatch):
    began, ended = threading.Event(), threading.Event()

    def endless(*_):
        began.set()
        try:
            while True:
                ended.wait(0.001)
        finally:
            ended.set()

    monkeypatch.setattr(Sampling, "sample", endless)
    monkeypatch.setattr(workers, "_GRACE", 0.01)
    client.send(*asking(n=20))
    assert began.wait(PATIENCE)
    client.close()
    assert ended.wait(PATIENCE)
    assert llmsim.wait_ended()[0].ended == "client_left"


def test_the_switch_interval_is_put_back(llmsim, client, held_up):
    with held_up(Sampling, "sample") as wait:
        client.send(*asking(n=20))
        wait()
        fetch(llmsim.url, "/health")
        assert sys.getswitchinterval() < 0.001
        (work,) = workers._POOL.long.values()
        put_back = threading.Event()
        work.future.add_done_callback(lambda _: put_back.set())
    assert put_back.wait(PATIENCE)
    assert client.read().status == 200
    assert sys.getswitchinterval() == pytest.approx(0.005)


def test_a_signal_does_not_wait_for_a_worker(tmp_path):
    """The body takes minutes to make."""
    (tmp_path / "long.json").write_text(json.dumps({"tokens": 9_000_000, "context": 10**7}))
    with serving("--scenario", tmp_path / "long.json", "--quiet") as server, Connection(server.url) as client:
        client.send(*asking(stream=False, logprobs=True))
        while not fetch(server.url, "/_llmsim/overview").json["exchanges"]:
            pass
        server.send_signal(signal.SIGTERM)
        assert (server.wait(PATIENCE), server.stderr.read()) == (0, "")


WITHOUT_WAITS = [
    name
    for name, path in bundled_files().items()
    if not any(word in path.read_text("utf-8") for word in ("stall", "hold", "timing", "down", "fatal"))
]


@pytest.mark.parametrize("name", WITHOUT_WAITS)
def test_a_worker_makes_the_same_bytes(name, monkeypatch):
    def replies():
        with Simulator(bundled(name)) as server:
            found = [fetch(server.url, *asking(*one, max_tokens=40)) for one in EXITS]
            return [(got.head, got.body, got.ended) for got in found], [
                (one.truth, one.problems, one.unfired) for one in server.wait_ended(0)
            ]

    on_the_loop = replies()
    for limit in ("QUICK_BODY_BYTES", "_RULES_TIMES_BYTES", "_CHOICES"):
        monkeypatch.setattr(cost, limit, -1)
    monkeypatch.setattr(workers, "MOMENT", 0)
    assert replies() == on_the_loop


@pytest.mark.parametrize("stream", [True, False])
def test_a_plain_reply_leaves_nothing_for_the_collector(llmsim, client, stream):
    """Its cycles would cost a tenth of the server's time."""
    client.send(*asking(stream=stream)).read()
    gc.collect()
    gc.disable()
    try:
        for _ in range(200):
            client.send(*asking(stream=stream)).read()
        assert gc.collect() < 200
    finally:
        gc.enable()


@pytest.mark.llmsim(strict=False)
def test_thousands_of_faults_are_noted_beside_the_loop(llmsim, client, held_up):
    faults = [{"insert": " ", "after": f"token {number}"} for number in range(1, 2001)]
    llmsim.load({"tokens": 1999, "faults": faults})
    with held_up(traffic._Faults, "note") as wait:
        assert fetch(llmsim.url, *asking(max_tokens=5000)).status == 200
        wait()
        client.send("/_llmsim/verify")
        assert fetch(llmsim.url, "/_llmsim/health").status == 200
    verdict = client.read().json["error"]
    assert (verdict.count("never fired"), "token 2000" in verdict) == (1, True)


def test_a_batch_tries_each_prompt_only_on_rules_that_may_match_one(llmsim, monkeypatch):
    tried, matches = set(), Entry.matches
    monkeypatch.setattr(Entry, "matches", lambda *given: tried.add(given[0].name) or matches(*given))
    others = [{"contains": "no"}, {"regex": r"\d no"}, {"asks": "no"}, {"model": "no"}, {"body": {"/no": 1}}]
    fitting = [
        {"contains": "a\nb"},
        {"asks": "b"},
        {"regex": "c$", "nth": 1},
        {"asks": "********", "masked": True},
    ]
    llmsim.load({"rules": [{"when": when, "text": str(n)} for n, when in enumerate(others + fitting)]})
    got = fetch(llmsim.url, "/v1/completions", {"prompt": ["a", "b", "c"]})
    assert [choice["text"] for choice in got.json["choices"]] == ["8", "6", "7"]
    assert tried == {f"rules[{number}]" for number in range(5, 9)}


def test_choices_of_one_spelled_out_script_share_its_parts():
    scenario = load_scenario({"parts": [{"text": "a"}, {"text": "b"}, {"text": "c"}], "context": 4})
    choices = respond(
        scenario, "/v1/completions", {"prompt": ["x", "y", "z", "x y"], "max_tokens": None}
    ).playback.choices
    assert [(one.index, len(one.parts)) for one in choices] == [(0, 3), (1, 3), (2, 3), (3, 2)]
    assert choices[1].parts is choices[2].parts
