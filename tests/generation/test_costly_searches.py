"""Stop strings and resumed output are found as a plain search finds them, however large the input."""

import json
import random

import pytest

from llmsim.generation import rollouts, sampler
from llmsim.generation.outcome import Part
from llmsim.generation.resume import Position, Spelling
from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario
from llmsim.tokens.huggingface import find_tokenizer
from llmsim.tokens.pieces import Pieces
from llmsim.wire.steps import Write
from tests.support.client import asking

PLAINLY = Spelling(find_tokenizer(None, None), False, False, False, False, True, True)


def texts(keys, max_tokens=10_000, **fields):
    response = respond(load_scenario(keys), *asking("completions", False, max_tokens, **fields))
    body = json.loads(b"".join(step.data for step in response.playback if isinstance(step, Write)))
    return [choice["text"] for choice in body["choices"]]


def calls_of(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or function(*given))
    return calls


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("parts", [1, 300])
def test_a_stop_ends_the_text_where_it_first_begins(seed, parts):
    draw = random.Random(seed)
    tokens = draw.choices("abé.", k=3000)
    text, size = "".join(tokens), len(tokens) // parts
    stop = text[(at := draw.randrange(2900)) : at + draw.choice([4, 12, 90])]
    keys = {"parts": [{"text": tokens[start : start + size]} for start in range(0, len(tokens), size)]}
    assert texts(keys, stop=[stop, *(f"a{number}" for number in range(255))]) == [text[: text.index(stop)]]


def test_what_follows_many_short_parts_is_read_once_for_a_long_stop(monkeypatch):
    takes = calls_of(monkeypatch, Pieces, "take")
    assert texts({"parts": [{"text": "a"}] * 1000}, stop="z" * 500) == ["a" * 1000]
    assert len(takes) < 10_000


def test_an_early_stop_leaves_the_rest_unread(monkeypatch):
    takes = calls_of(monkeypatch, Pieces, "take")
    assert texts({"text": ["a", "b"] * 5000}, stop="b") == ["a"]
    assert max(stop for _, _, stop in takes) < 2000


def test_a_long_stop_does_not_spell_out_a_loop_of_huge_tokens():
    keys = {"parts": [{"text": "stop here"}, {"text": ["x" * 500_000], "loop": True}], "context": 10**7}
    assert texts(keys, 10**6, stop=["z" * 500_000, "erex"]) == ["stop h"]


@pytest.mark.parametrize("seed", range(5))
def test_an_overlap_is_the_longest_that_ends_with_a_token(seed):
    draw = random.Random(seed)
    for _ in range(200):
        tokens = draw.choices(["a", "a", "ab", "b", "aa"], k=12)
        sent = "".join(draw.choices(["a", "b", *("".join(tokens[:count]) for count in range(9))], k=3))
        count = max(count for count in range(13) if sent.endswith("".join(tokens[:count])))
        position = Position(1) if count == 12 else Position(0, count, count > 0)
        assert PLAINLY.overlap(sent, [Part("text", Pieces.of(tokens))]) == (
            len("".join(tokens[:count])),
            position,
        )


@pytest.mark.parametrize("count", [2047, 2048, 2049, 4096, 6144, 6145])
def test_a_long_start_is_compared_in_blocks(monkeypatch, count):
    spelled = calls_of(monkeypatch, Spelling, "token")
    parts = [Part("text", Pieces.of(["ab"] * 9000))]
    assert PLAINLY.position_behind("ab" * count, parts) == Position(0, count, True)
    assert len(spelled) <= 2048
    assert PLAINLY.position_behind("ab" * count + "a", parts) is None
    assert PLAINLY.position_behind("ba" + "ab" * count, parts) is None


def test_choices_that_resume_share_their_work_on_the_prompt(monkeypatch):
    searches, contexts = (
        calls_of(monkeypatch, rollouts.re, "finditer"),
        calls_of(monkeypatch, sampler, "context_of"),
    )
    keys = {"resume": True, "choices": [{"text": f"It is {number}"} for number in range(8)]}
    assert texts(keys, prompt="Say: It is", n=8, logprobs=1) == [f" {number}" for number in range(8)]
    assert (len([one for one in searches if one[1] == "Say: It is"]), len(contexts)) == (1, 1)


def test_the_prompts_of_a_batch_share_their_work_on_the_script(monkeypatch):
    drafts = []
    monkeypatch.setattr(rollouts, "spellings", lambda *given, **keys: drafts.append(given) or [PLAINLY])
    assert texts({"resume": True, "text": "It is so"}, prompt=["It", "It is"]) == [" is so", " so"]
    assert len(drafts) == 1
