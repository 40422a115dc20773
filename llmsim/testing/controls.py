"""The controls as Python methods. A subclass says only how a call reaches the server."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from ssl import SSLContext
from typing import Any, Literal, Protocol, Unpack

from llmsim.journal import Exchange, Request
from llmsim.judging.application import Verdict
from llmsim.scenario.library import ScenarioSource, is_named
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.schema import Scenario
from llmsim.testing.awaitable import AsyncControls
from llmsim.testing.calling import call
from llmsim.testing.checking import USUAL_TIMEOUT, Check, Checked
from llmsim.testing.environment import subprocess_environment
from llmsim.testing.keys import Duration, Rule
from llmsim.testing.trust import as_file, client_context
from llmsim.wire.outage import OutageMode

Responding = Callable[[Request], str | Mapping[str, Any]]
PauseMode = Literal["abort", "keep"]
_ERRORS: dict[int, type[Exception]] = {
    401: PermissionError,
    403: PermissionError,
    408: TimeoutError,
    409: AssertionError,
}


class Host(Protocol):
    """The test whose fixture the controls are."""

    clients: set[str]  # The families that are pointed at llmsim, beyond the usual ones.

    def note_load(self, scenario: ScenarioSource) -> None: ...


def error_for(status: int, message: str) -> Exception:
    return _ERRORS.get(status, ValueError)(f"llmsim: {message.removeprefix('llmsim: ')}")


class Controls:
    _host: "Host | None" = None  # While they are a test's fixture.

    @property
    def url(self) -> str:
        """The server's root, as `ANTHROPIC_BASE_URL` wants it."""
        raise NotImplementedError

    @property
    def base_url(self) -> str:
        """`url` and `/v1`, as `OPENAI_BASE_URL` wants it."""
        return f"{self.url}/v1"

    @property
    def ca_file(self) -> str:
        """The path of the certificate that clients must trust. Raises RuntimeError without TLS."""
        return as_file(self._required_authority())

    @property
    def ssl_context(self) -> SSLContext:
        """A new client context that trusts the server. Raises RuntimeError without TLS."""
        return client_context(self._required_authority())

    def _authority(self) -> str | None:
        """What clients must trust, as PEM."""
        raise NotImplementedError

    def _required_authority(self) -> str:
        if (authority := self._authority()) is None:
            raise RuntimeError(
                "llmsim: there is no certificate to trust. Ask for one with tls=True, "
                "or name a remote server's with ca_file= or --llmsim-ca."
            )
        return authority

    @property
    def env(self) -> dict[str, str]:
        """This process's environment with the variables that point clients here, for a subprocess.

        Those of Gemini, Bedrock, Ollama and Azure are among them if the scenario has that dialect.
        """
        if self._host is not None:
            return subprocess_environment(self.url, self._host.clients, self._authority())
        dialect = None
        with suppress(OSError, ValueError):  # The server, or the space, may not be there yet.
            dialect = self._dialect()
        return subprocess_environment(self.url, [dialect], self._authority())

    def _dialect(self) -> str | None:
        dialect: str | None = self._call("GET", "/_llmsim/scenario").get("dialect")
        return dialect

    @cached_property
    def _checks(self) -> list[Checked]:
        return []

    @property
    def aio(self) -> AsyncControls:
        """The same controls, awaitable, for a test whose client runs on its own event loop."""
        return AsyncControls(self)

    def _call(self, method: str, path: str, body: Any = b"", **query: object) -> Any:
        raise NotImplementedError

    def load(self, scenario: ScenarioSource) -> None:
        """Replace the scenario: a name, a path, a dict or a `Scenario`. Raises ScenarioError."""
        __tracebackhide__ = True
        self._load(scenario, shared=is_named(scenario))
        if self._host is not None:
            self._host.note_load(scenario)

    def _load(self, scenario: ScenarioSource, *, shared: bool) -> None:
        raise NotImplementedError

    @property
    def scenario(self) -> Scenario:
        """The scenario in force, without the rules that were added to it. In a sweep, it has the case too."""
        return load_scenario(self._call("GET", "/_llmsim/scenario"))

    def reply(self, answer: str | Responding | None = None, /, **keys: Unpack[Rule]) -> None:
        """Add a rule: reply keys, and optionally `when`, `times` and `name`. Raises ScenarioError.

        `answer` is the text, or a callback that is given each request and returns a string or reply keys.
        """
        __tracebackhide__ = True
        if answer is None or (isinstance(answer, str) and "text" not in keys):
            self._call("POST", "/_llmsim/rules", keys if answer is None else {"text": answer, **keys})
        elif inspect.iscoroutinefunction(answer):
            raise TypeError(
                "llmsim: a callback runs on a thread of its own: write it with def, not async def"
            )
        elif callable(answer):
            self._add_callback(answer, keys)
        else:
            raise TypeError(
                f"llmsim: reply() takes one text or callback, and reply keys by name: not {answer!r:.80}"
            )

    def _add_callback(self, callback: Responding, keys: Rule) -> None:
        raise NotImplementedError

    def _tracebacks(self) -> list[str]:
        """Of the callbacks that have failed."""
        return []

    def replies(self, *answers: str | Rule | Responding) -> None:
        """Add rules that answer once each, in order. Each is a text, a dict of reply keys or a callback."""
        __tracebackhide__ = True
        if not answers or not all(isinstance(one, str | Mapping) or callable(one) for one in answers):
            raise TypeError("llmsim: replies() takes strings, dicts of reply keys or callbacks, one by one")
        for index, answer in enumerate(answers):
            try:
                if isinstance(answer, Mapping):
                    self._call("POST", "/_llmsim/rules", {"times": 1, **answer})
                else:
                    self.reply(answer, times=1)
            except ScenarioError as error:
                error.lines = [f"replies[{index}]{line.removeprefix('rule')}" for line in error.lines]
                raise

    def set_metrics(self, metrics: Mapping[str, float | str | None]) -> None:
        """Replace the scenario's `metrics` key: what is left out is computed. Raises ScenarioError."""
        __tracebackhide__ = True
        self._call("PUT", "/_llmsim/metrics", dict(metrics) if isinstance(metrics, Mapping) else metrics)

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

    def down(self, mode: OutageMode, duration: Duration | None = None) -> None:
        """Begin an outage that lasts for `duration`, or until `up`. Raises ValueError if it cannot."""
        __tracebackhide__ = True
        self._call("POST", "/_llmsim/down", {"mode": mode, "for": duration})

    def up(self) -> None:
        """End an outage, and revive an engine that is dead."""
        self._call("POST", "/_llmsim/up")

    def abort(self) -> None:
        """Abort the requests in flight. New ones are served."""
        self._call("POST", "/_llmsim/abort")

    def reset(self) -> None:
        """End what is in flight, forget everything, and go back to the starting scenario."""
        self._call("POST", "/_llmsim/reset")

    def verify(self) -> None:
        """Raise AssertionError for a request that went astray, or a scripted failure that never happened."""
        __tracebackhide__ = True
        self._call("GET", "/_llmsim/verify")

    def check(
        self, fn: Callable[[], object], *, accept: str | Iterable[str] = (), timeout: float = USUAL_TIMEOUT
    ) -> Verdict:
        """Call `fn`, and judge what it returns or raises against the intended answer.

        Raises AssertionError for a verdict that `accept` does not name: wrong, truncated, crashed or hung.
        Returns "passed", or the verdict that was accepted. Skips the test if there was nothing to judge.
        """
        __tracebackhide__ = True
        check = Check(self, fn, accept, timeout)
        while check.trials.begin():
            try:
                check.trials.weigh(call(check.trials, fn))
            finally:
                check.trials.end()
        return check.conclude()
