"""The controls behind sweeps and `check`: the case that is laid over a space, and the trials."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from llmsim.jsonio import Json
from llmsim.judging.sweep import NOT_MET, Sweep
from llmsim.pipeline.cases.needs import NEEDS_SERVER
from llmsim.pipeline.cases.overlay import Schedule
from llmsim.pipeline.cases.recipes import recipe
from llmsim.scenario.failures import refuses_port
from llmsim.server.control.order import Order
from llmsim.server.job import Job
from llmsim.server.prepared import aside_if_large, name_faults
from llmsim.server.space import Space
from llmsim.server.trial import Trial
from llmsim.server.workers import aside
from llmsim.wire.http import Refusal

_SCHEDULES: dict[str, Schedule] = {"as_written": "as_written", "always": "always", "never": "never"}
_LEAVING = 0.1  # Seconds for a client that has given up to be seen to leave.


def _schedule(order: Order) -> Schedule:
    given = order.query.get("fault", "as_written")
    if given in _SCHEDULES:
        return _SCHEDULES[given]
    if not given.isdecimal():
        raise Refusal(400, f"`fault` is as_written, always, never or a request's number, not {given!r:.60}")
    return order.count("fault", 1)


async def put_case(order: Order) -> Json:
    """Whoever sends a case over HTTP shares the port, and could not end a trial while that refuses."""
    case = await order.scenario()
    is_shared = order.channel is not None or order.hub.why_not_refuse(order.space_name)
    await aside_if_large(partial(name_faults, case), case)
    refuses = await aside_if_large(partial(refuses_port, case), case)
    sweep = Sweep(case, _schedule(order), NEEDS_SERVER if refuses and is_shared else None)
    prepared = await order.space.setup.prepare_case(sweep)
    order.space.setup.lay_case(sweep, prepared)
    return {"status": "ok"}


async def get_case(order: Order) -> Json:
    space = order.space
    sweep, replies = (
        space.setup.sweep,
        [record.reply for record in space.journal.records if record.rule and record.protocol],
    )
    scenario = space.responder.scenario
    return {
        "applicable": sweep is None or sweep.was_applicable,
        "unmet": None if sweep is None or sweep.was_met else sweep.unmet or NOT_MET,
        "strays": [*space.traffic.strays],
        "scenario": await aside_if_large(lambda: recipe(scenario, replies), scenario, replies),
    }


async def begin_trial(order: Order) -> Json:
    setup, schedule = order.space.setup, _schedule(order)
    case = await setup.prepare_case(setup.sweep, schedule)
    space = order.space
    if space.setup.trial is not None:
        raise Refusal(400, "a check is already running here: make one check at a time")
    if space.setup.sweep is not None:  # The last trial may have killed the engine, or taken the server down.
        space.up()
    space.setup.begin_trial(schedule, order.timeout, case)
    return {"in_sweep": space.setup.sweep is not None, "needs_reuse": _trial(space).needs_reuse}


async def get_trial(order: Order) -> Json:
    return await aside(_report(order.space, _trial(order.space)))


async def end_trial(order: Order) -> Json:
    space, trial = order.space, _trial(order.space)

    def in_flight() -> list[Job]:
        """With those that have yet to break: the next trial must not find their connections in a pool."""
        return [job for job in trial.jobs if job in space.jobs]

    await space.signal.until(lambda: all(map(trial.is_stuck, in_flight())), order.timeout)
    await space.signal.until(lambda: not in_flight(), min(_LEAVING, order.timeout))
    case = await space.setup.prepare_case(space.setup.sweep)
    report = _report(space, trial)
    space.dismiss(trial.jobs)
    if space.setup.trial is trial:
        space.setup.end_trial(case)
    return await aside(report)


def _trial(space: Space) -> Trial:
    if space.setup.trial is None:
        raise Refusal(400, "no check is running here: a reset or a new scenario ends one")
    return space.setup.trial


def _report(space: Space, trial: Trial) -> Callable[[], Json]:
    """What works out the report on the trial as it is now."""
    still, strays, scenario = trial.snapshot(), [*space.traffic.strays], space.responder.scenario
    replies = [job.playback.reply for job in trial.jobs if job.response.rule is not None]
    return lambda: {
        "attempts": [*map(asdict, still.attempts())],
        "strays": strays,
        "scenario": recipe(scenario, replies, pauses=still.paused),
    }
