"""The work on a reply grows no faster than its parts."""

import cProfile

import pytest

from llmsim.pipeline.offline import respond
from llmsim.scenario.loading import load_scenario
from tests.support.any_protocol import request_on

TOOLS = {"tools": [{"type": "function", "function": {"name": "f"}}]}


def thoughts(count):
    return {"parts": [{"reasoning": "a"}, {"text": "b"}] * (count // 2)}


def calls(count):
    return {"tool_calls": [{"name": "f"}] * count}


def function_calls(scenario, request):
    playback = respond(load_scenario(scenario), *request).playback
    with cProfile.Profile() as profile:
        assert len([*playback]) > 2
    return sum([entry.callcount for entry in profile.getstats()])


@pytest.mark.parametrize(
    ("dialect", "protocol", "output", "fields"),
    [
        ("dynamo", "messages", thoughts, {}),
        ("ollama", "messages", thoughts, {}),
        ("ollama", "chat", calls, TOOLS),
        ("openai", "chat", calls, {}),
        (None, "gemini", calls, {}),
    ],
)
def test_four_times_the_parts_take_about_four_times_the_work(dialect, protocol, output, fields):
    request = request_on(protocol, max_tokens=10_000, **fields)
    few, many = [function_calls({"dialect": dialect} | output(count), request) for count in (100, 400)]
    assert many < 4.5 * few
