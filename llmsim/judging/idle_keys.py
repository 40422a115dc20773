"""Keys that load and do nothing. They are warnings, since saved scenarios must go on loading."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

from llmsim.dialects.registry import DIALECTS
from llmsim.judging.idle_metrics import idle_metrics
from llmsim.pipeline.examples import changed, example_of, protocol_of
from llmsim.pipeline.offline import respond
from llmsim.protocols.building import Changes
from llmsim.protocols.encoding.encoder import SEALED
from llmsim.protocols.registry import PROTOCOLS
from llmsim.scenario.defaults import with_defaults
from llmsim.scenario.delivery import Usage
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.output import OutputPart
from llmsim.scenario.schema import Choice, Reply, Rule, Scenario
from llmsim.wire.routes import DEFAULT_PROTOCOL, EMBEDDINGS, embeddings_parameters, find_route
from llmsim.wire.steps import Write


def _has_delay(reply: Reply) -> bool:
    return bool(reply.timing.ttft or reply.timing.itl or reply.timing.prefill)


# For each key: whether it acts in a reply, and what to do if not.
_NEED_ANOTHER: dict[tuple[str, str], tuple[Callable[[Reply], bool], str]] = {
    ("http", "message"): (
        lambda reply: reply.http.status >= 400 and reply.http.body is None,
        "it needs a `status` from 400 up, and no `body`",
    ),
    ("timing", "jitter"): (_has_delay, "it varies `ttft`, `itl` and `prefill`, so add one of them"),
    ("timing", "slowdown"): (_has_delay, "it stretches `ttft`, `itl` and `prefill`, so add one of them"),
    ("timing", "catch_up"): (
        lambda reply: _has_delay(reply) or any(reply.timing.gaps) or _has_faults(reply),
        "it keeps delays from being shortened, so add `itl` or `gaps`",
    ),
}
# Keys that only some protocols and servers have a place for, with values that tell.
_NEED_A_PLACE: dict[tuple[str, str], tuple[Any, ...]] = {
    ("frames", "usage"): ("own", "finish", "every"),
    ("frames", "finish"): ("own", "last_token"),
    ("frames", "calls"): ("pieces", "whole"),
    ("frames", "filter"): ("inline", "async"),
    ("usage", "cached_tokens"): (1, 2),
    ("usage", "cache_write_tokens"): (1, 2),
    ("usage", "total_tokens"): (1, 2),
    ("usage", "reasoning_tokens"): (1, 2),
}
_EVERY_PART = {"reasoning": "a b", "text": "c d", "tool_calls": {"name": "e", "arguments": {"f": 1}}}


def idle_in_scenario(scenario: Scenario) -> list[str]:
    """A key of the top level is idle only if no rule makes use of it either."""
    if not scenario.model_fields_set:  # The fixture's, for which each test would pay.
        return []
    top = TopLevel(scenario)
    replies: list[Reply] = [top.defaults]
    if any(_is_changed(scenario, group, key) for group, key in _NEED_ANOTHER):
        replies += [with_defaults(rule, top.defaults) for rule in scenario.rules]
    found = [*_idle(scenario, replies, None)]
    if not scenario.rules:
        found += _idle_on_all(scenario, scenario, top.protocols)
    found += idle_metrics(scenario.metrics, scenario)
    warnings = [f"top level: {warning}" for warning in found]
    for index, rule in enumerate(scenario.rules):
        warnings += [f"{rule.name or f'rules[{index}]'}: {warning}" for warning in idle_in_rule(rule, top)]
    return warnings


class TopLevel:
    """What the search needs of a scenario for each rule, worked out once."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.protocols = _protocols_meant(scenario)

    @cached_property
    def defaults(self) -> Scenario:
        """Without the bulk that tells nothing more, and that each rule would walk through again."""
        scenario, update = self.scenario, dict[str, Any]()
        if scenario.http.headers:
            update["http"] = scenario.http.model_copy(update={"headers": {}})
        if scenario.timing.gaps:
            update["timing"] = scenario.timing.model_copy(update={"gaps": [max(scenario.timing.gaps)]})
        if scenario.parts:
            update["parts"] = _telling(scenario.parts)
        if choices := scenario.choices:
            faults = [fault for choice in choices for fault in choice.faults[:1]]
            parts = _telling([part for choice in choices for part in choice.all_parts])
            update["choices"] = [Choice.model_construct(faults=faults, parts=parts)]
        return scenario.model_copy(update=update) if update else scenario


def _telling(parts: list[OutputPart]) -> list[OutputPart]:
    """One of each kind that `idle_on` tells apart."""
    return [*{(bool(part.server_tools), bool(part.block)): part for part in parts}.values()]


