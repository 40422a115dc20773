"""The controls. HTTP, `Simulator` and `RemoteSimulator` all come here, with a method, a path and a body."""

from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from llmsim import __version__, jsonio
from llmsim.faults.hold import Hold
from llmsim.jsonio import Json
from llmsim.judging.traffic import unused_rules
from llmsim.pipeline.response import Response
from llmsim.scenario.failures import faults_in
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.schema import Reply
from llmsim.server.control import checking, loading, outages, viewing
from llmsim.server.control.order import Order
from llmsim.server.control.page import description
from llmsim.server.journal.fields import Fields
from llmsim.server.log import warn
from llmsim.server.space import Space
from llmsim.server.workers import aside
from llmsim.values import suggest
from llmsim.wire.http import Refusal

_FEW_FAULTS = 100


async def health(order: Order) -> Json:
    return {"status": "ok", "version": __version__}


async def openapi(order: Order) -> Json:
    return await aside(description)


async def list_spaces(order: Order) -> Json:
    return {"spaces": sorted(order.hub.spaces)}


async def journal(order: Order) -> Json:
    space, count, timeout = order.space, order.count("count", 0), order.timeout
    last = order.count("last", 10**15 - 1)
    if not await space.signal.until(lambda: space.journal.ended >= count, timeout):
        raise _timed_out(space, f"{count} exchanges to end", f"{space.journal.ended} did", timeout)
    dropped = space.journal.dropped
    found = await viewing.examined([*islice(reversed(space.journal.records), last)][::-1])
    return {"exchanges": [*map(Fields, found)], "dropped": dropped}


async def wait_held(order: Order) -> Json:
    space, name, count, timeout = order.space, order.name, order.count("count", 1), order.timeout

    def held() -> int:
        return len(space.engine.held.get(name, ()))

    if not await space.signal.until(lambda: held() >= count, timeout):
        is_open = name in space.engine.released
        why = "it was released, and stays open" if is_open else await _hold_hint(space, name)
        found = f"{held()} did{why and f' ({why})'}"
        raise _timed_out(space, f"{count} requests to wait at hold `{name:.80}`", found, timeout)
    return {"held": held()}


async def release(order: Order) -> Json:
    if hint := await _hold_hint(order.space, order.name):
        raise Refusal(404, f"cannot release `{order.name:.80}`: {hint}")
    space = order.space
    released = space.engine.release(order.name)
    await space.settle()
    return {"released": released}


async def _hold_hint(space: Space, name: str) -> str:
    """What is wrong with a hold's name, if neither the rules nor a request in flight have it."""
    if name in space.engine.released or space.engine.held.get(name):
        return ""
    rules, playbacks = space.setup.rules, [job.playback for job in space.jobs]
    scenarios = [space.responder.scenario, rules.scenario]

    def hint() -> str:
        replies: list[Reply] = [*scenarios, *[entry.rule for entry in rules.entries if entry.added]]
        faults = [fault for reply in replies for fault in faults_in(reply)]
        faults += [trigger.fault for playback in playbacks for trigger in playback.triggers]
        names = {fault.hold: None for fault in faults if isinstance(fault, Hold)}
        if name in names:
            return ""
        return (
            f"the scenario has no such hold: {suggest(name, names)}" if names else "the scenario has no holds"
        )

    return hint() if _has_little(space) else await aside(hint)


def _has_little(space: Space) -> bool:
    """Whether it takes next to no time to go through its rules and its faults."""
    faults = space.traffic.fault_count + sum([len(job.playback.triggers) for job in space.jobs])
    return faults <= _FEW_FAULTS and space.setup.is_small


def _timed_out(space: Space, wanted: str, found: str, timeout: float) -> Refusal:
    engine, records = space.engine, space.journal.records
    places = {job.record: f"held at `{name}`" for name, jobs in engine.held.items() for job in jobs}
    places |= {job.record: "queued" for job in engine.waiting}
    lines = [f"waited {timeout:g} s for {wanted}, and {found}."]
    lines.append(f"Requests that arrived: {space.journal.arrived or 'none'}")
    for record in [*islice(reversed(records), 10)][::-1]:
        rule = "unmatched" if record.unmatched else f"rule {record.rule}"
        state = places.get(record, record.ended)
        lines.append(f"  #{record.ordinal} {record.method} {record.path}: {record.status}, {rule}, {state}")
    lines += [f"Also: {stray}" for stray in space.traffic.strays]
    if engine.paused is not None:
        lines.append(f"The engine is paused ({engine.paused}).")
    if space.outages.mode is not None:
        lines.append(f"The server is down ({space.outages.mode}).")
    return Refusal(408, "\n".join(map(jsonio.printable, lines)))


async def pause(order: Order) -> Json:
    try:
        given = jsonio.loads(order.body) if order.body.strip() else {}
    except ValueError:
        given = None
    if given not in ({}, {"mode": "abort"}, {"mode": "keep"}):
        raise Refusal(400, 'a pause takes {"mode": "abort"} or {"mode": "keep"}')
    space, mode = order.space, given.get("mode", "abort")
    space.engine.pause(mode, space.responder.dialect.pause_modes.get(mode))
    await space.settle()
    return {"paused": mode}


async def resume(order: Order) -> Json:
    order.space.engine.resume()
    await order.space.settle()
    return {"paused": None}


async def abort(order: Order) -> Json:
    space = order.space
    aborted = space.engine.abort()
    await space.settle()
    return {"aborted": aborted}


async def verify(order: Order) -> Json:
    space = order.space
    served = [space] if space.name else order.hub.spaces.values()
    has_served = space.traffic.failed_handshake is not None and any(one.journal.arrived for one in served)
    in_flight = [job.response for job in space.jobs]
    report = partial(_verify, copy(space), in_flight, space.outages.problems(), has_served=has_served)
    return report() if _has_little(space) else await aside(report)


