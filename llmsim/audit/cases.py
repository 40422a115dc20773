"""What an audit sends: each scenario on each protocol and mode where it shows, and a few probes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from llmsim.judging.gateway import Baseline
from llmsim.judging.observed import Observed, observed, unzipped
from llmsim.pipeline.examples import changed, example_of, parsed, written_for
from llmsim.pipeline.offline import respond
from llmsim.protocols.building import Changes, ExampleRequest
from llmsim.protocols.registry import PROTOCOLS, read_reply
from llmsim.scenario.library import bundled, edition
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.schema import Scenario
from llmsim.wire.steps import End, Head, Write

PLAIN, HELD, HANG_UP, HOLD = "plain", "held", "hang_up", "mid"
_TEXT = "The quick brown fox jumps over the lazy dog, and runs to the café."
_HOLDING = {"text": _TEXT, "faults": {"hold": HOLD, "after": "token 5"}}
_PROBES: dict[str, dict[str, Any]] = {
    PLAIN: {"text": _TEXT},
    "reasoning_text_and_calls": {
        "reasoning": "Two cities need two calls.",
        "text": "Let me look.",
        "tool_calls": [{"name": "get_weather", "arguments": {"city": city}} for city in ("Paris", "Lima")],
    },
    HELD: _HOLDING,
    HANG_UP: _HOLDING,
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

    @property
    def id(self) -> str:
        return f"{self.exit}/{self.name}"

    @property
    def exit(self) -> str:
        return f"{self.protocol}/{'stream' if self.stream else 'unary'}"

    @property
    def is_bundled(self) -> bool:
        return self.name not in _PROBES

    def marked(self, model: str, mark: str) -> ExampleRequest:
        """The request, with a mark in its prompt by which llmsim knows it behind any gateway."""
        return changed(self.request, Changes(model=model, prompt=f"Hello {mark}"))


def cases(protocol: str, stream: bool) -> Iterator[AuditCase]:
    """The first is the plain reply."""
    for name, scenario in _scenarios().items():
        if written_for(scenario) not in (None, protocol):
            continue
        request = _request(scenario, protocol, stream)
        asked, direct = parsed(request), _direct(scenario, request)
        if asked is not None and direct is not None and (stream or name != HELD):
            baseline = Baseline(asked, direct, broken="broken" in scenario.tags)
            yield AuditCase(
                name=name,
                scenario=scenario,
                protocol=protocol,
                stream=stream,
                request=request,
                baseline=baseline,
            )


def _request(scenario: Scenario, protocol: str, stream: bool) -> ExampleRequest:
    request = example_of(scenario, protocol)
    asked = parsed(request)
    if asked is None or asked.stream != stream:
        request = changed(request, Changes(stream=stream))
    return request if PROTOCOLS[protocol].defines_ignore_eos else changed(request, Changes(ignore_eos=False))


@cache
def _scenarios() -> dict[str, Scenario]:
    names = [name for name in edition(1) if "hangs" not in bundled(name).tags and name != _OBEYED_FOR_A_DAY]
    return {name: load_scenario(keys) for name, keys in _PROBES.items()} | {
        name: bundled(name) for name in names
    }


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
