"""A request for JSON or for a call gets one, unless the output is scripted."""

import json
from datetime import date
from typing import Literal

import anthropic
import jsonschema
import openai
import pytest
from pydantic import BaseModel, Field

from llmsim import ScenarioError, Simulator
from tests.support.answers import EXITS, said
from tests.support.client import asking, fetch
from tests.support.tools import CITY, CONVERSATIONS, call, forcing, history, in_schema, result, tool, user

NEVER = {
    "type": "object",
    "properties": {"a": {"type": "integer", "minimum": 5, "maximum": 3}},
    "required": ["a"],
}


class Stop(BaseModel):
    city: str = Field(min_length=3)
    nights: int = Field(ge=1, le=9)
    side_trip: "Stop | None"


class Trip(BaseModel):
    start: date
    by: Literal["train", "boat"]
    stops: list[Stop] = Field(min_length=2)


def test_the_sdks_parse_a_nested_model_with_no_scenario(llmsim):
    with openai.OpenAI() as client, anthropic.Anthropic() as other:
        chat = client.chat.completions.parse(model="m", messages=[user()], response_format=Trip)
        response = client.responses.parse(model="m", input="Hello", text_format=Trip)
        with client.responses.stream(model="m", input="Hello", text_format=Trip) as stream:
            streamed = stream.get_final_response()
        message = other.messages.parse(model="m", max_tokens=999, messages=[user()], output_format=Stop)
    trips = [chat.choices[0].message.parsed, response.output_parsed, streamed.output_parsed]
    assert [type(trip.stops[1]) for trip in trips] == [Stop] * 3
    assert (len({trip.model_dump_json() for trip in trips}), type(message.parsed_output)) == (3, Stop)


@pytest.mark.parametrize(("protocol", "stream"), EXITS)
def test_the_document_is_valid_and_the_same_every_time(llmsim, protocol, stream):
    texts = []
    for _ in range(2):
        llmsim.reset()
        texts.append(said(fetch(llmsim.url, *asking(protocol, stream, 64, **in_schema(protocol, CITY)))).text)
    jsonschema.validate(json.loads(texts[0]), CITY)
    assert texts[0] == texts[1]


def test_json_mode_gets_an_object(llmsim):
    assert json.loads(said(fetch(llmsim.url, *asking(response_format={"type": "json_object"}))).text).keys()


def test_each_choice_has_its_own(llmsim):
    got = fetch(llmsim.url, *asking(n=3, **in_schema("chat", CITY)))
    assert len({json.loads(said(got, index).text)["city"] for index in range(3)}) == 3


def test_the_document_spends_budget_and_meets_faults(llmsim):
    got = said(fetch(llmsim.url, *asking(max_tokens=3, **in_schema("chat", CITY))))
    assert (got.text, got.reason) == ('{"city', "length")
    llmsim.reply(faults={"cut": "clean", "after": "token 4"})
    assert said(fetch(llmsim.url, *asking(**in_schema("chat", CITY)))).text == '{"city"'


@pytest.mark.parametrize(
    ("keys", "text", "calls"),
    [
        ({"text": "Not JSON"}, "Not JSON", []),
        ({"json": {"é": [1, None]}}, '{"é": [1, null]}', []),
        ({"json": []}, "[]", []),
        ({"reasoning": "Hm"}, "", []),
        ({"tool_calls": {"name": "g"}}, "", [["g", "{}"]]),
    ],
)
def test_a_schema_never_alters_scripted_output(llmsim, keys, text, calls):
    llmsim.reply(**keys)
    fields = in_schema("chat", NEVER) | {"tools": [tool("chat", "g")], "tool_choice": "required"}
    got = said(fetch(llmsim.url, *asking(**fields)))
    assert (got.text, got.calls) == (text, calls)


def test_a_server_may_ignore_the_schema(llmsim):
    llmsim.reply(ignore="response_format")
    assert len(said(fetch(llmsim.url, *asking(**in_schema("chat", CITY)))).text.split()) == 16


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"json": '{"a": 1}'}, "takes a map or a list"),
        ({"json": None}, "takes a map or a list"),
        ({"json": [float("nan")]}, "no NaN"),
        ({"json": {}, "text": "a"}, "`json` is the whole answer"),
        ({"json": {}, "parts": {"text": "a"}}, "move it into a part"),
        ({"document": {}}, "unknown key `document`"),
        ({"json": {}, "when": {"path": "/health"}}, "nothing is generated"),
    ],
)
def test_mistakes_in_a_scripted_document(llmsim, keys, why):
    with pytest.raises(ScenarioError, match=why):
        llmsim.reply(**keys)


@pytest.mark.parametrize("protocol", CONVERSATIONS)
@pytest.mark.parametrize("stream", [True, False])
def test_a_forced_call_has_valid_arguments(llmsim, protocol, stream):
    tools = [tool(protocol, "other"), tool(protocol, "plan", Trip.model_json_schema())]
    got = said(
        fetch(llmsim.url, *asking(protocol, stream, tools=tools, tool_choice=forcing(protocol, "plan")))
    )
    ((name, arguments),) = got.calls
    trip = Trip.model_validate_json(arguments if isinstance(arguments, str) else json.dumps(arguments))
    assert (name, len(trip.stops) > 1, got.reason, got.text) == ("plan", True, "tool_calls", "")


@pytest.mark.parametrize("protocol", CONVERSATIONS)
def test_any_tool_is_each_in_turn_and_then_the_last(llmsim, protocol):
    items, names = [user()], []
    for number in range(5):
        fields = {"tools": [tool(protocol, name) for name in "abc"], "tool_choice": forcing(protocol)}
        names += [
            said(fetch(llmsim.url, *asking(protocol, **fields, **history(protocol, *items)))).calls[0][0]
        ]
        items += [
            call(protocol, str(number), names[-1]),
            result(protocol, str(number)),
            *[user()] * (number == 3),
        ]
    assert names == ["a", "b", "c", "c", "a"]


def test_only_allowed_tools_are_called_and_one_with_no_parameters_gets_none(llmsim):
    tools = [tool("responses", "a"), {"type": "web_search"}, {"type": "function", "name": "b"}]
    allowed = {"type": "allowed_tools", "mode": "required", "tools": [{"type": "function", "name": "b"}]}
    assert said(fetch(llmsim.url, *asking("responses", tools=tools, tool_choice=allowed))).calls == [
        ["b", "{}"]
    ]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        (in_schema("chat", NEVER), "JSON Schema: at /properties/a, "),
        (in_schema("chat", {"type": "array", "minItems": 10**9}), "10,000"),
        ({"tools": [tool("chat", "f", NEVER)], "tool_choice": "required"}, "the tool `f`: at /properties/a"),
        ({"tools": [tool("chat")], "tool_choice": forcing("chat", "typo")}, "no tool named `typo`"),
    ],
)
def test_what_cannot_be_met_is_loud(fields, why):
    with Simulator() as simulator:
        got = fetch(simulator.url, *asking(**fields))
        assert (got.status, why in got.json["error"]["message"]) == (400, True), got.json
        with pytest.raises(AssertionError, match="had no answer"):
            simulator.verify()
