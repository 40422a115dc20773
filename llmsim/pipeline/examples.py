"""A request that shows a scenario: its own `example`, on any protocol and with any budget."""

from dataclasses import replace

from llmsim.dialects.registry import DIALECTS
from llmsim.generation.request import ParsedRequest
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.schema import Scenario
from llmsim.wire.http import Refusal
from llmsim.wire.routes import DEFAULT_PROTOCOL


def protocol_of(request: ExampleRequest) -> str | None:
    route = request.route
    return None if route is None else route.protocol


def changed(request: ExampleRequest, changes: Changes) -> ExampleRequest:
    return PROTOCOLS[protocol_of(request) or DEFAULT_PROTOCOL].amend(request, changes)


def parsed(request: ExampleRequest) -> ParsedRequest | None:
    """None if it is no generation request, or one that its protocol refuses."""
    if (route := request.route) is None:
        return None
    try:
        return PROTOCOLS[route.protocol].parse(request.as_http(), route.parameters)
    except Refusal:
        return None


def fully_parsed(request: ExampleRequest) -> ParsedRequest | None:
    """The same, as a server would take it that honours every option."""
    if (asked := parsed(request)) is not None:
        try:
            DIALECTS[None].read_options(asked, PROTOCOLS[asked.protocol])
        except Refusal:
            return None
    return asked


def written_for(scenario: Scenario) -> str | None:
    """The example's protocol, if the scenario is a hosted API's or its faults write that protocol's JSON."""
    is_particular = DIALECTS[scenario.dialect].hosted or any(fault.writes_json for fault in scenario.faults)
    return protocol_of(example_of(scenario)) if is_particular else None


def example_of(scenario: Scenario, protocol: str | None = None) -> ExampleRequest:
    """The scenario's example. On another protocol it keeps its prompt, budget and `ignore_eos`."""
    own = None if scenario.example is None else ExampleRequest(scenario.example.path, scenario.example.body)
    if own is not None and protocol in (None, protocol_of(own)):
        return own
    changes = Changes(model=next(iter(scenario.models), None), stream=True)
    if own is not None and (asked := parsed(own)) is not None:
        changes = replace(
            changes,
            prompt=asked.question or asked.prompts[0].text or None,
            max_tokens=asked.max_tokens,
            ignore_eos=asked.ignore_eos,
            stream=asked.stream,
        )
    wanted = PROTOCOLS[protocol or DIALECTS[scenario.dialect].usual_protocol]
    return wanted.amend(wanted.build(), changes)
