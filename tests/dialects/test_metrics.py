"""/metrics: each engine's names, labels and buckets, and what it counts."""

import random
import re

import pytest

from llmsim.dialects.registry import DIALECTS
from llmsim.dialects.series import PROMPT_FIGURES, TIMES, Load, Served
from llmsim.dialects.tally import Tally, page_of
from llmsim.scenario.loading import load_scenario
from tests.conformance.scripting import Recording
from tests.support.client import Connection, asking, fetch
from tests.support.scraping import families, figure, scrape

# The recorded pages were trimmed. These are in the engines' source: by name, the type and the labels.
VLLM, SCHEDULER = "engine model_name", "engine_type model_name moe_ep_rank pp_rank tp_rank"
TRIMMED = {
    "vllm:cache_config_info": ("gauge", "engine block_size cache_dtype enable_prefix_caching num_gpu_blocks"),
    "vllm:estimated_flops_per_gpu": ("counter", VLLM),
    "vllm:estimated_read_bytes_per_gpu": ("counter", VLLM),
    "vllm:estimated_write_bytes_per_gpu": ("counter", VLLM),
    "vllm:external_prefix_cache_hits": ("counter", VLLM),
    "vllm:external_prefix_cache_queries": ("counter", VLLM),
    "vllm:iteration_tokens_total": ("histogram", VLLM),
    "vllm:mm_cache_hits": ("counter", VLLM),
    "vllm:mm_cache_queries": ("counter", VLLM),
    "vllm:prompt_tokens_by_source": ("counter", f"{VLLM} source"),
    "vllm:prompt_tokens_cached": ("counter", VLLM),
    "vllm:request_max_num_generation_tokens": ("histogram", VLLM),
    "vllm:request_params_n": ("histogram", VLLM),
    "vllm:request_prefill_kv_computed_tokens": ("histogram", VLLM),
    "sglang:cache_hit_rate": ("gauge", SCHEDULER),
    "sglang:cached_tokens": ("counter", "engine_type model_name cache_source"),
    "sglang:max_total_num_tokens": ("gauge", SCHEDULER),
    "sglang:num_used_tokens": ("gauge", SCHEDULER),
    "dynamo_frontend_cached_tokens": ("histogram", "model"),
    "dynamo_frontend_input_sequence_tokens": ("histogram", "model"),
    "dynamo_frontend_model_kv_cache_block_size": ("gauge", "model"),
    "dynamo_frontend_model_total_kv_blocks": ("gauge", "model"),
}
HELD = {"tokens": 9, "faults": {"hold": "mid", "after": "token 5"}}


def bounds(family):
    return sorted({float(sample.labels["le"]) for sample in family.samples if "le" in sample.labels})


@pytest.mark.parametrize("dialect", ["vllm", "sglang", "dynamo", "llamacpp"])
def test_the_page_is_part_of_the_recorded_one(llmsim, dialect):
    llmsim.load({"dialect": dialect, "context": 256})
    fetch(llmsim.url, *asking())
    ours, recorded = scrape(llmsim), families(Recording(f"{dialect}/get_metrics").response["body"])
    assert {
        name: (family.type, {label for sample in family.samples for label in sample.labels} - {"le"})
        for name, family in ours.items()
        if name not in recorded
    } == {
        name: (kind, {*labels.split()})
        for name, (kind, labels) in TRIMMED.items()
        if name.startswith(dialect)
    }
    assert len(ours) >= 8
    for name in ours.keys() & recorded.keys():
        family, real = ours[name], recorded[name]
        assert family.type == real.type
        assert {frozenset(s.labels) for s in family.samples} == {frozenset(s.labels) for s in real.samples}, (
            name
        )
        kept = bounds(real)[:-1]  # Some recordings keep only the first bounds.
        assert bounds(family)[: len(kept)] == kept, name


def test_vllm_counts_a_pause_but_not_an_abort_or_a_hang_up(llmsim):
    llmsim.load({"dialect": "vllm", **HELD})
    for count, stop in enumerate([llmsim.abort, None, llmsim.pause], 1):
        with Connection(llmsim.url) as connection:
            connection.send(*asking())
            llmsim.wait_held("mid")
            assert figure(llmsim, "vllm:num_requests_running") == 1
            (stop or connection.close)()
            llmsim.wait_ended(count)
    assert figure(llmsim, "vllm:request_success_total", finished_reason="abort") == 1
    assert figure(llmsim, "vllm:request_success_total") == 1
    assert figure(llmsim, "vllm:generation_tokens_total") == 15


def test_figures_add_up_over_many_requests(llmsim):
    for _ in range(70):
        fetch(llmsim.url, *asking(max_tokens=4, prompt="one two", n=2))
    assert figure(llmsim, "vllm:prompt_tokens_total") == 140
    assert figure(llmsim, "vllm:request_success_total", finished_reason="length") == 140
    assert figure(llmsim, "vllm:request_generation_tokens_bucket", le="2.0") == 0
    assert figure(llmsim, "vllm:request_generation_tokens_bucket", le="5.0") == 140
    assert figure(llmsim, "vllm:time_to_first_token_seconds_count") == 70


def test_dynamo_counts_an_abort_as_a_success(llmsim):
    llmsim.load("dynamo_cancelled")
    fetch(llmsim.url, *asking())
    fetch(llmsim.url, *asking(frobnicate=1))
    assert figure(llmsim, "dynamo_frontend_requests_total", status="success") == 1
    assert figure(llmsim, "dynamo_frontend_requests_total", error_type="validation") == 1


def test_model_names_can_neither_grow_nor_forge_the_page(llmsim):
    def labels():
        return [sample[:2] for family in scrape(llmsim).values() for sample in family.samples]

    before = labels()
    for number in range(20):
        fetch(llmsim.url, *asking(model=f"invented {number}"))
    assert labels() == before
    llmsim.load({"models": (name := 'a"} 1\nforged{b="')})
    assert {found.get("model_name") for one, found in labels() if one != "vllm:cache_config_info"} == {name}


def test_a_path_rule_replaces_the_page(llmsim):
    llmsim.load({"dialect": "vllm"})
    fetch(llmsim.url, *asking("completions", stream=False))
    assert re.search(rb"vllm:request_success_total\{.*\} 1", fetch(llmsim.url, "/metrics").body)
    llmsim.reply(when={"path": "/metrics"}, http={"body": "vllm:request_success 1\n"})
    assert fetch(llmsim.url, "/metrics").body == b"vllm:request_success 1\n"


@pytest.mark.parametrize("dialect", ["vllm", "sglang", "dynamo", "llamacpp"])
def test_requests_add_up_together_as_they_do_one_by_one(dialect):
    page, dice = page_of(DIALECTS[dialect], load_scenario({})), random.Random(1)
    usual = Served("chat", True, 200, None, 0, True, 0, (9,), ("eos",), 0, 0, 0, 0, None)
    varying = {name: [1, 40, 900] for name in PROMPT_FIGURES} | {name: [0.125, 2, 64] for name in TIMES}
    varying |= {"stream": [True, False], "tokens": [(), (9,), (65,)]}
    noted = [usual._replace(**{name: dice.choice(of) for name, of in varying.items()}) for _ in range(300)]
    together, singly = Tally(), Tally()
    together.add(page, noted)
    for served in noted:
        singly.add(page, [served])

    def figures(tally):
        found = [sample for family in tally.families(page, Load()) for sample in family.samples]
        return {(sample.name, *sample.labels.items()): sample.value for sample in found}

    assert figures(together) == pytest.approx(figures(singly))
