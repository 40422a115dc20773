"""A request that shows a scenario: its own `example`, on any protocol and with any budget."""

from copy import deepcopy
from typing import NamedTuple

from llmsim.dialects.registry import dialect_named
from llmsim.jsonio import Json
from llmsim.protocols.registry import protocol_named
from llmsim.scenario.checks import GENERATION_PATHS
from llmsim.scenario.schema import Scenario
from llmsim.wire.http import Refusal

PATHS = {protocol: path for path, protocol in GENERATION_PATHS.items()}
_PROMPT = "Hello"
_BUDGET_KEYS = {"responses": "max_output_tokens", "generate": "max_new_tokens"}


class ExampleRequest(NamedTuple):
    path: str
    body: Json

    @property
    def protocol(self) -> str | None:
        return GENERATION_PATHS.get(self.path)

    def changed(
        self, max_tokens: int | None = None, ignore_eos: bool = False, stream: bool | None = None
    ) -> "ExampleRequest":
        body = deepcopy(self.body)
        sampling = body
        if self.protocol == "generate":
            given = body.get("sampling_params")
            sampling = body["sampling_params"] = given if isinstance(given, dict) else {}
        if max_tokens is not None:
            sampling.pop("max_completion_tokens", None)
            sampling[_BUDGET_KEYS.get(self.protocol or "", "max_tokens")] = max_tokens
        if ignore_eos:
            sampling["ignore_eos"] = True
        if stream is not None:
            body["stream"] = stream
            if not stream:
                body.pop("stream_options", None)
            elif self.protocol in ("chat", "completions"):
                body.setdefault("stream_options", {"include_usage": True})
        return ExampleRequest(self.path, body)


def written_for(scenario: Scenario) -> str | None:
    """The example's protocol, if the scenario is a hosted API's or its faults write that protocol's JSON."""
    writes = any(fault.writes_json for fault in scenario.faults)
    return example_of(scenario).protocol if writes or dialect_named(scenario.dialect).hosted else None


def example_of(scenario: Scenario, protocol: str | None = None) -> ExampleRequest:
    """The scenario's example. On another protocol it keeps its prompt, budget and `ignore_eos`."""
    own = None if scenario.example is None else ExampleRequest(scenario.example.path, scenario.example.body)
    if own is not None and protocol in (None, own.protocol):
        return own
    protocol = protocol or dialect_named(scenario.dialect).usual_protocol
    prompt, max_tokens, ignore_eos, stream = _PROMPT, None, False, True
    if own is not None and own.protocol is not None:
        try:
            asked = protocol_named(own.protocol).parse(own.body)
            prompt = asked.question or asked.prompts[0].text or _PROMPT
            max_tokens, ignore_eos, stream = asked.max_tokens, asked.ignore_eos, asked.stream
        except Refusal:
            pass  # An example of a request that is refused has nothing to carry over.
    body = protocol_named(protocol).example(prompt, max_tokens)
    if scenario.models and "model" in body:
        body["model"] = scenario.models[0]
    return ExampleRequest(PATHS[protocol], body).changed(None, ignore_eos, stream)
