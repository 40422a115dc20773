"""`llmsim.aio`: the controls for a test whose client runs on its own event loop."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from llmsim.journal import Exchange
from llmsim.judging.application import Verdict
from llmsim.scenario.library import ScenarioSource
from llmsim.testing.calling import call_async
from llmsim.testing.checking import USUAL_TIMEOUT, Check
from llmsim.testing.keys import Duration, Rule
from llmsim.testing.threads import aside
from llmsim.wire.outage import OutageMode

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls, PauseMode, Responding


class AsyncControls:
    def __init__(self, controls: Controls) -> None:
        self._controls = controls

    async def load(self, scenario: ScenarioSource) -> None:
        await aside(lambda: self._controls.load(scenario))

    async def reply(self, answer: str | Responding | None = None, /, **keys: Unpack[Rule]) -> None:
        await aside(lambda: self._controls.reply(answer, **keys))

    async def replies(self, *answers: str | Rule | Responding) -> None:
        await aside(lambda: self._controls.replies(*answers))

    async def set_metrics(self, metrics: Mapping[str, float | str | None]) -> None:
        await aside(lambda: self._controls.set_metrics(metrics))

    @property
    def journal(self) -> _AwaitableJournal:
        return _AwaitableJournal(self._controls)

    async def wait_ended(self, count: int = 1, timeout: float = 5) -> list[Exchange]:
        return await aside(lambda: self._controls.wait_ended(count, timeout))

    async def wait_held(self, name: str, count: int = 1, timeout: float = 5) -> None:
        await aside(lambda: self._controls.wait_held(name, count, timeout))

    async def release(self, name: str) -> None:
        await aside(lambda: self._controls.release(name))

    async def pause(self, mode: PauseMode = "abort") -> None:
        await aside(lambda: self._controls.pause(mode))

    async def resume(self) -> None:
        await aside(self._controls.resume)

    async def down(self, mode: OutageMode, duration: Duration | None = None) -> None:
        await aside(lambda: self._controls.down(mode, duration))

    async def up(self) -> None:
        await aside(self._controls.up)

    async def abort(self) -> None:
        await aside(self._controls.abort)

    async def reset(self) -> None:
        await aside(self._controls.reset)

    async def verify(self) -> None:
        await aside(self._controls.verify)

    async def check(
        self,
        fn: Callable[[], Awaitable[object]],
        *,
        accept: str | Iterable[str] = (),
        timeout: float = USUAL_TIMEOUT,
    ) -> Verdict:
        __tracebackhide__ = True
        check = Check(self._controls, fn, accept, timeout)
        while await aside(check.trials.begin):
            try:
                await aside(partial(check.trials.weigh, await call_async(check.trials, fn)))
            finally:
                check.trials.end()
        return check.conclude()


class _AwaitableJournal:
    """The twin of a property among methods: `await aio.journal` and `await aio.journal()` are the same."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls

    async def __call__(self) -> list[Exchange]:
        return await aside(lambda: self._controls.journal)

    def __await__(self) -> Generator[Any, None, list[Exchange]]:
        return self().__await__()
