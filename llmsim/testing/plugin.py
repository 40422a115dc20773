"""The pytest plugin.

Every pytest run loads it, so it imports the rest of llmsim only when a test asks for the fixture, and it
starts under old versions of pytest and pluggy too.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pytest

from llmsim.testing.markers import MARKERS, is_marked, sweep_cases
from llmsim.testing.summary import Summary

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls
    from llmsim.testing.environment import Pointing
    from llmsim.testing.servers import OwnServer, Sidecar
    from llmsim.testing.visit import Visit

Wrapper = Generator[None, Any, None]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("llmsim")
    group.addoption(
        "--llmsim-url", metavar="URL", help="run against this llmsim server, a space for each test"
    )
    group.addoption(
        "--llmsim-token",
        metavar="TOKEN",
        default=os.environ.get("LLMSIM_CONTROL_TOKEN"),
        help="that server's --control-token (default: $LLMSIM_CONTROL_TOKEN)",
    )
    group.addoption(
        "--llmsim-ca", metavar="FILE", help="the certificate to trust for that server, as from its --tls-ca"
    )
    parser.addini("llmsim_tls", "serve https, unless a test's marker says tls=False", "bool", default=False)
    parser.addini("llmsim_env", "point clients' variables at llmsim (default: true)", "bool", default=True)
    parser.addini("llmsim_session_env", "do so for the whole run, not test by test", "bool", default=False)
    parser.addini("llmsim_clients", "also point these: gemini, vertex, bedrock, ollama, azure, all", "args")


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest may import the module that makes a client."""
    _session(early_config)


def pytest_configure(config: pytest.Config) -> None:
    for description in MARKERS.values():
        config.addinivalue_line("markers", description)
    _session(config)


def _session(config: pytest.Config) -> PytestRun:
    session: PytestRun | None = config.pluginmanager.get_plugin("llmsim-session")
    if session is None:
        session = PytestRun(config)
        config.pluginmanager.register(session, "llmsim-session")
    return session


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    with _plain_errors(TypeError):
        cases = sweep_cases(metafunc.definition)
    # A marked test can be given the fixture's parameter without naming it.
    if is_marked(metafunc.definition) and "llmsim" not in metafunc.fixturenames:
        _add_fixture(metafunc.fixturenames, metafunc.function)
    if cases:
        metafunc.parametrize("llmsim", cases, ids=[case.id for case in cases], indirect=True)


def _add_fixture(fixtures: list[str], function: Any) -> None:
    """Behind the autouse fixtures, so that llmsim's variables win over theirs."""
    named = inspect.signature(function).parameters
    fixtures.insert(next((at for at, name in enumerate(fixtures) if name in named), len(fixtures)), "llmsim")


@pytest.fixture
def llmsim(request: pytest.FixtureRequest) -> Iterator[Controls]:
    """A fake LLM server, fresh for this test. The OpenAI and Anthropic SDKs find it by themselves."""
    __tracebackhide__ = True
    session = _session(request.config)
    visit = session.visit(request.node)
    pointing, visit.has_fixture = session.point(), True
    try:
        yield visit.controls
        visit.verify()
    finally:
        visit.has_fixture = False
        if pointing is not None:
            pointing.undo()
        session.server.end_test()


