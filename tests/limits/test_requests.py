"""What one request may ask for."""

import json
from base64 import b64decode

import pytest

from llmsim import Simulator
from llmsim.protocols.building import Changes
from llmsim.protocols.registry import PROTOCOLS
from tests.support.answers import said
from tests.support.client import Connection, asking, fetch
from tests.support.limits import MIB, assert_refused, limit, nested

pytestmark = pytest.mark.llmsim(strict=False)


def ask(llmsim, protocol, **fields):
    """A unary request."""
    known = PROTOCOLS[protocol]
    path, body = known.amend(known.build(), Changes(stream=False, prompt="a b c"))
    return fetch(llmsim.url, path, body | fields)


def embed(llmsim, count, dimensions):
    body = {"input": [*map(str, range(count))], "dimensions": dimensions, "encoding_format": "base64"}
    return fetch(llmsim.url, "/v1/embeddings", body)


def sizes(embeddings):
    return [len(b64decode(one["embedding"])) // 4 for one in embeddings.json["data"]]


@limit("Nesting in a request or a scenario", 200)
@pytest.mark.parametrize("innermost", ["[]", "{ }", "[1]", '{"a": "[[["}', '["\\ud800"]'])
def test_nesting(llmsim, most, innermost):
    within, past = (json.loads(nested(depth - 1, innermost)) for depth in (most, most + 1))
    for protocol in PROTOCOLS:
        assert ask(llmsim, protocol, extra=within).status == 200, protocol
        assert_refused(ask(llmsim, protocol, extra=past), "more than 200 levels")
    for extra, status in ((within, 200), (past, 400)):
        assert fetch(llmsim.url, "/v1/embeddings", {"input": "a", "extra": extra}).status == status


@pytest.mark.parametrize("ending", [b",{}", b",", b"],[1", b"]"])
def test_nothing_may_follow_the_body(llmsim, ending):
    path, body = asking()
    assert_refused(fetch(llmsim.url, path, json.dumps(body).encode() + ending), "not valid JSON")


@limit("`n`", 128)
@pytest.mark.parametrize(
    ("protocol", "fields", "key"),
    [
        ("chat", lambda n: {"n": n}, "choices"),
        ("completions", lambda n: {"n": n}, "choices"),
        ("generate", lambda n: {"sampling_params": {"n": n}}, None),
        ("gemini", lambda n: {"generationConfig": {"candidateCount": n}}, "candidates"),
    ],
)
def test_choices(llmsim, most, protocol, fields, key):
    body = ask(llmsim, protocol, **fields(most)).json
    assert len(body[key] if key else body) == most
    assert_refused(ask(llmsim, protocol, **fields(most + 1)), "128")


@limit("Prompts times `n`; inputs to embed", 2_048)
@pytest.mark.parametrize(("within", "past"), [((2_048, 1), (2_049, 1)), ((16, 128), (683, 3))])
def test_prompts_times_choices(llmsim, most, within, past):
    def both(prompts, n):
        return (
            ask(llmsim, "completions", prompt=["a"] * prompts, n=n, max_tokens=1),
            ask(llmsim, "generate", text=["a"] * prompts, sampling_params={"n": n, "max_new_tokens": 1}),
        )

    completions, generate = both(*within)
    assert (len(completions.json["choices"]), len(generate.json), past[0] * past[1]) == (most, most, most + 1)
    for got in both(*past):
        assert_refused(got, "2,048")


@limit("Prompts times `n`; inputs to embed", 2_048)
def test_inputs_to_embed(llmsim, most):
    assert sizes(embed(llmsim, most, 2)) == [2] * most
    assert_refused(embed(llmsim, most + 1, 2), "2,048")


@limit("An embedding's dimensions", 16_384)
def test_dimensions(llmsim, most):
    assert sizes(embed(llmsim, 1, most)) == [most]
    assert_refused(embed(llmsim, 1, most + 1), "16384")


@limit("Numbers in one embeddings reply", 4_000_000)
def test_embedded_numbers(llmsim, most):
    """No allowed count and size give one number more. These give the fewest that any do."""
    assert sum(sizes(embed(llmsim, 250, most // 250))) == most
    count = min(range(245, 2_049), key=lambda count: count * (most // count + 1))
    assert_refused(embed(llmsim, count, most // count + 1), "4,000,000")


@limit("Tokens in one reply, over all choices", 10_000_000)
@pytest.mark.parametrize("n", [1, 2])
def test_tokens(llmsim, most, n):
    """The stream would be gigabytes long, so the client leaves once it has begun."""
    llmsim.load({"context": 10**9})
    with Connection(llmsim.url) as connection:
        got = connection.send(*asking(max_tokens=most // n, ignore_eos=True, n=n)).read(chunks=5)
    assert (got.status, said(got).text != "") == (200, True)
    assert_refused(fetch(llmsim.url, *asking(max_tokens=most // n + 1, ignore_eos=True, n=n)), "10,000,000")


@limit("Tokens in one reply, over all choices", 10_000_000)
def test_the_longest_reply_is_served_whole(llmsim, most):
    llmsim.load({"context": 10**9, "text": ["a"], "loop": True})
    got = said(fetch(llmsim.url, *asking(stream=False, max_tokens=most)))
    assert (got.tokens, len(got.text), got.reason) == (most, most, "length")


def first_top(choice):
    return choice["logprobs"]["content"][0]["top_logprobs"]


@limit("Top logprobs", 20)
@pytest.mark.parametrize(
    ("protocol", "switch", "key", "read"),
    [
        ("chat", "logprobs", "top_logprobs", lambda body: first_top(body["choices"][0])),
        ("chat", None, "prompt_logprobs", lambda body: body["prompt_logprobs"][1]),
        ("completions", None, "logprobs", lambda body: body["choices"][0]["logprobs"]["top_logprobs"][0]),
        ("completions", None, "prompt_logprobs", lambda body: body["choices"][0]["prompt_logprobs"][1]),
        (
            "generate",
            "return_logprob",
            "top_logprobs_num",
            lambda b: b["meta_info"]["output_top_logprobs"][0],
        ),
        ("ollama", "logprobs", "top_logprobs", lambda body: body["logprobs"][0]["top_logprobs"]),
        ("ollama_generate", "logprobs", "top_logprobs", lambda body: body["logprobs"][0]["top_logprobs"]),
    ],
)
def test_top_logprobs(llmsim, most, protocol, switch, key, read):
    fields = {switch: True} if switch else {}
    assert len(read(ask(llmsim, protocol, **fields, **{key: most}).json)) == most
    assert_refused(ask(llmsim, protocol, **fields, **{key: most + 1}), "between 0 and 20")


@limit("Top logprobs", 20)
@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        ("responses", lambda top: {"top_logprobs": top}),
        ("gemini", lambda top: {"generationConfig": {"responseLogprobs": True, "logprobs": top}}),
    ],
)
def test_top_logprobs_where_a_reply_has_none(llmsim, most, protocol, fields):
    assert ask(llmsim, protocol, **fields(most)).status == 200
    assert_refused(ask(llmsim, protocol, **fields(most + 1)), "between 0 and 20")


@limit("Stop strings", 256)
@pytest.mark.parametrize(
    ("protocol", "fields"),
    [
        ("chat", lambda stop: {"stop": stop}),
        ("completions", lambda stop: {"stop": stop}),
        ("messages", lambda stop: {"stop_sequences": stop}),
        ("generate", lambda stop: {"sampling_params": {"stop": stop}}),
        ("gemini", lambda stop: {"generationConfig": {"stopSequences": stop}}),
        ("converse", lambda stop: {"inferenceConfig": {"stopSequences": stop}}),
        ("invoke", lambda stop: {"stop_sequences": stop}),
        ("ollama", lambda stop: {"options": {"stop": stop}}),
        ("ollama_generate", lambda stop: {"options": {"stop": stop}}),
    ],
)
def test_stop_strings(llmsim, most, protocol, fields):
    llmsim.load({"text": "before here behind"})
    stop = [*(f"never{number}" for number in range(most - 1)), "here"]
    got = ask(llmsim, protocol, **fields(stop))
    assert (got.status, b"before" in got.body, b"behind" in got.body) == (200, True, False)
    assert_refused(ask(llmsim, protocol, **fields([*stop, "more"])), "256")


@limit("Stop patterns", 16)
@pytest.mark.parametrize("protocol", ["chat", "completions", "generate"])
def test_stop_patterns(llmsim, most, protocol):
    def stopping(patterns):
        fields = {"stop_regex": patterns}
        return ask(llmsim, protocol, **({"sampling_params": fields} if protocol == "generate" else fields))

    llmsim.load({"text": "before here behind"})
    patterns = [*(f"never{number}+" for number in range(most - 1)), "he.e"]
    text = said(stopping(patterns)).text
    assert ("before" in text, "behind" in text) == (True, False)
    assert_refused(stopping([*patterns, "more"]), "at most 16 stop patterns")


@limit("Text to tokenize, in characters", 4 * MIB)
@pytest.mark.parametrize(
    ("dialect", "key"), [("vllm", "prompt"), ("sglang", "prompt"), ("llamacpp", "content")]
)
def test_text_to_tokenize(llmsim, most, dialect, key):
    llmsim.load({"dialect": dialect})
    text = " ".ljust(64, "a") * (most // 64)
    assert len(fetch(llmsim.url, "/tokenize", {key: text}).json["tokens"]) == most // 64
    assert_refused(fetch(llmsim.url, "/tokenize", {key: text + "a"}), "4,194,304")


@limit("Text behind the token ids that a space can decode, with the built-in tokenizer", 4 * MIB)
def test_the_text_behind_token_ids(most):
    """Each token counts for 32 characters more than it has."""

    def ids(text):
        return fetch(simulator.url, "/tokenize", {"prompt": text}).json["tokens"]

    def text_of(tokens):
        return fetch(simulator.url, "/detokenize", {"tokens": tokens}).json["prompt"]

    for more, is_known in ((0, True), (1, False)):
        with Simulator() as simulator:
            first = ids("xyzzy")
            ids("a" * (most - len("xyzzy") - 2 * 32 + more))
            assert (text_of(first) == "xyzzy") == is_known
