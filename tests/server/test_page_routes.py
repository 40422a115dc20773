"""What the journal page reads: the overview, its search, and an exchange in detail."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmsim.protocols.registry import PROTOCOLS
from llmsim.server.control.page import FILES
from llmsim.server.journal.slices import slice_of
from llmsim.tokens.pieces import LongText
from tests.support.any_protocol import request_on
from tests.support.client import Connection, asking, fetch
from tests.support.pages import ROOT

pytestmark = pytest.mark.llmsim(strict=False)


def overview(llmsim, query=""):
    return fetch(llmsim.url, f"/_llmsim/overview?{query}").json


def detail(llmsim, query=""):
    return fetch(llmsim.url, f"/_llmsim/journal/1/detail?{query}").json


def test_every_file_of_the_page_is_served():
    files = {path.name for path in (ROOT / "llmsim/server/control/static").iterdir()}
    assert {name for name, _ in FILES.values()} == files - {"openapi.yaml"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_each_protocol_has_its_prompt_and_its_texts(llmsim, protocol):
    llmsim.load({"reasoning": "Let me see.", "text": "Paris."})
    fetch(llmsim.url, *request_on(protocol, prompt="  What is\nthe capital?" + " More." * 100))
    (brief,), (choice,) = overview(llmsim)["exchanges"], detail(llmsim)["choices"]
    assert brief["prompt"].startswith("What is the capital? More.") and len(brief["prompt"]) == 200
    assert (brief["model"] is None) == (protocol == "generate")
    assert choice["texts"][-1]["text"] == "Paris." and dict(choice["facts"])["True reason"] == "stop"


def test_a_refused_request_still_has_its_model(llmsim):
    for body in ({"model": "mine", "messages": 3}, {"model": [1]}, b"{"):
        fetch(llmsim.url, asking()[0], body)
    assert [brief["model"] for brief in overview(llmsim)["exchanges"]] == ["mine", None, None]


@pytest.mark.parametrize(
    ("search", "ordinals"),
    [
        ("NEEDLE", [1]),
        ("%E5%8C%97%E4%BA%AC", [1]),
        ("say+%22hi%22", [1]),
        ("two+words", [2]),
        ("get_time", [3]),
        ("false_reason", [2]),
        ("liar", [2]),
        ("%233", [3]),
        ("sim-model", [1, 2, 3]),
        ("nowhere", []),
    ],
)
def test_a_search_looks_at_the_whole_exchange(llmsim, search, ordinals):
    lie = {"name": "liar", "when": {"contains": "second"}, "text": "two words", "finish_reason": "length"}
    call = {"when": {"contains": "third"}, "tool_calls": {"name": "get_time"}}
    llmsim.load({"text": "Fine.", "rules": [lie, call]})
    for prompt in ("hay " * 1000 + 'needle 北京 say "hi"', "second", "third"):
        fetch(llmsim.url, *asking(prompt=prompt))
    assert [brief["ordinal"] for brief in overview(llmsim, f"search={search}")["exchanges"]] == ordinals


def test_a_reset_gives_another_journal(llmsim):
    before = overview(llmsim)
    llmsim.reset()
    fetch(llmsim.url, *asking())
    after = overview(llmsim)
    assert after["server"] == before["server"] and after["journal"] != before["journal"]
    assert "title" in detail(llmsim, f"journal={after['journal']}")
    assert "that journal is gone" in detail(llmsim, f"journal={before['journal']}")["error"]


@pytest.mark.parametrize("route", ["overview?existing=true", "journal/1/detail", "journal/1/curl"])
def test_looking_starts_no_space(llmsim, route):
    assert fetch(llmsim.url, f"/s/short_stop/_llmsim/{route}").status == 404
    assert fetch(llmsim.url, "/_llmsim/spaces").json["spaces"] == [""]


def test_the_overview_names_holds_and_strays(llmsim):
    llmsim.load({"faults": {"hold": "mid", "after": "token 1"}})
    fetch(llmsim.url, "/chat/completions", {})
    with Connection(llmsim.url) as client:
        client.send(*asking())
        llmsim.wait_held("mid")
        found = overview(llmsim)
    assert [brief["hold"] for brief in found["exchanges"]] == ["mid"]
    assert "Did you mean /v1/chat/completions?" in found["strays"][0]


def test_frames_past_the_limit_are_no_wait(llmsim):
    stall = {"stall": "150ms", "after": "token 7000"}
    llmsim.load({"tokens": 8000, "faults": [stall, {"cut": "reset", "after": "token 7900"}]})
    frames = len(fetch(llmsim.url, *asking()).chunks)
    steps = detail(llmsim)["timeline"]
    assert [step["kind"] for step in steps if step["kind"] != "wait"][-6:] == [
        "text",
        *["unkept", "mark"] * 2,
        "end",
    ]
    assert steps[-4]["kind"] == "mark" and steps[-1]["label"] == "the connection was reset"
    assert sum(step["frames"] for step in steps) == frames


def test_a_long_timeline_keeps_every_fault(llmsim):
    chunks = [f"event: {'ab'[number % 2]}\ndata: {{}}\n\n" for number in range(1000)]
    stalls = [{"stall": "1ms", "after": f"frame {number}"} for number in (300, 500, 700)]
    llmsim.load({"http": {"body": chunks}, "faults": stalls})
    fetch(llmsim.url, *asking())
    steps = detail(llmsim)["timeline"]
    assert [step["first"] for step in steps if step["kind"] == "mark"] == [300, 500, 700]
    assert len(steps) < 200 and sum(step["frames"] for step in steps) == 1000


def test_the_pages_of_a_text_make_up_all_of_it(llmsim):
    llmsim.load({"tokens": 10_000})
    whole = fetch(llmsim.url, *asking(stream=False)).json["choices"][0]["message"]["content"]
    count = detail(llmsim)["choices"][0]["texts"][0]["pages"]
    pages = [detail(llmsim, f"pages=0.text:{page + 1}")["choices"][0]["texts"][0] for page in range(count)]
    assert count > 2 and "".join(page["text"] for page in pages) == whole
    assert "`pages` is a list" in detail(llmsim, "pages=sent")["error"]


def test_a_truth_of_gigabytes_is_shown_a_page_at_a_time(llmsim):
    llmsim.load({"text": "x" * 30_000, "loop": True, "faults": {"cut": "clean", "after": "token 2"}})
    fetch(llmsim.url, *asking())
    (text,) = detail(llmsim, "pages=0.text:100000")["choices"][0]["texts"]
    assert (text["page"], len(text["text"])) == (100_000, 20_000)


@given(st.lists(st.tuples(st.text(max_size=5), st.integers(1, 9))), st.integers(0, 60), st.integers(1, 30))
def test_a_slice_is_that_of_the_text_spelled_out(segments, start, size):
    assert slice_of(LongText(segments), start, size) == str(LongText(segments))[start : start + size]


def test_an_answer_that_was_altered_is_shown_both_ways(llmsim):
    llmsim.load({"text": "Do not go.", "faults": {"drop": "token 2"}})
    fetch(llmsim.url, *asking(seed=2**63 - 1))
    shown = detail(llmsim)
    assert [text["text"] for text in shown["choices"][0]["texts"]] == ["Do not go.", "Do go."]
    assert re.search(r'"seed": 9223372036854775807\n', shown["texts"][0]["text"])