class PytestRun:
    """What lasts for a pytest run: the server, the test that is using it, and the summary."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._server: OwnServer | Sidecar | None = None
        self._visit: Visit | None = None
        self._early: Pointing | None = None  # The variables that were set before this test's fixtures.
        self._awaits_fixture = self._will_undo = self._is_calling = False
        self._summary = Summary()
        self._clients = _asked_clients(config)
        if config.getini("llmsim_session_env"):
            if not config.getini("llmsim_env"):
                raise pytest.UsageError("llmsim_session_env sets what llmsim_env = false forbids: remove one")
            with _plain_errors(failure=pytest.UsageError):
                pointing = self.point()
            assert pointing is not None
            config.add_cleanup(pointing.undo)

    @property
    def server(self) -> OwnServer | Sidecar:
        if self._server is None:
            from llmsim.testing.remote import RemoteSimulator
            from llmsim.testing.servers import OwnServer, Sidecar

            config = self._config
            options = (
                config.option
                if hasattr(config.option, "llmsim_url") and config.option.llmsim_url
                else config.known_args_namespace
            )
            tls = config.getini("llmsim_tls")
            if options.llmsim_url:
                root = RemoteSimulator(options.llmsim_url, options.llmsim_token, ca_file=options.llmsim_ca)
                self._server = Sidecar(root, keeps_url=config.getini("llmsim_session_env"), tls=tls)
            elif options.llmsim_ca:
                raise ValueError("llmsim: --llmsim-ca is for the server that --llmsim-url names: add that")
            else:
                self._server = OwnServer(tls=tls)
            config.add_cleanup(self._server.close)
        return self._server

    def point(self) -> Pointing | None:
        from llmsim.testing.environment import Pointing, environment_for

        if not self._config.getini("llmsim_env"):
            return None
        clients = self._clients if self._visit is None else self._visit.clients
        controls = self.server.controls
        return Pointing(environment_for(controls.url, clients, controls._authority()))

    def visit(self, test: pytest.Item) -> Visit:
        __tracebackhide__ = True
        from llmsim.testing.visit import Visit

        self._awaits_fixture = False
        with _plain_errors():
            if self._visit is None:
                self._visit = Visit(
                    test, self.server, self._clients, points=self._config.getini("llmsim_env")
                )
            self._visit.load()
        return self._visit

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Before any fixture of the test, since one of them may make a client."""
        __tracebackhide__ = True
        if not isinstance(item, pytest.Function):
            return
        if "llmsim" not in item.fixturenames and is_marked(item):  # Or its client would call the real API.
            item.fixturenames = list(item.fixturenames)  # The cases of a test share one list.
            _add_fixture(item.fixturenames, item.function)
        if "llmsim" in item.fixturenames and _is_ours(item):
            self.visit(item)
            self._early, self._awaits_fixture = self.point(), True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Wrapper:
        """A fixture may set the variables for the real API, and the next may make a client."""
        if self._visit is None or self._early is None:
            yield
            return
        test, is_wider = self._visit.test, fixturedef.scope != "function"
        if not self._will_undo:  # After the test's own fixtures, and before those of a wider scope.
            self._will_undo = True
            test.addfinalizer(self._early.undo)
        if is_wider:  # When it ends, it may put back the values that it found.
            request.addfinalizer(self._early.undo)
        yield
        if self._awaits_fixture and (pointing := self.point()) is not None:
            (test if is_wider else request).addfinalizer(pointing.undo)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Wrapper:
        self._is_calling = True
        yield
        self._is_calling = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Wrapper:
        yield
        has_loaded = self._visit is not None and self._visit.end()
        if self._early is not None and (has_loaded or not self._will_undo):
            self._early.undo()
        self._visit = self._early = None
        self._awaits_fixture = self._will_undo = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        report = (yield).get_result()
        if self._visit is not None and self._visit.has_fixture and report.when != "teardown":
            self._visit.amend(report, call.excinfo and call.excinfo.value, is_subtest=self._is_calling)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "llmsim"):
            self._summary.add(report.llmsim)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if lines := self._summary.lines():
            terminalreporter.section("llmsim")
            for line in lines:
                terminalreporter.line(line)


def _asked_clients(config: pytest.Config) -> tuple[str, ...]:
    if not (words := config.getini("llmsim_clients")):
        return ()
    from llmsim.dialects.clients import named_clients

    try:
        return named_clients(words)
    except ValueError as error:
        raise pytest.UsageError(f"llmsim_clients: {error}") from None


def _is_ours(test: pytest.Function) -> bool:
    """A suite may have a fixture or a parameter of its own with this name, which makes no use of ours."""
    definitions = test._fixtureinfo.name2fixturedefs.get("llmsim") or ()
    for definition in reversed(definitions):
        if definition.func.__module__ == __name__:
            return True
        if "llmsim" not in definition.argnames:
            return False
    return not definitions


@contextmanager
def _plain_errors(
    also: type[Exception] = ValueError, failure: type[Exception] | None = None
) -> Iterator[None]:
    """A bad scenario or a missing server is the user's to fix, and llmsim's stack would not help."""
    try:
        yield
    except (ValueError, OSError, also) as error:
        raise (failure(str(error)) if failure else pytest.fail.Exception(str(error), pytrace=False)) from None
