"""A server on a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from llmsim.scenario.library import ScenarioSource, is_named, resolve
from llmsim.scenario.mistakes import ScenarioError
from llmsim.server.certificates import Certificate
from llmsim.server.clock import RealTimeLoop
from llmsim.server.control.order import Order
from llmsim.server.control.routes import perform
from llmsim.server.hub import ROOT, Hub
from llmsim.server.listener import Listener
from llmsim.server.transport.port import bind
from llmsim.testing.controls import Controls, Responding, error_for
from llmsim.testing.keys import Rule
from llmsim.testing.trust import Tls, certificate_for
from llmsim.wire.http import Refusal

T = TypeVar("T")
_HOST = "127.0.0.1"


class Simulator(Controls):
    """Serves on loopback inside `with`, or from `start` to `stop`. The journal outlives a stop."""

    def __init__(
        self, scenario: ScenarioSource = None, port: int = 0, *, tls: Tls | Certificate = False
    ) -> None:
        """`tls` is True for a throwaway certificate, or the paths of a certificate and its key."""
        self._certificate = certificate_for(tls)
        self._hub = Hub(resolve(scenario), shared=is_named(scenario))
        self._port = port
        self._thread: threading.Thread | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._stopping = asyncio.Event()

    @property
    def url(self) -> str:
        if not self._port:
            raise RuntimeError("llmsim: the Simulator has no port yet: use it in `with`, or call start()")
        origin = self._certificate.origin if self._certificate else f"http://{_HOST}"
        return f"{origin}:{self._port}"

    def _authority(self) -> str | None:
        return self._certificate.authority if self._certificate else None

    @property
    def connections(self) -> int:
        """How many connections the server has accepted."""
        return self._hub.connections

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        """Start to serve, on the same port as before if there was one. Raises OSError if that is taken."""
        if self._thread is None:
            sock = bind(_HOST, self._port)
            self._port = sock.getsockname()[1]
            ready: Future[asyncio.AbstractEventLoop] = Future()
            self._thread = threading.Thread(target=self._run, args=(sock, ready), name="llmsim", daemon=True)
            self._thread.start()
            self._loop = ready.result()
        return self

    def stop(self) -> None:
        """Close the port, and the connections of the requests in flight."""
        thread, loop = self._thread, self._loop
        if thread is not None and loop is not None:
            loop.call_soon_threadsafe(self._stopping.set)
            thread.join()
            self._thread = self._loop = None

    def _run(self, sock: socket.socket, ready: Future[asyncio.AbstractEventLoop]) -> None:
        async def serve() -> None:
            self._stopping = asyncio.Event()
            tls = self._certificate.context if self._certificate else None
            async with Listener(self._hub, sock, tls=tls):
                ready.set_result(asyncio.get_running_loop())
                await self._stopping.wait()

        try:
            with asyncio.Runner(debug=False, loop_factory=RealTimeLoop) as runner:
                runner.run(serve())
        except BaseException as error:
            if ready.done():
                raise
            ready.set_exception(error)

    def _on_loop(self, work: Callable[[], Awaitable[T]]) -> T:
        async def run() -> T:
            return await work()

        if self._loop is None:
            with ThreadPoolExecutor(1) as pool:  # The caller's thread may have a loop running.
                return pool.submit(asyncio.run, run()).result()
        try:
            return asyncio.run_coroutine_threadsafe(run(), self._loop).result()
        except CancelledError:
            raise ConnectionError("llmsim: the Simulator stopped during this call") from None

    def _call(self, method: str, path: str, body: Any = b"", **query: object) -> Any:
        __tracebackhide__ = True
        order = Order(self._hub, ROOT, {key: str(value) for key, value in query.items()}, body)
        return self._perform(method, path, order)

    def _add_callback(self, callback: Responding, keys: Rule) -> None:
        __tracebackhide__ = True
        self._perform("POST", "/_llmsim/rules", Order(self._hub, ROOT, {}, keys, callback=callback))

    def _dialect(self) -> str | None:
        return self._hub.spaces[ROOT].responder.scenario.dialect

    def _tracebacks(self) -> list[str]:
        return self._hub.spaces[ROOT].traffic.tracebacks

    def _perform(self, method: str, path: str, order: Order) -> Any:
        __tracebackhide__ = True
        try:
            return self._on_loop(lambda: perform(method, path, order))
        except Refusal as refusal:
            cause = refusal.__cause__
            error = cause if isinstance(cause, ScenarioError) else error_for(refusal.status, refusal.message)
        raise error.with_traceback(None)

    def _load(self, scenario: ScenarioSource, *, shared: bool) -> None:
        __tracebackhide__ = True
        self._call("PUT", "/_llmsim/scenario", resolve(scenario), shared=shared)

    def _start_over(self, scenario: ScenarioSource, *, shared: bool) -> None:
        """Become what a new Simulator on this port would be, which is much quicker than making one."""
        loaded = resolve(scenario)

        async def start_over() -> None:
            self._hub.start_over(loaded, shared=shared)

        self.start()._on_loop(start_over)

    def _end_test(self) -> None:
        """End what is in flight, without waiting for that."""

        def end_test() -> None:
            for space in self._hub.spaces.values():
                self._hub.end_test(space)
            self._hub.hang_up()

        if self._loop is not None:
            self._loop.call_soon_threadsafe(end_test)
