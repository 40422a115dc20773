"""How generation ends, and what must hold for any script and request."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.answers import EXITS, OPENAI_EXITS, said
from tests.support.client import asking, fetch

CALL = {"name": "f", "arguments": ['{"a"', ":", "1}"]}
WORDS = st.lists(st.sampled_from(["a", " b", " é", "\n", "🦊", " data:", '"', "\u2028"]), max_size=6)
REPLIES = st.fixed_dictionaries(
    {"text": WORDS},
    optional={
        "reasoning": WORDS,
        "tool_calls": st.lists(st.just(CALL), max_size=2),
        "cap": st.integers(1, 12),
        "frames": st.sampled_from([{"tokens_per_frame": 3}, {"tokens_per_frame": {"min": 1, "max": 4}}]),
    },
)


@given(
    reply=REPLIES,
    protocol=st.sampled_from(["chat", "completions"]),
    budget=st.integers(1, 20),
    ignore_eos=st.booleans(),
    stop=st.lists(st.sampled_from(["a b", " é", "🦊\n"]), max_size=2),
    n=st.integers(1, 2),
)
def test_properties(llmsim, reply, protocol, budget, ignore_eos, stop, n):
    def run(stream):
        llmsim.reset()
        llmsim.reply(**reply)
        return fetch(llmsim.url, *asking(protocol, stream, budget, ignore_eos, stop=stop, n=n))

    streamed, unary, limit = run(True), run(False), min(budget, reply.get("cap", budget))
    assert run(True) == streamed
    for index, truth in enumerate(llmsim.journal[-1].truth.choices):
        assert said(streamed, index) == said(unary, index)
        assert truth.tokens <= limit
        assert said(unary, index).reason != "length" or truth.tokens == limit
    assert said(unary).tokens == llmsim.journal[-1].truth.tokens


@pytest.mark.parametrize("exit_", EXITS, ids=str)
@pytest.mark.parametrize(("budget", "reason"), [(2, "length"), (3, "length"), (4, "stop")])
def test_using_the_whole_budget_is_length(llmsim, exit_, budget, reason):
    llmsim.reply(text="one two three")
    got = said(fetch(llmsim.url, *asking(*exit_, budget)))
    assert (got.reason, got.tokens) == (reason, min(budget, 3))


@pytest.mark.parametrize("exit_", OPENAI_EXITS, ids=str)
@pytest.mark.parametrize(
    ("reply", "asked", "text", "reason"),
    [
        ({"text": "one two three"}, {"stop": "e tw"}, "on", "stop"),
        ({"text": "one two three"}, {"stop": "two", "ignore": "stop"}, "one two three", "stop"),
        ({"text": " a b", "loop": True}, {"max_tokens": 5}, " a b a b a", "length"),
        ({"tokens": 0}, {}, "", "stop"),
        ({"text": "a", "finish_reason": "none"}, {}, "a", None),
        ({"text": "a", "finish_reason": "weird"}, {}, "a", "weird"),
        ({"text": "a b c"}, {"max_tokens": 1, "ignore": "max_tokens"}, "a b c", "stop"),
    ],
)
def test_endings(llmsim, exit_, reply, asked, text, reason):
    fields = {key: value for key, value in asked.items() if key != "ignore"}
    llmsim.reply(**reply, ignore=asked.get("ignore", []))
    got = said(fetch(llmsim.url, *asking(*exit_, **fields)))
    assert (got.text, got.reason) == (text, reason)


def test_min_tokens_and_the_context_bound_the_reply(llmsim):
    llmsim.load({"text": "a", "context": 10})
    assert said(fetch(llmsim.url, *asking("completions", min_tokens=4, max_tokens=8))).tokens == 4
    got = said(fetch(llmsim.url, *asking("chat", ignore_eos=True, prompt="one two three")))
    assert (got.tokens, got.reason) == (7, "length")


@pytest.mark.parametrize(
    ("budget", "reason"), [(2, "length"), (3, "length"), (5, "length"), (6, "tool_calls"), (9, "tool_calls")]
)
def test_calls_are_complete_or_cut(llmsim, budget, reason):
    llmsim.reply(tool_calls=[CALL, CALL])
    assert said(fetch(llmsim.url, *asking(max_tokens=budget))).reason == reason


@pytest.mark.parametrize(("budget", "reason", "tokens"), [(2, "length", 2), (3, "stop", 3), (4, "stop", 3)])
def test_count_special_spends_a_token_on_the_eos(llmsim, budget, reason, tokens):
    llmsim.reply(text="a b", count_special=True)
    got = said(fetch(llmsim.url, *asking(max_tokens=budget)))
    assert (got.text, got.reason, got.tokens) == ("a b", reason, tokens)


def test_echo_logprobs_and_prompt_lists(llmsim):
    llmsim.reply(text=" a b")
    body = {"model": "m", "prompt": ["x", "y"], "n": 2, "echo": True, "logprobs": 2}
    choices = fetch(llmsim.url, "/v1/completions", body).json["choices"]
    assert [choice["text"] for choice in choices] == ["x a b", "x a b", "y a b", "y a b"]
    assert choices[0]["logprobs"]["tokens"] == ["x", " a", " b"]
    assert [value and value < 0 for value in choices[0]["logprobs"]["token_logprobs"]] == [None, True, True]


def test_continuous_usage_counts_up(llmsim):
    llmsim.reply(tokens=3)
    options = {"include_usage": True, "continuous_usage_stats": True}
    frames = fetch(llmsim.url, *asking(stream_options=options)).data[:-1]
    assert [frame["usage"]["completion_tokens"] for frame in frames][:4] == [0, 1, 2, 3]


def test_requests_are_taken_as_clients_send_them(llmsim):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
    messages = [
        {"role": "assistant", "content": None},
        {"role": "user", "content": [{"type": "text", "text": "see"}, image]},
    ]
    llmsim.reply(text="ok", when={"contains": "see"})
    nulls = dict.fromkeys(["stop", "n", "max_tokens", "tools", "stream", "stream_options", "logprobs"])
    body = {"model": "m", "messages": messages, "novel": 1, **nulls}
    assert said(fetch(llmsim.url, "/v1/chat/completions", body)).text == "ok"


def test_token_ids_are_a_prompt(llmsim):
    ids = fetch(llmsim.url, "/tokenize", {"prompt": "Grüße, world"}).json["tokens"]
    assert fetch(llmsim.url, "/detokenize", {"tokens": ids}).json["prompt"] == "Grüße, world"
    got = fetch(llmsim.url, "/v1/completions", {"model": "m", "prompt": ids})
    assert got.json["usage"]["prompt_tokens"] == len(ids)


@pytest.mark.parametrize(
    ("stops", "text", "matched", "tokens"),
    [
        ([" b", " d"], "a", " b", 2),
        ([" d", " b"], "a", " b", 2),
        (["b c d", " c"], "a b", " c", 3),  # The other begins sooner, and is not whole yet.
        (["c", "b c"], "a ", "b c", 3),  # One token completes both.
    ],
)
def test_the_stop_string_that_is_whole_first_wins(llmsim, stops, text, matched, tokens):
    llmsim.reply(text="a b c d e")
    got = fetch(llmsim.url, *asking(stream=False, stop=stops))
    assert (said(got).text, got.json["choices"][0]["stop_reason"], said(got).tokens) == (
        text,
        matched,
        tokens,
    )
