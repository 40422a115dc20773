"""`counts`: words split into as many tokens as a real tokenizer made of them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmsim import ScenarioError
from llmsim.generation.counts import shares, split_again
from llmsim.scenario.loading import load_scenario
from tests.support.answers import EXITS, said
from tests.support.client import asking, fetch


@given(st.lists(st.text(max_size=6), max_size=12), st.integers(1, 90))
def test_a_text_is_split_into_any_number_of_tokens(tokens, count):
    again = split_again(tokens, count)
    assert ("".join(again), len(again)) == ("".join(tokens), count)


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8), st.integers(0, 200))
def test_shares_add_up_and_none_is_empty(weights, extra):
    found = shares(len(weights) + extra, weights)
    assert (sum(found), min(found) >= 1) == (len(weights) + extra, True)


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
def test_the_figures_are_true_and_follow_a_limit(llmsim, protocol, stream):
    llmsim.reply(text="Rainfall tomorrow", counts={"prompt_tokens": 40, "completion_tokens": 6})
    whole, short = (said(fetch(llmsim.url, *asking(protocol, stream, max_tokens=n))) for n in (7, 3))
    assert (whole.text, whole.reason) == ("Rainfall tomorrow", "stop")
    assert (short.text, short.reason) == ("Rainfall t", "length")
    assert [one.truth.tokens for one in llmsim.wait_ended(2)] == [6, 3]
    assert "false_usage" not in [problem.kind for one in llmsim.journal for problem in one.problems]


def test_the_prompt_and_hidden_reasoning_are_counted(llmsim):
    counts = {"prompt_tokens": 40, "completion_tokens": 12, "reasoning_tokens": 10}
    llmsim.reply(text="Rain soon", counts=counts, frames={"reasoning": "hidden"})
    reply = fetch(llmsim.url, *asking("responses", False)).json
    usage = reply["usage"]
    assert (usage["input_tokens"], usage["output_tokens"], usage["total_tokens"]) == (40, 12, 52)
    assert usage["output_tokens_details"]["reasoning_tokens"] == 10


def test_filler_follows_words_that_are_unfinished(llmsim):
    llmsim.reply(text="Rain soon", counts={"completion_tokens": 3, "unfinished": True})
    at_the_limit, longer = (said(fetch(llmsim.url, *asking(max_tokens=n))) for n in (3, 100))
    assert (at_the_limit.text, at_the_limit.reason) == ("Rain soon", "length")
    assert longer.text.startswith("Rain soon ")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"text": "a", "tokens": 5, "counts": {}}, "not `tokens`: remove one of the two"),
        ({"choices": [{"text": "a"}], "counts": {}}, "give each choice its own"),
        ({"counts": {"completion_tokens": 5}}, "nothing to count"),
        ({"reasoning": "a", "counts": {"reasoning_tokens": 0}}, "at least one token"),
        ({"text": "a", "counts": {"completion_tokens": 3, "reasoning_tokens": 3}}, "at least 4 tokens"),
        ({"text": "a", "counts": {"completion_tokens": "many"}}, "counts.completion_tokens"),
    ],
)
def test_counts_that_cannot_hold_are_refused(keys, message):
    with pytest.raises(ScenarioError, match=message):
        load_scenario(keys)
