"""What an audit sends: each scenario on each route where it shows, a few probes, and each request field."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from llmsim import jsonio
from llmsim.audit.requests import request_for, shows
from llmsim.judging.gateway import Baseline
from llmsim.judging.observed import Observed, observed, unzipped
from llmsim.pipeline.examples import changed, parsed, written_for
from llmsim.pipeline.offline import respond
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.fields import MARK, RequestField, overlaid
from llmsim.protocols.registry import PROTOCOLS, read_reply
from llmsim.scenario.library import edition
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.schema import Scenario
from llmsim.wire.steps import End, Head, Write

PLAIN, HELD, HANG_UP = "plain", "held", "hang_up"
# After the fifth token and each of the next four. Only the case of a hang-up has them all.
HOLDS = [f"token_{number}" for number in range(5, 10)]
_TEXT = "The quick brown fox jumps over the lazy dog, and runs to the café."
_HOLDING = [{"hold": name, "after": name.replace("_", " ")} for name in HOLDS]
_PROBES: dict[str, dict[str, Any]] = {
    PLAIN: {"text": _TEXT},
    "reasoning_text_and_calls": {
        "reasoning": "Two cities need two calls.",
        "text": "Let me look.",
        "tool_calls": [{"name": "get_weather", "arguments": {"city": city}} for city in ("Paris", "Lima")],
    },
    HELD: {"text": _TEXT, "faults": _HOLDING[0]},
    HANG_UP: {"text": _TEXT, "faults": _HOLDING},
}
_OBEYED_FOR_A_DAY = "retry_after_a_day"


@dataclass(kw_only=True)
class AuditCase:
    name: str
    scenario: Scenario
    protocol: str
    stream: bool
    request: ExampleRequest
    baseline: Baseline
    field: RequestField | None = None  # If the case is about this, and not about the reply.

    @property
    def id(self) -> str:
        return f"{self.route}/{self.name}"

    @property
    def route(self) -> str:
        return f"{self.protocol}/{'stream' if self.stream else 'unary'}"

    @property
    def is_bundled(self) -> bool:
        return self.name not in _PROBES and self.field is None

    @property
    def is_timed(self) -> bool:
        return self.name in (HELD, HANG_UP)

    @property
    def may_fail(self) -> bool:
        """Whether a gateway may count its reply against llmsim's health."""
        return self.baseline.direct.failed or self.baseline.broken

    def marked(self, model: str, mark: str) -> ExampleRequest:
        """The request, with a mark in its prompt by which llmsim knows it behind any gateway."""
        body = jsonio.loads(jsonio.dumps(self.request.body).replace(MARK.encode(), mark.encode()))
        return changed(ExampleRequest(self.request.path, body), Changes(model=model))


def cases_by_route(number: int) -> dict[str, list[AuditCase]]:
    """Those of an edition. Each route's first is the plain reply."""
    routes = [
        [*_cases(number, name, stream)]
        for name, protocol in PROTOCOLS.items()
        if protocol.edition <= number
        for stream in (True, False)
    ]
    return {cases[0].route: cases for cases in routes}


@cache
def audited_scenarios(number: int) -> dict[str, Scenario]:
    return {name: load_scenario(keys) for name, keys in _PROBES.items()} | {
        name: scenario
        for name, scenario in edition(number).items()
        if "hangs" not in scenario.tags and name != _OBEYED_FOR_A_DAY
    }


def _cases(number: int, protocol: str, stream: bool) -> Iterator[AuditCase]:
    scenarios = audited_scenarios(number)
    for name, scenario in scenarios.items():
        if written_for(scenario) in (None, protocol) and (stream or name != HELD):
            request = request_for(scenario, protocol, stream)
            # Edition 1 was released with each scenario on every route that can play it.
            if scenario.edition == 1 or shows(request, scenario):
                yield from _case(name, scenario, request)
    plain = request_for(scenarios[PLAIN], protocol, stream)
    for field in PROTOCOLS[protocol].fields:
        if field.sample is not None:
            request = ExampleRequest(plain.path, overlaid(plain.body, field.sample))
            yield from _case(f"field/{field.name}", scenarios[PLAIN], request, field)


def _case(
    name: str, scenario: Scenario, request: ExampleRequest, field: RequestField | None = None
) -> Iterator[AuditCase]:
    asked, direct = parsed(request), _direct(scenario, request)
    if asked is not None and direct is not None:
        yield AuditCase(
            name=name,
            scenario=scenario,
            protocol=asked.protocol,
            stream=asked.stream,
            request=request,
            baseline=Baseline(asked, direct, broken="broken" in scenario.tags),
            field=field,
        )


def _direct(scenario: Scenario, request: ExampleRequest) -> Observed | None:
    """None if the scenario refuses this request, or has a fault that finds no place in its reply."""
    response = respond(scenario, request.path, request.body)
    status, body, ended = None, b"", "clean"
    for step in response.playback:
        if isinstance(step, Head):
            status = step.status
        elif isinstance(step, Write):
            body += step.data
        elif isinstance(step, End):
            ended = step.how
    if response.refusal is not None or not response.journaled or response.playback.unfired:
        return None
    playback = response.playback
    return observed(status, read_reply(unzipped(body), playback.call.protocol, playback.framing), ended)
