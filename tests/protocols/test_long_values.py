"""Long lists and texts are written in blocks, and frames that repeat each other are serialised once."""

import json
import tracemalloc

import pytest

from llmsim import jsonio
from llmsim.dialects.ollama.escaping import GoBody
from llmsim.generation.logprobs import Scorer
from llmsim.pipeline.offline import respond
from llmsim.protocols.gemini.framing import GoogleArray, GoogleBody, GoogleEvents
from llmsim.scenario.loading import load_scenario
from llmsim.server.journal.sent import SentBody
from llmsim.wire.aws_events import AwsEventStream
from llmsim.wire.framing import JsonBody, Sse
from llmsim.wire.json_lines import JsonLines
from llmsim.wire.long_values import LongList
from llmsim.wire.sources import serialise
from llmsim.wire.steps import Write
from tests.support.any_protocol import request_on
from tests.support.client import fetch
from tests.support.limits import KIB, MIB

FRAMINGS = [
    JsonBody(),
    Sse(ascii=True),
    JsonLines(),
    GoBody(),
    GoogleBody(),
    GoogleArray(),
    GoogleEvents(),
    AwsEventStream(),
]
WIDE = {"text": ["<" + "v" * 30_000, "<" + "w" * 30_000], "loop": True, "context": 10**9}


def writes(scenario, request):
    return (step for step in respond(load_scenario(scenario), *request).playback if isinstance(step, Write))


def size_and_peak(scenario, request):
    tracemalloc.start()
    try:
        size = sum(write.plain_size for write in writes(scenario, request))
        return size, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("count", [0, 1, 2, 100, 12_000])
@pytest.mark.parametrize("framing", FRAMINGS, ids=lambda framing: type(framing).__name__)
def test_a_long_list_is_written_as_any_other(framing, count):
    def payload(kind):
        items = kind(lambda: ({"n": n, "text": "<é>&\u2028\n" * 9, "none": []} for n in range(count)))
        return {"outer": kind(lambda: [{"inner": items, "empty": kind(list)}, kind(lambda: [1, 2])]), "z": 1}

    expected = serialise(payload(lambda make: [*make()]), framing, "event").render(0, 1).joined()
    assert serialise(payload(LongList), framing, "event").render(0, 1).joined() == expected


@pytest.mark.parametrize(
    "request_",
    [
        request_on("chat", stream=False, logprobs=True, top_logprobs=20, n=2),
        request_on("chat", stream=False, logprobs=True, max_tokens=100, n=128),
        request_on("completions", stream=False, max_tokens=1, prompt="a " * 2000, prompt_logprobs=20),
        request_on("ollama", stream=False, logprobs=True, top_logprobs=20),
        ("/v1/embeddings", {"input": ["a"] * 100, "dimensions": 1000}),
    ],
    ids=["logprobs", "choices", "prompt", "ollama", "embeddings"],
)
def test_a_long_body_takes_little_more_memory_than_its_bytes(request_):
    size, peak = size_and_peak({"tokens": 1000}, request_)
    assert size > MIB
    assert peak < 2 * size + 4 * MIB


@pytest.mark.parametrize("per_frame", [1000, "part"])
@pytest.mark.parametrize(
    ("dialect", "protocol"),
    [(None, "chat"), ("openai", "chat"), ("openai", "responses"), ("ollama", "ollama"), (None, "gemini")],
)
def test_a_huge_frame_is_never_whole(dialect, protocol, per_frame):
    scenario = WIDE | {"dialect": dialect, "frames": {"tokens_per_frame": per_frame}}
    size, peak = size_and_peak(scenario, request_on(protocol, max_tokens=3000))
    assert size > 90_000_000 > 8 * peak


def test_huge_frames_arrive_whole_and_escaped(llmsim):
    llmsim.load(WIDE | {"dialect": "ollama", "frames": {"tokens_per_frame": 40}})
    got = fetch(llmsim.url, *request_on("ollama", max_tokens=100))
    texts = [json.loads(line)["message"]["content"] for line in got.body.splitlines()]
    assert texts == ["".join(WIDE["text"]) * count for count in (20, 20, 10, 0)]
    assert b"<" not in got.body


def test_the_journal_reads_the_ending_of_every_choice_of_a_long_body(llmsim):
    llmsim.load({"choices": [{"tokens": 20}] * 19 + [{"tokens": 99}]})
    got = fetch(
        llmsim.url, *request_on("chat", stream=False, max_tokens=50, n=60, logprobs=True, top_logprobs=20)
    )
    assert llmsim.journal[-1].truncated
    assert len(got.body) > MIB
    assert [problem.kind for problem in llmsim.journal[-1].problems] == ["budget_spent"] * 3
    assert llmsim.journal[-1].reported.finish_reason == "length"


def test_cumulative_frames_do_not_score_their_tokens_again(llmsim, monkeypatch):
    scored, score = [], Scorer._score
    monkeypatch.setattr(Scorer, "_score", lambda *args: scored.append(1) or score(*args))
    llmsim.load({"reasoning": "So é", "tokens": 100})
    got = fetch(llmsim.url, *request_on("generate", max_tokens=200, return_logprob=True))
    *frames, last = [jsonio.loads(line[6:]) for line in got.body.split(b"\n\n") if b"{" in line]
    assert len(scored) < 300
    for frame in frames:
        meta = frame["meta_info"]
        count = meta["completion_tokens"]
        assert last["text"].startswith(frame["text"])
        assert frame["output_ids"] == last["output_ids"][:count]
        assert meta["output_token_logprobs"] == last["meta_info"]["output_token_logprobs"][:count]


def test_the_journal_keeps_cumulative_frames_in_little_memory():
    sent, written = SentBody(), [*writes({"tokens": 256}, request_on("generate", max_tokens=300))]
    sent.add(written, 0)
    assert sent._body[0] == []  # Nothing was compressed.
    assert sent.size > 400 * KIB > 8 * sent.cost
    before = sent.data()
    sent.shrink()
    assert before == sent.data() == b"".join([write.data for write in written])
