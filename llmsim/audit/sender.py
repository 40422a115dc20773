"""Send one case through the gateway, and watch both ends."""

import asyncio
from contextlib import suppress
from functools import partial

from llmsim import jsonio
from llmsim.audit.cases import HANG_UP, HELD, HOLDS, AuditCase
from llmsim.audit.conclusions import judge_reached
from llmsim.audit.results import Result
from llmsim.audit.settings import Settings
from llmsim.audit.upstream import Upstream
from llmsim.client.connection import ClientConnection, send_request
from llmsim.journal import Exchange
from llmsim.judging.gateway import Difference
from llmsim.server.journal.examination import Examination
from llmsim.server.journal.fields import Fields
from llmsim.server.space import Space


class Sender:
    def __init__(self, settings: Settings, upstream: Upstream) -> None:
        self._settings, self._upstream = settings, upstream
        self._turns = asyncio.Semaphore(settings.concurrency)

    async def send_all(self, cases: list[AuditCase]) -> list[Result]:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self.send(case)) for case in cases]
        return [task.result() for task in tasks]

    async def send(self, case: AuditCase) -> Result:
        """The result is judged only if the request reached llmsim."""
        settings = self._settings
        async with self._turns:
            with self._upstream.booked(case.scenario) as booking:
                request = case.marked(settings.model, booking.mark)
                send = partial(send_request, settings.gateway, "POST", request.path, settings.headers)
                async with send(jsonio.dumps(request.body)) as connection:
                    result = Result(case, request, connection.received)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(settings.timeout):
                            await self._receive(connection, booking.space, result)
                    hangs_up = case.name == HANG_UP and _is_held(booking.space, result)
                if hangs_up:
                    await self._watch_hang_up(booking.space, result)
                journal = [Examination(record) for record in booking.space.journal.records if record.protocol]
                result.exchanges = [*map(Exchange, map(Fields, journal))]
        if result.reached and not hangs_up:
            judge_reached(result, journal, framed=booking.framed)
        return result

    async def _receive(self, connection: ClientConnection, space: Space, result: Result) -> None:
        case, patience = result.case, self._settings.patience
        if case.is_timed:
            reading = asyncio.create_task(_until_text(connection, result))
            held = asyncio.create_task(space.signal.until(lambda: HOLDS[0] in space.engine.held))
            try:
                await asyncio.wait([reading, held], return_when=asyncio.FIRST_COMPLETED)
                if case.stream:
                    await asyncio.wait([reading], timeout=patience)
                if reading.done():
                    reading.result()
                elif case.name == HELD:
                    arrived = f"fewer than 3 in {patience:g} s"
                    result.differences.append(Difference("stream_buffered", "5 tokens, then a wait", arrived))
            finally:
                reading.cancel()
                held.cancel()
            if case.name == HANG_UP and _is_held(space, result):
                return
            for hold in HOLDS:
                space.engine.release(hold)
        await connection.finish()

    async def _watch_hang_up(self, space: Space, result: Result) -> None:
        """Many a gateway learns that its client has left only when a write fails, so llmsim writes on."""
        patience = self._settings.patience

        def is_passed_on() -> bool:
            return not space.engine.running

        if await space.signal.until(is_passed_on, patience):
            return
        *steps, _ = HOLDS
        for hold in steps:
            space.engine.release(hold)
            await space.signal.until(is_passed_on, patience / 10)
        if await space.signal.until(is_passed_on, patience):
            result.note = "a hang-up is passed upstream only after more tokens have come"
        else:
            arrived = f"a request that is still open after {len(steps)} more tokens and {patience:g} s"
            result.differences.append(Difference("hang_up_ignored", "a client that hangs up", arrived))


def _is_held(space: Space, result: Result) -> bool:
    return result.received.ended == "open" and HOLDS[0] in space.engine.held


async def _until_text(connection: ClientConnection, result: Result) -> None:
    """A gateway may look a token or two ahead, as for a stop string."""
    while result.received.ended == "open" and len(result.arrived.choices[0].text.split()) < 3:
        await connection.read()
