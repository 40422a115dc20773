"""Which rule answers."""

import json

import pytest

from tests.support.answers import OPENAI_EXITS, said
from tests.support.client import PATHS, asking, fetch

TOOL_TURN = [
    {"role": "user", "content": "Hello"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "done"},
]


def answers(llmsim, count, **fields):
    return "".join(said(fetch(llmsim.url, *asking(**fields))).text for _ in range(count))


@pytest.mark.parametrize(
    ("when", "matching"),
    [
        ({"protocol": "messages"}, {"protocol": "messages"}),
        ({"model": "big"}, {"model": "big"}),
        ({"stream": False}, {"stream": False}),
        ({"contains": "café"}, {"prompt": "un café noir"}),
        ({"regex": r"^\d+$"}, {"prompt": "42"}),
        ({"tool_result": True}, {"messages": TOOL_TURN}),
        ({"tool_result": "f", "contains": "Hello"}, {"messages": TOOL_TURN}),
        ({"turn": 2}, {"messages": TOOL_TURN}),
        ({"body": {"/ignore_eos": True}}, {"ignore_eos": True, "max_tokens": 1}),
    ],
    ids=str,
)
def test_when(llmsim, when, matching):
    llmsim.load({"text": "n", "rules": {"when": when, "text": "y"}})
    assert (answers(llmsim, 1, **matching), answers(llmsim, 1)) == ("y", "n")


def test_header_names_match_in_any_case(llmsim):
    llmsim.reply(text="y", when={"headers": {"X-Team": "a"}})
    assert said(fetch(llmsim.url, *asking(), headers={"x-team": "a"})).text == "y"


@pytest.mark.parametrize(
    ("when", "pattern"),
    [({"nth": 2}, "nynnnn"), ({"every": 3}, "nnynny"), ({"nth": 1, "every": 3}, "ynnynn")],
)
def test_counting(llmsim, when, pattern):
    llmsim.load({"text": "n", "rules": {"when": when, "text": "y"}})
    assert answers(llmsim, 6) == pattern


def test_chance_is_seeded(llmsim):
    def draw(seed):
        llmsim.reset()
        llmsim.load({"text": "n", "seed": seed, "rules": {"when": {"chance": 0.5}, "text": "y"}})
        return answers(llmsim, 40)

    assert draw(1) == draw(1) != draw(2)
    assert 10 < draw(1).count("y") < 30


def test_added_rules_come_first(llmsim):
    llmsim.load({"text": "f"})
    llmsim.reply(text="a")
    llmsim.reply(text="1", times=1)
    llmsim.reply(text="b")
    llmsim.reply(text="2", times=2)
    assert answers(llmsim, 5) == "122bb"


def test_the_top_level_gives_defaults(llmsim):
    top = {"reasoning": "r", "text": "t", "http": {"headers": {"a": "1"}}}
    llmsim.load({**top, "rules": {"text": "own", "http": {"headers": {"b": "2"}}}})
    got = fetch(llmsim.url, *asking())
    assert (said(got).reasoning, said(got).text, got.headers["a"], got.headers["b"]) == ("", "own", "1", "2")


@pytest.mark.llmsim(strict=False)
def test_an_unmatched_request_names_the_nearest_rule(llmsim):
    llmsim.reply(name="far", when={"model": "x", "stream": False})
    llmsim.reply(name="near", when={"contains": "Helo", "stream": True})
    got = fetch(llmsim.url, *asking())
    assert got.status == 404
    assert all(word in got.json["error"]["message"] for word in ("near", "Helo", "Hello"))


def test_the_api_key_and_models_are_checked(llmsim):
    llmsim.load({"api_key": "k", "models": "big"})
    key = {"Authorization": "Bearer k"}
    assert fetch(llmsim.url, *asking(model="big")).status == 401
    assert fetch(llmsim.url, *asking(model="small"), headers=key).status == 404
    assert fetch(llmsim.url, *asking(model="big"), headers=key).status == 200
    assert [model["id"] for model in fetch(llmsim.url, "/v1/models", headers=key).json["data"]] == ["big"]


@pytest.mark.parametrize("exit", OPENAI_EXITS, ids=str)
def test_nth_and_every_cycle_replies_in_arrival_order(llmsim, exit):
    rules = [{"when": {"nth": number, "every": 2}, "tokens": 6 * number} for number in (1, 2)]
    llmsim.load({"rules": rules, "usage": {"prompt_tokens": 9}})
    got = [fetch(llmsim.url, *asking(*exit, prompt=f"prompt {number}")) for number in range(4)]
    assert [len(said(one).text.split()) for one in got] == [6, 12, 6, 12]
    assert b'"prompt_tokens":9' in got[0].body
    assert "prompt 3" in json.dumps(llmsim.journal[3].request.body)


@pytest.mark.parametrize("protocol", PATHS)
@pytest.mark.parametrize(
    ("sent", "streams"), [("false", False), ("0", False), (None, False), ("true", True), (1, True)]
)
def test_when_stream_agrees_with_the_reply(llmsim, protocol, sent, streams):
    llmsim.load({"text": "unary", "rules": {"when": {"stream": True}, "text": "stream"}})
    path, body = asking(protocol, stream=False)
    got = fetch(llmsim.url, path, body | {"stream": sent})
    assert (said(got).text, "event-stream" in got.headers["content-type"]) == (
        "stream" if streams else "unary",
        streams,
    )


def test_a_path_rule_reads_model_and_stream_as_a_protocol_would(llmsim):
    rules = [
        {"when": {"path": "/mine", "model": "a", "stream": stream}, "http": {"body": str(stream)}}
        for stream in (True, False)
    ]
    llmsim.load({"rules": rules})
    assert [
        fetch(llmsim.url, "/mine", {"model": "a", "stream": sent}).body for sent in ("false", "true")
    ] == [b"False", b"True"]


@pytest.mark.parametrize(("dialect", "protocol"), [("llamacpp", "chat"), (None, "generate")])
def test_when_model_is_the_one_asked_for_even_where_the_server_disregards_it(llmsim, dialect, protocol):
    llmsim.load(
        {
            "dialect": dialect,
            "models": "loaded",
            "text": "n",
            "rules": {"when": {"model": "other"}, "text": "y"},
        }
    )
    assert answers(llmsim, 1, protocol=protocol, model="other") == "y"


@pytest.mark.parametrize(("counting", "wanted"), [({"nth": 2}, "nnnynnnn"), ({"every": 2}, "nnnynnny")])
def test_only_requests_that_match_the_other_keys_are_counted(llmsim, counting, wanted):
    llmsim.load({"text": "n", "rules": {"when": {"contains": "cat", **counting}, "text": "y"}})
    assert "".join(answers(llmsim, 1, prompt=prompt) for prompt in ["dog", "cat"] * 4) == wanted


@pytest.mark.parametrize(
    ("value", "same", "other"),
    [(True, True, 1), (1, 1.0, True), (0, 0, False), ({"a": [True]}, {"a": [True]}, {"a": [1]})],
)
def test_when_body_tells_a_boolean_from_a_number(llmsim, value, same, other):
    llmsim.load({"text": "n", "rules": {"when": {"body": {"/extra": value}}, "text": "y"}})
    assert (answers(llmsim, 1, extra=same), answers(llmsim, 1, extra=other)) == ("y", "n")
