"""The tests that e2e/test_agents.py runs where the frameworks are installed. AGENT_FRAMEWORK names one."""

import asyncio
import os
from importlib import import_module
from itertools import product

import pytest
from findings import verdicts
from forecasts import MODELS, Forecast, Setup, weather_tool

FRAMEWORK = os.environ["AGENT_FRAMEWORK"]
agent = import_module(f"with_{FRAMEWORK}").agent

FORECAST = {
    "place": {"city": "Paris", "country": "France"},
    "days": [{"sky": "clear", "degrees": 21}, {"sky": "rain", "degrees": 14}],
    "advice": "Take a coat for the second day.",
}
SETUPS = [Setup(*one) for one in product(MODELS, ["tool", "native"], ["unary", "streamed"])]
# Each protocol is swept with both outputs, both deliveries and both dialects.
SWEPT = [
    (Setup("chat", "tool", "streamed"), "plain"),
    (Setup("chat", "native", "unary"), "hosted"),
    (Setup("responses", "tool", "unary"), "hosted"),
    (Setup("responses", "native", "streamed"), "plain"),
    (Setup("messages", "tool", "streamed"), "hosted"),
    (Setup("messages", "native", "unary"), "plain"),
]
WAITED_FOR = (Setup("messages", "tool", "streamed"), "hosted")


@pytest.fixture(scope="session")
def run():
    """One loop for all, since LangChain keeps its HTTP clients from one model to the next."""
    with asyncio.Runner() as runner:
        yield runner.run


def speak(llmsim, setup, dialect):
    if dialect == "hosted":
        llmsim.load({"dialect": "anthropic" if setup.protocol == "messages" else "openai"})


def script_the_loop(llmsim, setup):
    by_tool = {"tool_calls": {"name": "Forecast", "arguments": FORECAST}}
    llmsim.replies(
        {"tool_calls": {"name": "get_weather", "arguments": {"city": "Paris"}}},
        by_tool if setup.output == "tool" else {"json": FORECAST},
    )


def assert_served(llmsim, setup, count):
    """So many requests came, in the way that the setup names, and none was refused."""
    path = {"chat": "/v1/chat/completions"}.get(setup.protocol, f"/v1/{setup.protocol}")
    served = [(one.request.path, bool(one.request.body.get("stream")), one.status) for one in llmsim.journal]
    assert served == [(path, setup.delivery == "streamed", 200)] * count


@pytest.mark.parametrize("dialect", ["plain", "hosted"])
@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_with_no_scenario(llmsim, run, setup, dialect):
    """Output by way of a tool forces calls. With native output nothing does, so the answer comes at once."""
    speak(llmsim, setup, dialect)
    cities = []
    forecast = run(agent(setup, llmsim.url, weather_tool(cities), timeout=10)())
    assert isinstance(forecast, Forecast)
    assert len(cities) == (1 if setup.output == "tool" else 0)
    assert_served(llmsim, setup, len(cities) + 1)


@pytest.mark.parametrize("dialect", ["plain", "hosted"])
@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_a_scripted_loop(llmsim, run, setup, dialect):
    speak(llmsim, setup, dialect)
    script_the_loop(llmsim, setup)
    cities = []
    assert run(agent(setup, llmsim.url, weather_tool(cities), timeout=10)()) == Forecast(**FORECAST)
    assert cities == ["Paris"]
    assert_served(llmsim, setup, 2)


@pytest.fixture
def sweep(llmsim, run, request):
    """Check the agent against this test's case, which must get the verdict that is pinned for it, if any."""

    def check(setup, dialect, *, client_timeout, timeout):
        case = request.node.callspec.id.partition("-")[0]
        found = verdicts(FRAMEWORK, case, setup)
        speak(llmsim, setup, dialect)
        script_the_loop(llmsim, setup)
        ask = agent(setup, llmsim.url, weather_tool([]), timeout=client_timeout)
        try:
            verdict = run(llmsim.aio.check(ask, accept=found, timeout=timeout))
        except pytest.skip.Exception as skipped:
            assert not found, f"{case} no longer shows: {skipped}"
            raise
        assert [verdict] == (found or ["passed"])

    return check


@pytest.mark.llmsim_sweep(without="timing", edition=3)
@pytest.mark.parametrize(("setup", "dialect"), SWEPT, ids=str)
def test_a_sweep(sweep, setup, dialect):
    sweep(setup, dialect, client_timeout=10, timeout=20)


@pytest.mark.llmsim_sweep(tags="timing", edition=3)
def test_a_sweep_of_waits(sweep):
    """The cases' stalls last two seconds, so under these limits the client may give up on them."""
    sweep(*WAITED_FOR, client_timeout=1, timeout=1.8)
