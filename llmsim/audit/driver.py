"""Send the cases in an order that keeps the gateway working, and again those that it kept from llmsim."""

import asyncio
import socket
from collections.abc import Callable, Collection
from dataclasses import replace

from llmsim.audit.cases import AuditCase
from llmsim.audit.conclusions import judge_refused
from llmsim.audit.results import Audit, Result
from llmsim.audit.sender import Sender
from llmsim.audit.settings import AuditError, Settings
from llmsim.audit.upstream import Upstream
from llmsim.audit.waiting import Waiter, is_unhealthy
from llmsim.client.connection import UnreachableError
from llmsim.client.response import Received
from llmsim.judging.patterns import matches
from llmsim.pipeline.cases.needs import NEEDS_REUSE, NEEDS_SERVER
from llmsim.scenario.failures import refuses_port
from llmsim.wire.routes import find_route

_BETWEEN_FAILURES = 0.25  # Seconds after which a slow failure no longer holds up the next.
_TRIES_FOR_A_CONNECTION = 5  # A gateway may have a pool for each of its workers.


class Driver:
    """`progress` hears how many cases are done, and of how many. `tell` hears what is being waited for."""

    def __init__(
        self,
        settings: Settings,
        sock: socket.socket,
        progress: Callable[[int, int], object],
        tell: Callable[[str], object],
    ) -> None:
        self._settings, self._progress = settings, progress
        self._upstream = Upstream(sock)
        self._sender = Sender(settings, self._upstream)
        self._waiter = Waiter(settings, self._sender, self._upstream, tell)
        self._probes: dict[str, Result] = {}  # Of each route's plain case.
        self._given_up: set[str] = set()  # The routes that were waited for in vain.
        self._results: list[Result] = []
        self._total = 0

    async def run(self, routes: dict[str, list[AuditCase]]) -> Audit:
        async with self._upstream.listener:
            try:
                audit = await self._audit(routes)
            except* UnreachableError as errors:
                raise AuditError(str(errors.exceptions[0])) from None
        return audit

    async def _audit(self, routes: dict[str, list[AuditCase]]) -> Audit:
        only = self._settings.only
        wanted = {route: chosen for route, cases in routes.items() if (chosen := _chosen(cases, only))}
        _check_patterns(only, [case for cases in wanted.values() for case in cases], "of this edition")
        self._probes = await self._waiter.for_routes([cases[0] for cases in routes.values()], wanted)
        while served := [route for route in wanted if self._probes[route].reached]:
            await self._audit_routes([case for route in served for case in wanted.pop(route)])
            # A route may have come up meanwhile.
            again = await self._sender.send_all([self._probes[route].case for route in wanted])
            self._probes |= {probe.case.route: probe for probe in again}
        for route, cases in wanted.items():
            if is_unhealthy(probe := self._probes[route]):
                why = f"the route never came up: {probe.arrived}"
                self._results += [replace(probe, case=case, untested=why) for case in cases]
        _check_patterns(only, [result.case for result in self._results], "that the gateway serves")
        absent = [probe for probe in self._probes.values() if not (probe.reached or is_unhealthy(probe))]
        return Audit(self._results, {probe.case.route: str(probe.arrived) for probe in absent})

    async def _audit_routes(self, cases: list[AuditCase]) -> None:
        """Timed cases run on a quiet gateway. Failures come last, as they may trip a circuit breaker."""
        self._total += len(cases)
        for case in cases:
            if refuses_port(case.scenario):
                self._finish(Result(case, case.request, Received(), skipped=NEEDS_SERVER))
        cases = [case for case in cases if not refuses_port(case.scenario)]
        rest = [case for case in cases if not case.is_timed]
        await self._persist(await self._at_once([case for case in cases if case.is_timed]))
        await self._persist(await self._at_once([case for case in rest if not case.may_fail]))
        await self._persist(await self._among_good_requests([case for case in rest if case.may_fail]))

    async def _at_once(self, cases: list[AuditCase]) -> list[Result]:
        """The results of those that did not reach llmsim."""
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._try(case)) for case in cases]
        return [task.result() for task in tasks if not task.result().reached]

    async def _among_good_requests(self, cases: list[AuditCase]) -> list[Result]:
        """The same, with a good request behind each, since most breakers count failures in a row."""
        tasks = []
        async with asyncio.TaskGroup() as group:
            for case in cases:
                tasks.append(group.create_task(self._try(case)))
                await asyncio.wait(tasks[-1:], timeout=_BETWEEN_FAILURES)
                if not (await self._sender.send(self._probes[case.route].case)).reached:
                    break
        blocked = [task.result() for task in tasks if not task.result().reached]
        return blocked + await self._at_once(cases[len(tasks) :])

    async def _persist(self, blocked: list[Result]) -> None:
        """Try these again whenever their routes work, for as long as that gets any of them through.

        They go at once. A breaker that good requests could not keep shut lets the most through that way.
        """
        while blocked:
            routes = {result.case.route for result in blocked} - self._given_up
            self._given_up |= await self._waiter.for_recovery(
                [self._probes[one].case for one in sorted(routes)]
            )
            for result in blocked:
                if result.case.route in self._given_up:
                    result.untested = f"the gateway stopped calling llmsim: {result.arrived}"
                    self._finish(result)
            todo = [result.case for result in blocked if result.untested is None]
            blocked = await self._at_once(todo)
            if len(blocked) == len(todo):
                break
        for result in blocked:
            route = find_route(self._probes[result.case.route].exchanges[-1].request.path)
            judge_refused(result, result.case.protocol if route is None else route.protocol)
            self._finish(result)

    async def _try(self, case: AuditCase) -> Result:
        """A request on a new connection leaves a used one for the next, if the gateway keeps any."""
        for _ in range(_TRIES_FOR_A_CONNECTION):
            result = await self._sender.send(case)
            if result.skipped != NEEDS_REUSE and not result.was_cut_by_another:
                break
        if result.reached:
            self._finish(result)
        return result

    def _finish(self, result: Result) -> None:
        self._results.append(result)
        self._progress(len(self._results), self._total)


def _chosen(cases: list[AuditCase], only: Collection[str]) -> list[AuditCase]:
    return [case for case in cases if not only or any(matches(case.id, pattern) for pattern in only)]


def _check_patterns(only: Collection[str], cases: list[AuditCase], which: str) -> None:
    for pattern in only:
        if not _chosen(cases, [pattern]):
            raise AuditError(f"--only {pattern} matches no case {which}. A case is like chat/stream/aborted.")
