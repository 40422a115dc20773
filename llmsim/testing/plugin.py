"""The pytest plugin. It imports the rest of llmsim only when a test asks for the fixture."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pytest

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls
    from llmsim.testing.simulator import Simulator

_SERVER: "pytest.StashKey[Simulator]" = pytest.StashKey()
_IN_USE: "pytest.StashKey[Controls]" = pytest.StashKey()
_PASSED = pytest.StashKey[bool]()
_MARKERS = {
    "llmsim": "llmsim(scenario=None, strict=True, **keys): load a scenario into the llmsim fixture",
}
_DUMMY_KEY = "llmsim-dummy-key"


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


def pytest_configure(config: pytest.Config) -> None:
    for description in _MARKERS.values():
        config.addinivalue_line("markers", description)


def pytest_unconfigure(config: pytest.Config) -> None:
    if _SERVER in config.stash:
        config.stash[_SERVER].stop()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # A marked test gets the fixture without naming it. Otherwise its client would call the real API.
    marked = any(mark.name in _MARKERS for mark in metafunc.definition.iter_markers())
    if marked and "llmsim" not in metafunc.fixturenames:
        metafunc.fixturenames.insert(0, "llmsim")


@pytest.fixture
def llmsim(request: pytest.FixtureRequest) -> Iterator["Controls"]:
    """A fake LLM server, fresh for this test. The OpenAI and Anthropic SDKs find it by themselves."""
    __tracebackhide__ = True
    scenario, strict = _asked_for(request)
    url = request.config.getoption("--llmsim-url")
    serving = _remote(url, request.config, scenario) if url else _local(request.config, scenario)
    with serving as simulator, _environment(simulator):
        request.node.stash[_IN_USE] = simulator
        yield simulator
        del request.node.stash[_IN_USE]
        if strict and request.node.stash.get(_PASSED, True):
            try:
                simulator.verify()
                return
            except AssertionError as error:
                problems = f"{error}\nIf that is meant, mark the test with llmsim(strict=False)."
            pytest.fail(f"{problems}\n\n{_exchanges(simulator)}", pytrace=False)


def _asked_for(request: pytest.FixtureRequest) -> tuple[Any, bool]:
    """The scenario, and whether to verify. For each, the marker nearest to the test decides."""
    scenario, strict = getattr(request, "param", None), None
    for mark in request.node.iter_markers("llmsim"):
        keys = dict(mark.kwargs)
        own_strict, given = keys.pop("strict", None), [*mark.args, keys.pop("scenario", None), keys or None]
        given = [source for source in given if source is not None]
        if len(given) > 1:
            pytest.fail("the llmsim marker takes one scenario, or else a scenario's keys", pytrace=False)
        scenario = given[0] if scenario is None and given else scenario
        strict = own_strict if strict is None else strict
    if isinstance(scenario, str | os.PathLike):
        from llmsim.scenario.library import on_disk

        scenario = on_disk(request.path.parent / scenario) or scenario
    return scenario, strict is None or bool(strict)


@contextmanager
def _local(config: pytest.Config, scenario: Any) -> Iterator["Controls"]:
    if _SERVER not in config.stash:
        from llmsim.testing.simulator import Simulator

        config.stash[_SERVER] = Simulator()
    simulator = config.stash[_SERVER]
    with _plain_errors():
        simulator._start_over(scenario)
    try:
        yield simulator
    finally:
        simulator._hang_up()


@contextmanager
def _remote(url: str, config: pytest.Config, scenario: Any) -> Iterator["Controls"]:
    from llmsim.testing.remote import RemoteSimulator

    with _plain_errors():
        root = RemoteSimulator(url).url
        simulator = RemoteSimulator(
            f"{root}/s/pytest-{os.urandom(8).hex()}", config.getoption("--llmsim-token")
        )
        simulator.load(scenario)
    try:
        yield simulator
    finally:
        with suppress(ConnectionError):
            simulator._call("DELETE", "/")


@contextmanager
def _plain_errors() -> Iterator[None]:
    """A bad scenario or a missing server is the user's to fix, and llmsim's stack would not help."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@contextmanager
def _environment(simulator: "Controls") -> Iterator[None]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", simulator.base_url)
        patch.setenv("ANTHROPIC_BASE_URL", simulator.url)
        patch.setenv("OPENAI_API_KEY", _DUMMY_KEY)
        patch.setenv("ANTHROPIC_API_KEY", _DUMMY_KEY)
        patch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
        if any(name in os.environ for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")):
            direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
            for name in ("no_proxy", "NO_PROXY") if direct != "*" else ():
                patch.setenv(name, ",".join(filter(None, [direct, urlsplit(simulator.url).hostname])))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if _IN_USE in item.stash and report.when != "teardown":
        item.stash[_PASSED] = report.passed
        if report.failed:
            report.sections.append(("llmsim exchanges", _exchanges(item.stash[_IN_USE])))
    return report


def _exchanges(simulator: "Controls") -> str:
    from llmsim.testing.report import describe

    try:
        return describe(simulator.journal)
    except (ValueError, OSError) as error:
        return str(error)
