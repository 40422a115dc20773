"""Patterns give the engine's results, wherever they are searched and whatever is told without it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmsim.scenario import pattern_process, patterns
from llmsim.scenario.pattern_engine import Searches, compiled
from llmsim.scenario.patterns import Pattern
from llmsim.scenario.plain_patterns import read_plain
from tests.support.answers import said
from tests.support.client import asking, fetch

PIECES = r"""
    a b ab é K - ] [ ^ $ . | ( ) (?: * + ? { } {0} {2} {0,} {1,2} {2,1} {,2} \ \w \W \d \s \S \b \B \A \z \n
    \. \? \- \/ \] \< [ab] [^a] [a-z] [z-a] [\w-] [\s\S] [a-z-] [a-za-f] [.|(] [\w-a] [a&&b] [[:alpha:]]
    (?i) #
"""
FLAGS = st.sampled_from(["", "", "", "(?i)", "(?s)", "(?ms)", "(?x)"])
PATTERNS = st.builds(
    str.__add__, FLAGS, st.lists(st.sampled_from([*PIECES.split(), " "]), max_size=6).map("".join)
)
TEXTS = st.lists(st.text([*"aabbAék1 .-\n?\ud800"], max_size=5), min_size=8, max_size=8)


@settings(max_examples=500)
@given(PATTERNS.filter(read_plain), TEXTS)
def test_a_plain_pattern_is_valid_and_matches_as_the_engine_says(written, texts):
    search, pattern = compiled(written), Pattern(written)
    assert [*map(pattern.is_in, texts)] == [*map(search, texts)]


@pytest.mark.parametrize(
    ("written", "needs"),
    [
        (r"\w+ order (\d{4}|none)\b", " order "),
        ("colou?r", "colo"),
        ("tea|coffee", ""),
        ("(?i)hello", ""),
        ("(long text)?ab", "ab"),
        ("^[0-9a-f]{8}-[0-9a-f]{4}$", "-"),
    ],
)
def test_everyday_patterns_are_plain(written, needs):
    assert read_plain(written).needs == needs


@pytest.mark.parametrize(
    "written", [r"\w{200}", "((a{99}){99}){99}", r"(?i)" + r"[\s\S]" * 5, "(" * 99 + ")" * 99, "\ud800"]
)
def test_heavy_and_deep_ones_are_not(written):
    assert read_plain(written) is None


@pytest.fixture
def compiled_here(monkeypatch):
    found = []
    monkeypatch.setattr(patterns, "compiled", lambda written: found.append(written) or compiled(written))
    monkeypatch.setattr(patterns, "_SEARCHES", Searches(10**6))
    return found


def test_of_many_rules_only_those_that_may_match_are_compiled_and_once(llmsim, compiled_here):
    rules = [{"when": {"regex": rf"\w+ no{number}\."}, "text": f"rule{number}"} for number in range(5000)]
    llmsim.load({"rules": rules})
    for _ in range(2):
        assert said(fetch(llmsim.url, *asking(prompt="say no499."))).text == "rule499"
    assert compiled_here == [r"\w+ no4\.", r"\w+ no49\.", r"\w+ no499\."]


@pytest.mark.parametrize(
    ("written", "matching", "other"),
    [
        (r"^\p{Greek}+\?$", "αβ\ud800", "ab?"),
        (r"\w{100}", "é" * 100, "é" * 99),
        (r"a\d", "a" * 200_000 + "1", "a" * 200_000),
        (r"\A\p{L}*\z", "", "1"),
    ],
    ids=["not plain", "heavy", "a long text", "no text"],
)
def test_what_may_be_slow_is_searched_by_a_child(compiled_here, written, matching, other):
    pattern = Pattern(written)
    assert (pattern.is_in(matching), pattern.is_in(other), compiled_here) == (True, False, [])


@pytest.mark.parametrize("written", ["(", r"(a)\1", "a{2,1}", r"\w{2000}"])
def test_a_child_says_what_is_wrong(written):
    with pytest.raises(ValueError, match="not a usable pattern") as expected:
        compiled(written)
    with pytest.raises(ValueError, match="not a usable pattern") as got:
        Pattern(written)
    assert str(got.value) == str(expected.value)


def test_a_child_that_has_died_is_replaced():
    pattern = Pattern(r"\p{Lu}")
    pattern_process._CHILDREN.end_all()
    assert pattern.is_in("A")


def test_compiled_patterns_are_dropped_at_their_budget():
    searches = Searches(10)
    for written in "abc":
        searches.keep(written, compiled(written), 5)
        assert [*searches] == {"a": ["a"], "b": ["a", "b"], "c": ["c"]}[written]
