"""Whole blocks, and the least recently used go first."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmsim import ScenarioError, Simulator, limits
from tests.support.client import Connection, asking, fetch
from tests.support.rollouts import post
from tests.support.tools import VERSION

CACHE = {"prefix_cache": {"block": 4, "blocks": 100}}
PROMPT = "one two three four five six seven eight nine ten"


def cached(llmsim, ids, max_new_tokens=0, **fields):
    body = {"input_ids": ids, "sampling_params": {"max_new_tokens": max_new_tokens}} | fields
    return post(llmsim.url, "/generate", body)["meta_info"]["cached_tokens"]


def test_it_is_off_by_default(llmsim):
    assert [cached(llmsim, [*range(100)]) for _ in range(2)] == [0, 0]


def test_only_whole_blocks_of_a_shared_start_count_and_never_the_last_token(llmsim):
    llmsim.load(CACHE)
    ids = [*range(12)]
    assert [cached(llmsim, one) for one in (ids, ids, [*ids, 0], [*ids[:7], 99, 99], ids[4:])] == [
        0,
        8,
        12,
        4,
        0,
    ]
    assert [exchange.truth.cached_tokens for exchange in llmsim.journal] == [0, 8, 12, 4, 0]


@pytest.fixture(scope="module")
def server():
    with Simulator() as simulator:
        yield simulator


@given(st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=9), max_size=12), st.integers(1, 6))
def test_it_forgets_as_a_list_in_order_of_use_does(server, prompts, blocks):
    server.reset()
    server.load({"prefix_cache": {"block": 2, "blocks": blocks}})
    kept = []  # The most recently used first.
    for ids in prompts:
        starts = [ids[:end] for end in range(2, len(ids) + 1, 2)]
        expected = max([len(start) for start in starts if start in kept and len(start) < len(ids)], default=0)
        assert cached(server, ids, max_new_tokens=5) == expected
        kept = (starts + [start for start in kept if start not in starts])[:blocks]


def test_a_replys_blocks_go_before_any_prompts(llmsim):
    llmsim.load({"prefix_cache": {"block": 4, "blocks": 3}})
    first, second = [1] * 5, [2] * 5
    assert [cached(llmsim, ids, max_new_tokens=16) for ids in (first, second, first)] == [0, 0, 4]


def test_an_aborted_rollout_is_cached_as_far_as_it_got(llmsim):
    llmsim.load(CACHE | {"resume": True, "tokens": 40})
    llmsim.reply(times=1, faults={"hold": "mid", "after": "token 9"})
    with Connection(llmsim.url) as connection:
        connection.send("/generate", {"input_ids": [7, 8, 9, 10]})
        llmsim.wait_held("mid")
        llmsim.abort()
        so_far = [7, 8, 9, 10, *connection.read().json["output_ids"]]
    llmsim.reply(times=1, resume=False)
    assert cached(llmsim, [*so_far, 1, 1, 1, 1, 1]) == 12


def test_the_next_turn_of_a_conversation_finds_the_last_answer(llmsim):
    llmsim.load(CACHE | {"text": PROMPT})
    messages = [{"role": "user", "content": "Count on"}]
    fetch(llmsim.url, *asking(messages=messages))
    messages += [{"role": "assistant", "content": PROMPT}, {"role": "user", "content": "Again"}]
    fetch(llmsim.url, *asking(messages=messages))
    assert llmsim.journal[1].truth.cached_tokens == 12


@pytest.mark.parametrize(
    ("dialect", "protocol", "keys"),
    [
        *(
            (one, "chat", "prompt_tokens_details cached_tokens")
            for one in ("vllm", "sglang", "dynamo", "llamacpp", "openai")
        ),
        ("vllm", "completions", "prompt_tokens_details cached_tokens"),
        ("vllm", "responses", "input_tokens_details cached_tokens"),
        ("anthropic", "messages", "cache_read_input_tokens"),
    ],
)
def test_usage_has_the_count(llmsim, dialect, protocol, keys):
    llmsim.load(CACHE | {"dialect": dialect})
    counts = []
    for _ in range(2):
        found = fetch(llmsim.url, *asking(protocol, stream=False, prompt=PROMPT), headers=VERSION).json[
            "usage"
        ]
        for key in keys.split():
            found = found[key]
        counts.append(found)
    assert counts == [0, 8]
    assert "false_usage" not in [problem.kind for problem in llmsim.journal[1].problems]


def test_a_batch_counts_each_prompt_once(llmsim):
    llmsim.load(CACHE)
    got = fetch(llmsim.url, *asking("completions", prompt=[PROMPT] * 3, n=2))
    assert got.data[-2]["usage"]["prompt_tokens_details"]["cached_tokens"] == 16


def test_a_scripted_figure_stands_in_usage_and_not_in_the_truth(llmsim):
    llmsim.load(CACHE | {"usage": {"cached_tokens": 3}})
    assert [cached(llmsim, [*range(9)]) for _ in range(2)] == [3, 3]
    assert llmsim.journal[1].truth.cached_tokens == 8


def test_prefill_takes_time_only_for_what_was_not_cached(llmsim):
    llmsim.load({"prefix_cache": {"block": 100_000}})
    ids = [1] * 100_002
    cached(llmsim, ids)
    llmsim.reply(timing={"prefill": "10ms"})  # All of it would take longer than a test waits.
    cached(llmsim, ids, max_new_tokens=1)
    assert llmsim.journal[1].duration >= 0.02 - 1e-6


def test_a_salt_keeps_prompts_apart(llmsim):
    llmsim.load(CACHE)
    assert [cached(llmsim, [*range(9)], cache_salt=salt) for salt in ("a", "b", None, "a")] == [0, 0, 0, 8]


def test_a_queued_request_meets_the_cache_as_it_is_when_its_turn_comes(llmsim):
    llmsim.load(CACHE | {"dialect": "sglang"})
    cached(llmsim, [*range(9)])
    post(llmsim.url, "/pause_generation", {})
    with Connection(llmsim.url) as connection:
        connection.send("/generate", {"input_ids": [*range(9)]})
        while len(llmsim.journal) < 2:
            fetch(llmsim.url, "/_llmsim/health")
        assert fetch(llmsim.url, "/flush_cache").status == 200
        post(llmsim.url, "/continue_generation", {})
        assert connection.read().json["meta_info"]["cached_tokens"] == 0


def test_it_outlasts_a_scenario_with_the_same_size_and_not_a_reset(llmsim):
    counts = []
    for change in (lambda: None, lambda: None, llmsim.reset):
        change()
        llmsim.load(CACHE)
        counts.append(cached(llmsim, [*range(9)]))
    assert counts == [0, 8, 0]


@pytest.mark.parametrize("size", [{"block": 0}, {"blocks": limits.CACHE_BLOCKS + 1}, {"size": 4}, True])
def test_a_size_that_cannot_be_is_a_mistake(llmsim, size):
    with pytest.raises(ScenarioError, match="prefix_cache"):
        llmsim.load({"prefix_cache": size})


def test_routers_are_told_its_size(llmsim):
    llmsim.load(CACHE | {"dialect": "sglang"})
    (load,) = fetch(llmsim.url, "/v1/loads").json["loads"]
    assert (
        load["max_total_num_tokens"] == fetch(llmsim.url, "/server_info").json["max_total_num_tokens"] == 400
    )


@pytest.mark.parametrize("words", [40, 8000])
def test_a_stream_that_was_queued_reports_what_was_cached(llmsim, words):
    hold = {"when": {"nth": 1}, "faults": {"hold": "first", "after": "token 1"}}
    llmsim.load({"prefix_cache": {}, "max_running": 1, "rules": hold, "tokens": 3})
    request = asking(prompt="word " * words)
    with Connection(llmsim.url) as first, Connection(llmsim.url) as second:
        first.send(*request)
        llmsim.wait_held("first")
        second.send(*request).read(chunks=1)
        llmsim.release("first")
        usage = second.read().data[-2]["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == words // 16 * 16
