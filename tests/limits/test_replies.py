"""What one reply may hold. One at such a limit takes long to build, so those tests stop at its playback."""

import json

import pytest

from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario
from tests.support.any_protocol import request_on
from tests.support.client import Connection, fetch
from tests.support.limits import MIB, assert_refused, limit

pytestmark = pytest.mark.llmsim(strict=False)

ENDLESS = {"context": 10**9, "text": ["a"], "loop": True}
TOKEN = 1 << 15
WIDE = ENDLESS | {"text": ["w" * TOKEN]}
TOP = {"logprobs": True, "top_logprobs": 20}


def assert_limit(llmsim, scenario, at_it, past_it, fact):
    assert respond(load_scenario(scenario), *at_it).playback.encoded is not None
    llmsim.load(scenario)
    assert_refused(fetch(llmsim.url, *past_it), f"llmsim sends at most {fact}")


@limit(
    "Logprobs (tokens times candidates) in a unary reply, in one frame, or in the last frames of a "
    "`/generate` stream together",
    10_000_000,
)
@pytest.mark.parametrize(
    ("protocol", "choices", "frames", "fields"),
    [
        ("chat", 2, {}, TOP | {"stream": False, "n": 2}),
        ("chat", 1, {"tokens_per_frame": "part"}, TOP),
        ("completions", 1, {}, {"logprobs": 20, "stream": False}),
        ("ollama", 1, {}, TOP | {"stream": False}),
        ("generate", 1, {}, {"return_logprob": True, "top_logprobs_num": 20}),
    ],
)
def test_logprobs(llmsim, most, protocol, choices, frames, fields):
    requests = [request_on(protocol, max_tokens=most // 20 // choices + more, **fields) for more in (0, 1)]
    assert_limit(llmsim, ENDLESS | {"frames": frames}, *requests, "10,000,000 logprobs (tokens")


def test_a_stream_of_small_frames_may_have_any_number_of_logprobs(llmsim):
    llmsim.load(ENDLESS | {"frames": {"finish": "own"}})
    with Connection(llmsim.url) as connection:
        assert connection.send(*request_on("chat", max_tokens=600_000, **TOP)).read(chunks=3).status == 200


@limit("Logprobs of prompts (tokens times candidates), over all choices", 10_000_000)
@pytest.mark.parametrize(
    ("protocol", "choices", "fields"),
    [
        ("chat", 1, {"prompt_logprobs": 20, "stream": False, "n": 2}),
        ("completions", 100, {"prompt_logprobs": 20, "stream": False, "n": 100}),
        ("completions", 100, {"logprobs": 20, "echo": True, "n": 100}),
        ("generate", 1, {"return_logprob": True, "top_logprobs_num": 20, "logprob_start_len": 0}),
    ],
)
def test_prompt_logprobs(llmsim, most, protocol, choices, fields):
    def request(words):
        return request_on(protocol, max_tokens=1, prompt=" a" * words, **fields)

    template = respond(load_scenario(ENDLESS), *request(1)).request.prompt_tokens - 1
    words = most // 20 // choices - template
    assert_limit(llmsim, ENDLESS, request(words), request(words + 1), "10,000,000 logprobs of prompts")


@limit("Text in one frame of an AWS event stream, in characters", 256 * MIB)
@pytest.mark.parametrize("frames", [{"tokens_per_frame": "part"}, {"cumulative": True}])
@pytest.mark.parametrize("protocol", ["converse", "invoke"])
def test_a_frame_that_is_held_whole(llmsim, most, protocol, frames):
    requests = [request_on(protocol, max_tokens=most // TOKEN + more) for more in (0, 1)]
    assert_limit(llmsim, WIDE | {"frames": frames}, *requests, "256 MiB of text in one frame")
    assert respond(load_scenario(WIDE), *requests[1]).playback.encoded is not None


@limit("Text of a stored response that a request goes on from, in characters", 256 * MIB)
def test_a_stored_response(llmsim, most):
    def follow_up(tokens):
        with Connection(llmsim.url) as connection:  # It leaves once it knows the id.
            first = connection.send(*request_on("responses", max_tokens=tokens)).read(chunks=1)
        id = json.loads(first.body.partition(b"data:")[2])["response"]["id"]
        return fetch(llmsim.url, *request_on("responses", max_tokens=16, previous_response_id=id))

    llmsim.load(WIDE)
    assert follow_up(most // TOKEN).status == 200
    assert_refused(follow_up(most // TOKEN + 1), "at most 256 MiB of a stored response's text")


@limit("Text of all choices that `dialect: vllm` holds back for stop strings, in characters", 256 * MIB)
def test_text_that_lags(llmsim, most):
    def first_text(tokens):
        request = request_on("completions", max_tokens=tokens, stop="end")
        encoder = respond(load_scenario(WIDE | {"dialect": "vllm"}), *request).playback.encoded.encoder
        choice = encoder.choices[0]
        deltas = encoder.detokenizer.own_deltas(choice, choice.parts[0], finishes=True)
        return deltas and len(deltas[0].text)

    assert (first_text(most // TOKEN), first_text(most // TOKEN + 1)) == (TOKEN - 2, None)


@limit("Parts in the scripts of one reply's choices together, such as texts, thoughts and calls", 10_000_000)
def test_parts(llmsim, most):
    """Each prompt's rule has 5,000, but for one that has one more."""
    parts = [{"text": "a"}] * 5000
    more = {"when": {"contains": "more"}, "parts": [*parts, {"text": "b"}]}
    llmsim.load({"parts": parts, "rules": more})
    path, body = request_on("completions", stream=False, max_tokens=2)
    prompts = ["Hi"] * (most // len(parts))
    got = fetch(llmsim.url, path, body | {"prompt": prompts})
    assert [(one["index"], one["text"]) for one in got.json["choices"]] == [*enumerate(["aa"] * len(prompts))]
    assert_refused(fetch(llmsim.url, path, body | {"prompt": [*prompts[1:], "more"]}), "10,000,000 parts")
