"""Send each case through the gateway to llmsim's own port, and collect the results."""

import asyncio
import os
import re
import socket
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, count

from llmsim import jsonio
from llmsim.audit.cases import HANG_UP, HELD, HOLD, AuditCase, cases
from llmsim.client.connection import Connection, Target, UnreachableError, send_request
from llmsim.client.response import Received
from llmsim.journal import Exchange
from llmsim.judging.gateway import Difference, differences
from llmsim.judging.observed import Observed, observed, unzipped
from llmsim.judging.patterns import matches
from llmsim.protocols.building import ExampleRequest
from llmsim.protocols.registry import PROTOCOLS, read_reply
from llmsim.scenario.loading import load_scenario
from llmsim.server.hub import ROOT, Hub
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.fields import Fields
from llmsim.server.listener import Listener
from llmsim.server.space import Space
from llmsim.wire.http import HeaderList, HttpRequest

_MARK = re.compile(rb"audit[0-9a-f]{8}x\d+")
_RECOVERY_INTERVAL = 0.5


class AuditError(Exception):
    """The audit could not be made, which is neither a pass nor a finding."""


@dataclass(kw_only=True)
class Settings:
    gateway: Target
    model: str
    headers: HeaderList
    only: Collection[str]  # Patterns of case ids. None given: all cases.
    timeout: float  # For a whole reply.
    patience: float  # For the gateway to pass on a token or a hang-up.
    concurrency: int


@dataclass
class Result:
    case: AuditCase
    request: ExampleRequest
    received: Received
    exchanges: list[Exchange] = field(default_factory=list)  # Several if the gateway retried.
    differences: list[Difference] = field(default_factory=list)
    untested: str | None = None  # Why the case says nothing about the gateway.

    @property
    def arrived(self) -> Observed:
        reading = read_reply(unzipped(self.received.body), PROTOCOLS[self.case.protocol], framing=None)
        return observed(self.received.status, reading, self.received.ended)


@dataclass
class Audit:
    results: list[Result]
    not_served: dict[str, str]  # What came back instead, by protocol and mode.


