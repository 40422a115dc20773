"""The controls as Python methods. A subclass says only how a call reaches the server."""

import asyncio
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Unpack

from llmsim.journal import Exchange
from llmsim.testing.keys import Rule

if TYPE_CHECKING:
    from llmsim.scenario.library import ScenarioSource
    from llmsim.scenario.schema import Scenario

T = TypeVar("T")
PauseMode = Literal["abort", "keep"]
_ERRORS: dict[int, type[Exception]] = {
    401: PermissionError,
    403: PermissionError,
    408: TimeoutError,
    409: AssertionError,
}


def error_for(status: int, message: str) -> Exception:
    return _ERRORS.get(status, ValueError)(f"llmsim: {message.removeprefix('llmsim: ')}")


class Controls:
    @property
    def url(self) -> str:
        """The server's root, as `ANTHROPIC_BASE_URL` wants it."""
        raise NotImplementedError

    @property
    def base_url(self) -> str:
        """`url` and `/v1`, as `OPENAI_BASE_URL` wants it."""
        return f"{self.url}/v1"

    @property
    def aio(self) -> "AsyncControls":
        """The same controls, awaitable, for a test whose client runs on its own event loop."""
        return AsyncControls(self)

    def _call(self, method: str, path: str, body: Any = b"", **query: object) -> Any:
        raise NotImplementedError

    def load(self, scenario: "ScenarioSource") -> None:
        """Replace the scenario: a name, a path, a dict or a `Scenario`. Raises ScenarioError."""
        raise NotImplementedError

    @property
    def scenario(self) -> "Scenario":
        """The scenario in force, without the rules that were added to it."""
        from llmsim.scenario.loading import load_scenario

        return load_scenario(self._call("GET", "/_llmsim/scenario"))

    def reply(self, **keys: Unpack[Rule]) -> None:
        """Add a rule: reply keys, and optionally `when`, `times` and `name`. Raises ScenarioError."""
        __tracebackhide__ = True
        self._call("POST", "/_llmsim/rules", keys)

    @property
    def journal(self) -> list[Exchange]:
        """The exchanges so far, oldest first."""
        return [*map(Exchange, self._call("GET", "/_llmsim/journal")["exchanges"])]

    def wait_ended(self, count: int = 1, timeout: float = 5) -> list[Exchange]:
        """The journal, once `count` exchanges have ended since the last reset. Raises TimeoutError."""
        __tracebackhide__ = True
        return [
            *map(Exchange, self._call("GET", "/_llmsim/journal", count=count, timeout=timeout)["exchanges"])
        ]

    def wait_held(self, name: str, count: int = 1, timeout: float = 5) -> None:
        """Return once `count` requests wait at a hold. Raises TimeoutError."""
        __tracebackhide__ = True
        self._call("GET", f"/_llmsim/holds/{name}", count=count, timeout=timeout)

    def release(self, name: str) -> None:
        """Open a hold, until a reset or a new scenario."""
        __tracebackhide__ = True
        self._call("POST", f"/_llmsim/holds/{name}/release")

    def pause(self, mode: PauseMode = "abort") -> None:
        """Pause the engine, and abort the requests in flight or keep them."""
        self._call("POST", "/_llmsim/pause", f'{{"mode": "{mode}"}}'.encode())

    def resume(self) -> None:
        self._call("POST", "/_llmsim/resume")

    def abort(self) -> None:
        """Abort the requests in flight. New ones are served."""
        self._call("POST", "/_llmsim/abort")

    def reset(self) -> None:
        """End what is in flight, forget everything, and go back to the starting scenario."""
        self._call("POST", "/_llmsim/reset")

    def verify(self) -> None:
        """Raise AssertionError for an unmatched request, `times` not spent, or a fault that never fired."""
        __tracebackhide__ = True
        self._call("GET", "/_llmsim/verify")


class AsyncControls:
    def __init__(self, controls: Controls) -> None:
        self._controls = controls

    async def load(self, scenario: "ScenarioSource") -> None:
        await _aside(lambda: self._controls.load(scenario))

    async def reply(self, **keys: Unpack[Rule]) -> None:
        await _aside(lambda: self._controls.reply(**keys))

    @property
    def journal(self) -> "_AwaitableJournal":
        return _AwaitableJournal(self._controls)

    async def wait_ended(self, count: int = 1, timeout: float = 5) -> list[Exchange]:
        return await _aside(lambda: self._controls.wait_ended(count, timeout))

    async def wait_held(self, name: str, count: int = 1, timeout: float = 5) -> None:
        await _aside(lambda: self._controls.wait_held(name, count, timeout))

    async def release(self, name: str) -> None:
        await _aside(lambda: self._controls.release(name))

    async def pause(self, mode: PauseMode = "abort") -> None:
        await _aside(lambda: self._controls.pause(mode))

    async def resume(self) -> None:
        await _aside(self._controls.resume)

    async def abort(self) -> None:
        await _aside(self._controls.abort)

    async def reset(self) -> None:
        await _aside(self._controls.reset)

    async def verify(self) -> None:
        await _aside(self._controls.verify)


class _AwaitableJournal:
    """The twin of a property among methods: `await aio.journal` and `await aio.journal()` are the same."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls

    async def __call__(self) -> list[Exchange]:
        return await _aside(lambda: self._controls.journal)

    def __await__(self) -> Generator[Any, None, list[Exchange]]:
        return self().__await__()


async def _aside(call: Callable[[], T]) -> T:
    """Run a call on a thread of its own. In a pool, waits could queue ahead of the release that ends them."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, name="llmsim control", daemon=True).start()
    return await asyncio.wrap_future(future)
