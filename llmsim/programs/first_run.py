"""The run with no fault. It shows that the program works, and what it asks for."""

from dataclasses import dataclass
from typing import Any

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.journal import Exchange
from llmsim.pipeline.answering import callable_tools
from llmsim.pipeline.examples import fully_parsed
from llmsim.programs.causes import explain
from llmsim.programs.marking import marked_answer
from llmsim.programs.runner import CheckError, Runner
from llmsim.protocols.building import ExampleRequest
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.schema import Scenario

_MOST_TRIES = 3
_NO_CASE = Scenario.model_construct()


@dataclass(frozen=True, kw_only=True)
class FirstRun:
    own: Scenario  # It has the answer, unless llmsim makes one up for each request.
    takes_any_text: bool
    requests: list[ParsedRequest]
    exchanges: list[Exchange]  # One for each of the requests.
    result_call: list[Any] | None


def first_run(runner: Runner, answer: str | None) -> FirstRun:
    """Raises CheckError unless the program prints the answer. It runs again if its requests need another."""
    own = load_scenario({"text": marked_answer() if answer is None else answer})
    for _ in range(_MOST_TRIES):
        with runner.case(own, _NO_CASE) as trials:
            trials.begin()
            run = runner.run(trials)
        answered = [(one, request) for one in run.exchanges if one.rule and (request := _parsed(one))]
        requests = [request for _, request in answered]
        tried, own = own, _suitable(requests, answer)
        if own == tried:
            break
    if run.ruling.verdict != "passed":
        raise CheckError(explain(runner, run))
    return FirstRun(
        own=tried,
        takes_any_text=answer is None and tried.text == marked_answer(),
        requests=requests,
        exchanges=[exchange for exchange, _ in answered],
        result_call=trials.result_call,
    )


def _parsed(exchange: Exchange) -> ParsedRequest | None:
    return fully_parsed(ExampleRequest(exchange.request.path, exchange.request.body))


def _suitable(requests: list[ParsedRequest], answer: str | None) -> Scenario:
    """A scenario whose answer these requests can take."""
    forced = [
        tools[-1] for one in requests if one.tool_choice == "required" and (tools := callable_tools(one))
    ]
    if answer is not None:
        arguments = jsonio.parsed_or_text(answer)
        if forced and isinstance(arguments, dict):  # Agents put their final tool last.
            return load_scenario({"tool_calls": {"name": forced[-1].name, "arguments": arguments}})
        return load_scenario({"text": answer})
    if forced or any(request.schema is not None for request in requests):
        return load_scenario({})
    limits = [request.max_tokens for request in requests if request.max_tokens]
    return load_scenario({"text": marked_answer(min(limits, default=None))})
