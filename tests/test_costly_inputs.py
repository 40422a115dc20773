"""The inputs that bench/costly tries. What they cost is for the benchmark to say."""

import json

import pytest

from bench.costly.generator import INGREDIENTS, ROOM, input_named, names, placed
from bench.costly.known import KNOWN
from llmsim import limits
from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario

SMALL = 16_000
ALONE = names(seed=0, count=0)


def test_the_seed_decides_the_inputs():
    assert names(seed=1, count=5) == names(seed=1, count=5)
    assert names(seed=1, count=5)[-5:] != names(seed=2, count=5)[-5:]


def test_each_ingredient_comes_alone_and_then_in_twos_and_threes():
    found = [name.partition("@")[0].split("+") for name in names(seed=0, count=20)]
    assert found[:-20] == [[name] for name in (*KNOWN, *INGREDIENTS)]
    assert {len(chosen) for chosen in found[-20:]} == {2, 3}


def test_a_printed_name_is_the_same_input_under_any_seed():
    printed = names(seed=0, count=5)[-5:]
    assert [placed(name, seed=1) for name in printed] == printed


@pytest.mark.parametrize("name", ["nothing", "gzip+nothing", "gzip@vllm/gemini", "echo+many_messages"])
def test_a_name_of_no_input_is_refused(name):
    with pytest.raises(ValueError, match=r"is none of these|no dialect and protocol fit"):
        placed(name, seed=0)


def test_an_input_fills_a_mebibyte():
    made = input_named("contains_rules@plain/chat/unary")
    assert 0.99 * limits.MIB < len(made.scenario) <= limits.MIB


def test_each_ingredient_keeps_to_its_room_and_makes_a_valid_scenario():
    for name in ALONE[len(KNOWN) :]:
        made = input_named(name, SMALL)
        assert max(len(made.scenario), len(made.request.body)) <= SMALL + limits.MIB - ROOM, name
        assert load_scenario(made.scenario, name).context > limits.REPLY_TOKENS


def test_combinations_are_valid_and_get_the_status_that_they_expect():
    for name in names(seed=0, count=15)[len(ALONE) :]:
        made = input_named(name, SMALL)
        scenario = load_scenario(made.scenario, name)
        refusal = respond(scenario, made.request.path, json.loads(made.request.body)).refusal
        assert (refusal.status if refusal else 200) == made.status, name
