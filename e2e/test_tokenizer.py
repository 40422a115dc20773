"""With a tokenizer from Hugging Face, a client that counts tokens itself gets llmsim's figures."""

import pytest
from tokenizers import Tokenizer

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
