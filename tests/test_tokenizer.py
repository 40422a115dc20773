"""With the `tokenizer` extra, a client that counts tokens itself gets llmsim's figures."""

import pytest
from tokenizers import Tokenizer

from llmsim.scenario.mistakes import ScenarioError
from tests.support.answers import said
from tests.support.client import asking, fetch

NAME = "openai-community/gpt2"


@pytest.fixture(scope="module")
def count():
    tokenizer = Tokenizer.from_pretrained(NAME).compile()
    return lambda text: len(tokenizer.encode(text).ids)


@pytest.mark.parametrize(
    "reply",
    [{"tokens": 500}, {"text": "Antidisestablishmentarianism, déjà vu 🦊 日本\n\n  done"}],
    ids=["filler", "text"],
)
def test_counts_agree(llmsim, count, reply):
    llmsim.load({"tokenizer": NAME, **reply})
    prompt = "Supercalifragilistic 🦊"
    got = fetch(llmsim.url, *asking("completions", max_tokens=999, prompt=prompt))
    assert said(got).text == reply.get("text", said(got).text)
    assert said(got).tokens == count(said(got).text)
    assert got.data[-2]["usage"]["prompt_tokens"] == count(prompt)


def test_a_file_is_found_beside_its_scenario(llmsim, tmp_path):
    Tokenizer.from_pretrained(NAME).save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "s.yaml").write_text("tokenizer: tokenizer.json")
    llmsim.load(tmp_path / "s.yaml")
    assert fetch(llmsim.url, "/tokenize", {"prompt": "Hello world"}).json["tokens"] == [15496, 995]
    assert fetch(llmsim.url, "/detokenize", {"tokens": [15496, 995]}).json["prompt"] == "Hello world"


def test_a_missing_file_is_a_mistake(llmsim):
    with pytest.raises(ScenarioError, match="cannot load"):
        llmsim.load({"tokenizer": "nowhere/tokenizer.json"})
