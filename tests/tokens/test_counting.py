"""The quick count of a prompt is the number of its tokens."""

from itertools import product

from llmsim.tokens.counting import LONGEST_TEXT
from llmsim.tokens.tokenizer import Tokenizer


def test_every_short_arrangement_and_every_character():
    arrangements = ["".join(text) for size in range(7) for text in product("a. \n", repeat=size)]
    characters = [around.format(chr(code)) for code in range(128) for around in ("{}", "a{}a", "a {0}{0} .")]
    tokenizer = Tokenizer()
    for text in arrangements + characters:
        assert tokenizer.count(text, 100) == len(tokenizer.split(text)), repr(text)


def test_a_text_that_is_longer_than_one_count_can_take():
    text = "a b. " * (LONGEST_TEXT // 2)
    assert Tokenizer().count(text, 10**9) == len(Tokenizer().split(text))