class Driver:
    """`progress` hears how many cases are done, and of how many."""

    def __init__(self, settings: Settings, progress: Callable[[int, int], object]) -> None:
        self._settings, self._progress = settings, progress
        self._hub = Hub(load_scenario({}))
        self._turns = asyncio.Semaphore(settings.concurrency)
        self._run, self._numbers = os.urandom(4).hex(), count()  # New prompts, which no cache can answer.
        self._unframed: set[str] = set()
        self._pending: set[str] = set()
        self._total = 0

    async def run(self, sock: socket.socket) -> Audit:
        async with Listener(self._hub, sock, self._space_of) as listener:
            try:
                audit = await self._audit(listener.url)
            except* UnreachableError as errors:
                raise AuditError(str(errors.exceptions[0])) from None
        return audit

    def _space_of(self, request: HttpRequest) -> str:
        found = _MARK.search(request.body)
        name = found[0].decode() if found else ROOT
        if not request.chunked_replies:
            self._unframed.add(name)
        return name if name in self._hub.spaces else ROOT

    async def _audit(self, own_url: str) -> Audit:
        exits = [cases(protocol, stream) for protocol in PROTOCOLS for stream in (True, False)]
        probes = await self._all([next(rest) for rest in exits])
        served = [(probe, rest) for probe, rest in zip(probes, exits, strict=True) if probe.exchanges]
        if not served:
            raise AuditError(
                f"the gateway never called llmsim. It answered a chat request with "
                f"{probes[0].arrived}.\nPoint it at {own_url}/v1, and check --model and --api-key."
            )
        todo = [case for case in chain.from_iterable(rest for _, rest in served) if self._is_wanted(case)]
        results = [probe for probe, _ in served if self._is_wanted(probe.case)]
        if not todo and not results:
            raise AuditError(
                "--only matches no case that the gateway serves. A case is like chat/stream/aborted."
            )
        self._pending, self._total = {case.id for case in todo}, len(results) + len(todo)
        # Timed cases run on a quiet gateway. Failures come last, as they may trip a circuit breaker.
        for stage in range(3):
            results += await self._persist(
                [case for case in todo if _stage(case) == stage], served[0][0].case
            )
        return Audit(
            results, {probe.case.exit: str(probe.arrived) for probe in probes if not probe.exchanges}
        )

    async def _persist(self, todo: list[AuditCase], plain: AuditCase) -> list[Result]:
        """A case that the gateway keeps from llmsim is tried again, for as long as that helps."""
        finished: list[Result] = []
        results, first = await self._all(todo), True
        while blocked := [result for result in results if not result.exchanges]:
            if (len(blocked) == len(results) and not first) or not await self._recovers(plain):
                break
            finished += [result for result in results if result.exchanges]
            results, first = await self._all([result.case for result in blocked]), False
        return finished + results

    async def _recovers(self, plain: AuditCase) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._settings.timeout):
                while not (await self._one(plain)).exchanges:
                    await asyncio.sleep(_RECOVERY_INTERVAL)
                return True
        return False

    def _is_wanted(self, case: AuditCase) -> bool:
        return not self._settings.only or any(matches(case.id, pattern) for pattern in self._settings.only)

    async def _all(self, todo: list[AuditCase]) -> list[Result]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._one(case)) for case in todo]
        return [task.result() for task in tasks]

    async def _one(self, case: AuditCase) -> Result:
        settings, mark = self._settings, f"audit{self._run}x{next(self._numbers)}"
        request = case.marked(settings.model, mark)
        send = partial(send_request, settings.gateway, "POST", request.path, settings.headers)
        async with self._turns:
            space = self._hub.create(mark, case.scenario, shared=True)
            async with send(jsonio.dumps(request.body)) as connection:
                result = Result(case, request, connection.received)
                with suppress(TimeoutError):
                    async with asyncio.timeout(settings.timeout):
                        await self._receive(connection, space, result)
            left = case.name == HANG_UP and result.received.ended == "open" and HOLD in space.engine.held
            if left and not await space.signal.until(lambda: space.journal.ended > 0, settings.patience):
                waited = f"a request that is still open after {settings.patience:g} s"
                result.differences.append(Difference("hang_up_ignored", "a client that hangs up", waited))
            journal = [Examination(record) for record in space.journal.records]
            result.exchanges = [*map(Exchange, map(Fields, journal))]
            self._hub.remove(mark)
        if not (case.name == HANG_UP and result.exchanges):
            _judge(result, journal, framed=mark not in self._unframed)
        if case.id in self._pending and result.exchanges:
            self._pending.remove(case.id)
            self._progress(self._total - len(self._pending), self._total)
        return result

    async def _receive(self, connection: Connection, space: Space, result: Result) -> None:
        case, patience = result.case, self._settings.patience
        if case.name in (HELD, HANG_UP):
            reading = asyncio.create_task(_until_text(connection, result))
            held = asyncio.create_task(space.signal.until(lambda: HOLD in space.engine.held))
            try:
                await asyncio.wait([reading, held], return_when=asyncio.FIRST_COMPLETED)
                if case.stream:
                    await asyncio.wait([reading], timeout=patience)
                if reading.done():
                    reading.result()
                elif case.name == HELD:
                    result.differences.append(
                        Difference(
                            "stream_buffered", "5 tokens, then a wait", f"fewer than 3 in {patience:g} s"
                        )
                    )
            finally:
                reading.cancel()
                held.cancel()
            if case.name == HANG_UP:
                return
            space.engine.release(HOLD)
        await connection.finish()


async def _until_text(connection: Connection, result: Result) -> None:
    """A gateway may look a token or two ahead, as for a stop string."""
    while result.received.ended == "open" and len(result.arrived.choices[0].text.split()) < 3:
        await connection.read()


def _stage(case: AuditCase) -> int:
    if case.name in (HELD, HANG_UP):
        return 0
    return 2 if case.baseline.direct.failed or case.baseline.broken else 1


def _judge(result: Result, journal: list[Examination], *, framed: bool) -> None:
    case, arrived = result.case, result.arrived
    answered = [found for found in journal if found.record.rule is not None]
    if answered:
        # After retries, the reply may come from any of them.
        judged = [
            differences(case.baseline, Exchange(Fields(found)), found.reading, arrived, framed=framed)
            for found in reversed(answered)
        ]
        result.differences.extend(sorted(judged, key=len)[0])
    elif result.exchanges and case.scenario.dialect is not None:
        result.untested = f"the {case.scenario.dialect} dialect refuses the gateway's request: {arrived}"
    elif _stage(case) == 2:
        result.untested = f"it never reached the scenario: {arrived}"
    else:
        result.differences.append(
            Difference(
                "failure_invented", "a good request", f"no call that llmsim could answer, and {arrived}"
            )
        )