def idle_in_rule(rule: Rule, top: TopLevel) -> list[str]:
    when, scenario = rule.when, top.scenario
    found: list[str] = []
    if not rule.model_fields_set.isdisjoint(["http", "timing", "finish_reason", "choices"]):
        found += _idle(rule, [with_defaults(rule, top.defaults)], scenario.finish_reason)
    route = None if when.path is None else find_route(when.path)
    on_path = route and route.protocol if embeddings_parameters(when.path or "") is None else EMBEDDINGS
    if when.method not in (None, "POST") and when.path is None:
        found.append(f"it never matches, since generation is a POST: give `method: {when.method}` a `path`")
    if when.path is not None and when.protocol and on_path not in when.protocol:
        found.append(
            f"it never matches, since {when.path:.80} is no route of that `protocol`: remove one of the two"
        )
    if when.reused and scenario.idle_timeout == 0:
        found.append(
            "`reused: true` cannot be counted on, since `idle_timeout: 0` closes each connection at once"
        )
    if scenario.metrics and _replaces_metrics(rule):
        found.append("`metrics` does nothing, since this rule's `http.body` is the whole page: remove one")
    meant = [route.protocol] if route else dict.fromkeys(when.protocol or top.protocols)
    if meant and (may_be_idle(rule) or may_be_idle(scenario)):
        protocols = [protocol for protocol in meant if protocol in PROTOCOLS]
        found += _idle_on_all(with_defaults(rule, top.defaults), scenario, protocols)
    return found


def _replaces_metrics(rule: Rule) -> bool:
    is_always = rule.times is None and rule.when.model_fields_set <= {"path", "method"}
    return is_always and rule.when.path == "/metrics" and rule.http.body is not None


def idle_on(reply: Reply, dialect: str | None, protocol: str) -> Iterator[str]:
    """The keys of a reply that this protocol has no place for."""
    where = f"the protocol {protocol}" + (f" in the dialect {dialect}" if dialect else "")
    for (group, key), values in _NEED_A_PLACE.items():
        keys = getattr(reply, group)
        is_written = (group != "usage" or isinstance(keys, Usage)) and key in keys.model_fields_set
        if is_written and not _acts(dialect, protocol, group, key, values):
            yield f"`{group}.{key}` does nothing on {where}"
    field = reply.frames.reasoning
    values = (None, "reasoning", "both") if field != "content_list" else ("reasoning", field)
    names_a_field = field not in (None, "tags", "closing_tag", "hidden", *SEALED)
    if names_a_field and not _acts(dialect, protocol, "frames", "reasoning", values):
        yield f"`frames.reasoning: {field}` does nothing on {where}"
    lacks = DIALECTS[dialect].encoder(PROTOCOLS[protocol]).lacks
    for key, kind in (("server_tools", "server_tool"), ("block", "block")):
        if kind in lacks and any(
            getattr(part, key) for one in (reply, *reply.choices) for part in one.all_parts
        ):
            yield f"`{key}` shows nothing on {where}"


def may_be_idle(reply: Reply) -> bool:
    """A glance that spares most replies the search."""
    return not reply.model_fields_set.isdisjoint(
        ["frames", "usage", "server_tools", "block", "parts", "choices"]
    )


def _has_faults(reply: Reply) -> bool:
    return any(one.faults for one in (reply, *reply.choices))


def _is_changed(reply: Reply, group: str, key: str) -> bool:
    keys = getattr(reply, group)
    return key in keys.model_fields_set and getattr(keys, key) != type(keys).model_fields[key].default


def _idle(written: Reply, replies: list[Reply], inherited_reason: str | None) -> Iterator[str]:
    for (group, key), (acts, fix) in _NEED_ANOTHER.items():
        if _is_changed(written, group, key) and not any(map(acts, replies)):
            yield f"`{group}.{key}` does nothing: {fix}"
    for keys, inherited in (
        (written, inherited_reason),
        *((one, replies[0].finish_reason) for one in written.choices),
    ):
        if "finish_reason" in keys.model_fields_set and keys.finish_reason is None and inherited is None:
            yield "`finish_reason: null` does nothing: to report no reason, write `none`"


def _protocols_meant(scenario: Scenario) -> list[str]:
    """Those that a scenario says it is for. Empty if it does not say."""
    if scenario.needs.protocol:
        return [*dict.fromkeys(scenario.needs.protocol)]
    if scenario.example is None and DIALECTS[scenario.dialect].usual_protocol == DEFAULT_PROTOCOL:
        return []
    return [*filter(None, [protocol_of(example_of(scenario))])]


def _idle_on_all(reply: Reply, scenario: Scenario, protocols: list[str]) -> list[str]:
    """With several protocols, a key that acts on one of them is not idle."""
    found = [[*idle_on(reply, scenario.dialect, protocol)] for protocol in protocols]
    keys = [{warning.split("`")[1] for warning in warnings} for warnings in found]
    return [
        warning
        for warnings in found
        for warning in warnings
        if all(warning.split("`")[1] in one for one in keys)
    ]


@cache
def _acts(dialect: str | None, protocol: str, group: str, key: str, values: tuple[Any, ...]) -> bool:
    """Whether its values give different bytes. Trying them keeps this true as protocols are added."""
    bodies = set()
    for value in values:
        scenario = load_scenario(_EVERY_PART | {"dialect": dialect, group: {key: value}})
        requests = [
            changed(PROTOCOLS[protocol].build(), Changes(stream=stream, max_tokens=64))
            for stream in (True, False)
        ]
        steps = [step for request in requests for step in respond(scenario, *request).playback]
        bodies.add(b"".join([step.data for step in steps if isinstance(step, Write)]))
    return len(bodies) > 1
