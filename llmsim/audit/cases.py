"""What an audit sends: each scenario on each protocol and mode where it shows, and a few probes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from llmsim.audit.observed import Reading, read
from llmsim.jsonio import Json
from llmsim.pipeline.examples import ExampleRequest, example_of, written_for
from llmsim.pipeline.offline import respond
from llmsim.scenario.library import bundled, bundled_files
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
# `ignore_eos` is no part of the other protocols, so a gateway may refuse it there.
_ENGINE_PROTOCOLS = ("chat", "completions", "generate")


@dataclass
class AuditCase:
    name: str
    scenario: Scenario
    protocol: str
    stream: bool
    request: ExampleRequest
    direct: Reading  # What a client gets with no gateway in between.

    @property
    def id(self) -> str:
        return f"{self.exit}/{self.name}"

    @property
    def exit(self) -> str:
        return f"{self.protocol}/{'stream' if self.stream else 'unary'}"

    @property
    def is_bundled(self) -> bool:
        return self.name not in _PROBES

    def body(self, model: str, mark: str) -> Json:
        """The request, with a mark in its prompt by which llmsim knows it behind any gateway."""
        body, prompt = dict(self.request.body), f"Hello {mark}"
        if "model" in body:
            body["model"] = model
        if "messages" in body:
            return body | {"messages": [{"role": "user", "content": prompt}]}
        return body | {key: prompt for key in ("prompt", "input", "text") if key in body}


def cases(protocol: str, stream: bool) -> Iterator[AuditCase]:
    """The first is the plain reply."""
    for name, scenario in _scenarios().items():
        if written_for(scenario) not in (None, protocol):
            continue
        request = example_of(scenario, protocol)
        if bool(request.body.get("stream")) != stream:
            request = request.changed(stream=stream)
        if protocol not in _ENGINE_PROTOCOLS:
            request = ExampleRequest(
                request.path, {k: v for k, v in request.body.items() if k != "ignore_eos"}
            )
        direct = _direct(scenario, request)
        if direct is not None and (stream or name != HELD):
            yield AuditCase(name, scenario, protocol, stream, request, direct)


@cache
def _scenarios() -> dict[str, Scenario]:
    names = [
        name for name in bundled_files() if "hangs" not in bundled(name).tags and name != _OBEYED_FOR_A_DAY
    ]
    return {name: load_scenario(keys) for name, keys in _PROBES.items()} | {
        name: bundled(name) for name in names
    }


def _direct(scenario: Scenario, request: ExampleRequest) -> Reading | None:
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
    return read(status, body, ended)
