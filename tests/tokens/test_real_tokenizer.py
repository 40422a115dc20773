"""The `tokenizer` extra, on a small byte-level tokenizer.json. A real one is in the end-to-end suite."""

import json

import pytest

from llmsim.scenario.mistakes import ScenarioError
from tests.support.answers import said
from tests.support.client import asking, fetch
from tests.support.pages import ROOT

VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
BYTES = [*map(chr, VISIBLE), *(chr(256 + number) for number in range(256 - len(VISIBLE)))]
WORDS = (ROOT / "llmsim/tokens/words.txt").read_text().split()
VOCABULARY = {token: id for id, token in enumerate([*BYTES, *WORDS, *(f"Ġ{word}" for word in WORDS)])}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}


@pytest.fixture
def load(llmsim, tmp_path):
    model = {"type": "BPE", "vocab": VOCABULARY, "merges": [], "ignore_merges": True}
    file = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": BYTE_LEVEL,
        "decoder": BYTE_LEVEL,
        "model": model,
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(file))

    def load(**keys):
        (tmp_path / "s.json").write_text(json.dumps({"tokenizer": "tokenizer.json", **keys}))
        llmsim.load(tmp_path / "s.json")

    return load


def test_counts_are_the_tokenizers(llmsim, load):
    load(text=f"{WORDS[0]} 🦊é")  # A word, then a token for each byte.
    got = fetch(llmsim.url, *asking("completions", max_tokens=99, prompt="zzz"))
    assert (said(got).text, said(got).tokens, got.data[-2]["usage"]["prompt_tokens"]) == (
        f"{WORDS[0]} 🦊é",
        8,
        3,
    )


def test_filler_encodes_to_its_count(llmsim, load):
    load(tokens=300)
    text = said(fetch(llmsim.url, *asking())).text
    ids = fetch(llmsim.url, "/tokenize", {"prompt": text}).json["tokens"]
    assert (len(ids), ids[1]) == (300, VOCABULARY[f"Ġ{text.split()[1]}"])
    assert fetch(llmsim.url, "/detokenize", {"tokens": ids}).json["prompt"] == text


def test_a_missing_file_is_a_mistake(llmsim):
    with pytest.raises(ScenarioError, match="cannot load"):
        llmsim.load({"tokenizer": "nowhere/tokenizer.json"})
