"""What the hand-written fake servers in inference-perf's own tests do, as scenarios."""

import json
import re
from itertools import pairwise

import pytest

from llmsim import Simulator
from tests.support.answers import OPENAI_EXITS, said
from tests.support.client import Connection, asking, fetch


def texts(got):
    return [frame["choices"][0]["delta"].get("content") for frame in got.data[1:-1]]


@pytest.mark.parametrize("exit", OPENAI_EXITS, ids=str)
def test_golden_cases_cycle_in_arrival_order(llmsim, exit):
    rules = [{"when": {"nth": number, "every": 2}, "tokens": 6 * number} for number in (1, 2)]
    llmsim.load({"rules": rules, "usage": {"prompt_tokens": 9}})
    got = [fetch(llmsim.url, *asking(*exit, prompt=f"prompt {number}")) for number in range(4)]
    assert [len(said(one).text.split()) for one in got] == [6, 12, 6, 12]
    assert b'"prompt_tokens":9' in got[0].body
    assert "prompt 3" in json.dumps(llmsim.journal[3].request.body)


def test_golden_frames_are_cut_on_token_edges_or_inside_words(llmsim):
    llmsim.load({"tokens": 12, "frames": {"tokens_per_frame": 4, "finish": "last_token"}})
    assert [len(text.split()) for text in texts(fetch(llmsim.url, *asking(stream_options=None)))] == [4, 4, 4]
    llmsim.load({"text": ["Hel", "lo wor", "ld"], "usage": {"completion_tokens": 2}})
    got = fetch(llmsim.url, *asking())
    assert (got.data[2]["choices"][0]["delta"], said(got).tokens) == ({"content": "lo wor"}, 2)


def test_a_script_of_channels_and_delays_with_a_stamp_for_each_frame(llmsim):
    llmsim.reply(
        parts=[{"reasoning": ["hm"]}, {"text": ["a"]}, {"reasoning": ["so"]}],
        timing={"gaps": ["30ms", "10ms", "20ms"]},
        frames={"reasoning": "reasoning_content", "finish": "own"},
        usage="none",
        faults=[{"drop": "finish"}],
    )
    got = fetch(llmsim.url, *asking())
    assert (got.data[1]["choices"][0]["delta"], said(got).reason, said(got).tokens) == (
        {"reasoning_content": "hm"},
        None,
        None,
    )
    exchange = llmsim.journal[0]
    assert [frame.kinds for frame in exchange.frames] == [
        ["start"],
        ["reasoning"],
        ["text"],
        ["reasoning"],
        ["done"],
    ]
    assert all(a.time <= b.time for a, b in pairwise(exchange.frames))
    assert exchange.frames[3].time - exchange.started >= 0.059  # Never early. How late is for the benchmark.


@pytest.mark.parametrize("body", [["data: 1\n\n", "data: 2\n\n"], '{"error": "x"}', ""])
@pytest.mark.parametrize("missing", [0, 7])
def test_a_verbatim_body_short_of_its_length(llmsim, body, missing):
    llmsim.reply(http={"body": body, "headers": {"content-type": "text/odd"}}, wire={"missing": missing})
    got, sent = fetch(llmsim.url, *asking()), "".join(body).encode()
    assert (got.status, got.headers["content-type"], got.body) == (200, "text/odd", sent)
    assert (got.ended, llmsim.journal[0].sent_bytes) == ("close" if missing else "clean", sent)
    assert not missing or got.headers["content-length"] == str(len(sent) + missing)


def test_a_server_that_never_answers_counts_connections_then_refuses_them():
    with Simulator({"faults": {"hold": "ever", "before": "headers"}}) as simulator:
        with Connection(simulator.url) as first, Connection(simulator.url) as second:
            first.send(*asking())
            second.send(*asking())
            simulator.wait_held("ever", 2)
        assert (simulator.connections, [one.status for one in simulator.wait_ended(2)]) == (2, [None, None])
    with pytest.raises(ConnectionRefusedError):
        fetch(simulator.url, "/health")


def test_the_success_counter_under_either_name(llmsim):
    llmsim.load({"dialect": "vllm"})
    fetch(llmsim.url, *asking("completions", stream=False))
    assert re.search(rb"vllm:request_success_total\{.*\} 1", fetch(llmsim.url, "/metrics").body)
    llmsim.reply(when={"path": "/metrics"}, http={"body": "vllm:request_success 1\n"})
    assert fetch(llmsim.url, "/metrics").body == b"vllm:request_success 1\n"


def test_headers_keep_their_case(llmsim):
    fetch(llmsim.url, *asking(), headers={"X-Tenant-ID": "a"})
    assert ("X-Tenant-ID", "a") in llmsim.journal[0].request.headers.items()


def test_discovery_images_and_a_full_queue(llmsim):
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