def _verify(space: Space, in_flight: list[Response], of_outages: list[str], *, has_served: bool) -> Json:
    """`space` is a copy, so that a reset does not take its books away."""
    found = space.traffic.problems(space.setup.rules, in_flight) + of_outages
    unused, warnings = unused_rules(space.setup.rules, shared=space.setup.shared)
    sweep = space.setup.sweep
    if sweep is not None and not sweep.was_judged:  # A client may fairly give up before them.
        unused, warnings = [], []
    for warning in warnings:
        warn(space.name, warning)
    if space.traffic.failed_handshake is not None:  # If requests came too, that may have been a browser.
        (warnings if has_served else found).append(space.traffic.failed_handshake)
    report: Json = {"problems": [*map(jsonio.printable, [*found, *unused])]}
    if warnings := [*space.traffic.warnings, *warnings]:
        report["warnings"] = [*map(jsonio.printable, warnings)]
    if report["problems"] or space.traffic.tracebacks:
        hints = [
            jsonio.printable(f"Also: {stray}")
            for stray in space.traffic.strays.copy()
            if unused and stray not in found
        ]
        lines = ["this would be a false green:", *report["problems"], *hints]
        lines += [jsonio.printable(line) for text in space.traffic.tracebacks for line in text.split("\n")]
        raise Refusal(409, "\n  ".join(lines), details=report)
    return report


async def remove_space(order: Order) -> Json:
    if not order.space_name:
        raise Refusal(400, "only a named space can be removed: DELETE /s/NAME")
    if order.flag("end_test"):
        order.hub.end_test(order.space)
    order.hub.remove(order.space_name)
    return {"status": "ok"}


class Control(NamedTuple):
    run: Callable[[Order], Awaitable[Mapping[str, Any]]]
    parameters: tuple[str, ...] = ()
    starts_space: bool = True  # One that is named for a known scenario.


# By method and path. `*` stands for one segment.
CONTROLS = {
    ("GET", "/_llmsim/health"): Control(health),
    ("GET", "/_llmsim/openapi.json"): Control(openapi),
    ("GET", "/_llmsim/spaces"): Control(list_spaces),
    ("GET", "/_llmsim/scenario"): Control(loading.get_scenario),
    ("PUT", "/_llmsim/scenario"): Control(loading.put_scenario, ("name", "shared")),
    ("POST", "/_llmsim/rules"): Control(loading.add_rule),
    ("PUT", "/_llmsim/metrics"): Control(loading.put_metrics),
    ("GET", "/_llmsim/journal"): Control(journal, ("last", "count", "timeout")),
    ("GET", "/_llmsim/journal/*"): Control(viewing.get_exchange),
    ("GET", "/_llmsim/journal/*/detail"): Control(
        viewing.get_detail, ("journal", "pages"), starts_space=False
    ),
    ("GET", "/_llmsim/journal/*/curl"): Control(
        viewing.get_curl, ("journal", "base_url"), starts_space=False
    ),
    ("GET", "/_llmsim/journal/*/scenario"): Control(viewing.get_replay, ("journal",), starts_space=False),
    ("GET", "/_llmsim/overview"): Control(viewing.overview, ("since", "search", "existing")),
    ("GET", "/_llmsim/holds/*"): Control(wait_held, ("count", "timeout")),
    ("POST", "/_llmsim/holds/*/release"): Control(release),
    ("POST", "/_llmsim/pause"): Control(pause),
    ("POST", "/_llmsim/resume"): Control(resume),
    ("POST", "/_llmsim/down"): Control(outages.down),
    ("POST", "/_llmsim/up"): Control(outages.up),
    ("POST", "/_llmsim/abort"): Control(abort),
    ("GET", "/_llmsim/verify"): Control(verify),
    ("PUT", "/_llmsim/case"): Control(checking.put_case, ("name", "fault")),
    ("GET", "/_llmsim/case"): Control(checking.get_case),
    ("PUT", "/_llmsim/trial"): Control(checking.begin_trial, ("fault", "timeout")),
    ("GET", "/_llmsim/trial"): Control(checking.get_trial),
    ("DELETE", "/_llmsim/trial"): Control(checking.end_trial, ("timeout",)),
    ("POST", "/_llmsim/reset"): Control(loading.reset),
    ("DELETE", "/"): Control(remove_space, ("end_test",)),
}


async def perform(method: str, path: str, order: Order) -> Mapping[str, Any]:
    """Run a control, or raise a Refusal that says why not."""
    segments = path.split("/")
    if len(segments) > 3:
        order.name, segments[3] = segments[3], "*"
    route = "/".join(segments)
    control = CONTROLS.get((method, route))
    if control is None:
        if methods := [known for known, other in CONTROLS if other == route]:
            raise Refusal(
                405, f"{path:.80} takes {' or '.join(methods)}, not {method}", details={"allow": methods}
            )
        routes = dict.fromkeys(known.replace("*", "NAME") for _, known in CONTROLS if known != "/")
        raise Refusal(404, f"{path:.80} is no control route: {suggest(path, routes)}")
    for key in order.query:
        if key not in control.parameters:
            fix = suggest(key, control.parameters) if control.parameters else "this route takes none"
            raise Refusal(400, f"unknown parameter `{key:.60}`: {fix}")
    if order.space_name not in order.hub.spaces and (order.flag("existing") or not control.starts_space):
        raise Refusal(404, f"llmsim: there is no space `{order.space_name:.80}`")
    if control.run is not health:
        await order.hub.get_ready(order.space_name)
    try:
        return await control.run(order)
    except ScenarioError as error:
        raise Refusal(400, str(error), details={"mistakes": error.lines}) from error
