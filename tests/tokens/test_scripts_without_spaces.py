"""Chinese, Japanese and Thai stream and are cut like other text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmsim import ScenarioError
from llmsim.tokens.tokenizer import Tokenizer
from tests.support.answers import said
from tests.support.client import asking, fetch

WEATHER = "今天北京的天气非常好我们出去散步吧"


@pytest.mark.parametrize("text", [WEATHER, "きょうはテンキがいい", "วันนี้อากาศดี"])
def test_each_character_is_a_token(llmsim, text):
    llmsim.reply(text=text)
    whole, cut = (fetch(llmsim.url, *asking(max_tokens=limit)) for limit in (99, 3))
    assert sum("text" in frame.kinds for frame in llmsim.journal[0].frames) == len(text)
    assert (said(whole).text, said(cut).text, said(cut).reason) == (text, text[:3], "length")


def test_other_scripts_keep_their_words():
    assert Tokenizer().split("GPU很快 привет cafe\u0301 안녕 中") == [
        "GPU",
        "很",
        "快",
        " привет",
        " cafe\u0301",
        " 안녕",
        " 中",
    ]


@given(st.text() | st.text("a 中\u0e31\u0301。\n"))
def test_no_character_is_lost(text):
    assert "".join(Tokenizer().split(text)) == text


@pytest.mark.parametrize("length", [4, {"min": 4, "max": 4}])
def test_a_length_that_fits_only_whole_words_still_loads(llmsim, length):
    llmsim.load({"text": WEATHER, "tokens": length, "reasoning": WEATHER, "reasoning_tokens": 1})
    got = said(fetch(llmsim.url, *asking()))
    assert (got.text.split()[0], len(got.text.split()), got.reasoning, got.tokens) == (WEATHER, 4, WEATHER, 5)


def test_one_that_fits_neither_is_refused(llmsim):
    with pytest.raises(ScenarioError, match="is 5 tokens long, more than 1"):
        llmsim.load({"text": "你好，世界", "tokens": 1})
