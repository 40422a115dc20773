"""The pytest plugin. It imports the rest of llmsim only when a test asks for the fixture."""

import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import pytest

if TYPE_CHECKING:
    from llmsim.testing.controls import Controls
    from llmsim.testing.simulator import Simulator
    from llmsim.testing.sweeps import SweepCase

_SERVER: "pytest.StashKey[Simulator]" = pytest.StashKey()
_IN_USE: "pytest.StashKey[Controls]" = pytest.StashKey()
_CASE: "pytest.StashKey[SweepCase]" = pytest.StashKey()
_PASSED = pytest.StashKey[bool]()
_MARKERS = {
    "llmsim": "llmsim(scenario=None, strict=True, **keys): load a scenario into the llmsim fixture",
    "llmsim_sweep": "llmsim_sweep(tags=[], without=[]): run once per bundled scenario that has those tags",
    "llmsim_cuts": "llmsim_cuts(scenario=None, every='frame', protocol=None, request=None): run once per cut",
}
_SWEEPS = ("llmsim_sweep", "llmsim_cuts")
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


def _use_fixture(node: pytest.Item, fixtures: list[str]) -> None:
    """A marked test gets the fixture without naming it. Otherwise its client would call the real API."""
    if "llmsim" not in fixtures and any(mark.name in _MARKERS for mark in node.iter_markers()):
        fixtures.insert(0, "llmsim")


def pytest_itemcollected(item: pytest.Item) -> None:
    # Parametrising drops the fixtures that a test does not name, so this must come afterwards too.
    if isinstance(item, pytest.Function) and "llmsim" not in item.fixturenames:
        item.fixturenames = list(item.fixturenames)  # The cases of a test share one list.
        _use_fixture(item, item.fixturenames)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    _use_fixture(metafunc.definition, metafunc.fixturenames)
    sweeping = [mark for mark in metafunc.definition.iter_markers() if mark.name in _SWEEPS]
    if sweeping:
        cases = [
            pytest.param(case, id=case.id, marks=[pytest.mark.skip(case.skip)] if case.skip else [])
            for mark in sweeping
            for case in _cases(mark, metafunc.definition.path.parent)
        ]
        metafunc.parametrize("llmsim", cases, indirect=True)


def _cases(mark: pytest.Mark, folder: Path) -> list["SweepCase"]:
    from llmsim.testing import sweeps

    args, keys = list(mark.args), dict(mark.kwargs)
    with _plain_errors(TypeError):
        if mark.name == "llmsim_sweep":
            return sweeps.sweep(*args, **keys)
        scenario = args.pop(0) if args else keys.pop("scenario", None)
        return sweeps.cuts(_beside(folder, scenario), *args, **keys)


def _beside(folder: Path, scenario: Any) -> Any:
    """A file next to the test wins over other files and bundled scenarios of that name."""
    if not isinstance(scenario, str | os.PathLike):
        return scenario
    from llmsim.scenario.library import on_disk

    return on_disk(folder / scenario) or scenario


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
    case = None
    if scenario is not None and any(mark.name in _SWEEPS for mark in request.node.iter_markers()):
        case = request.node.stash[_CASE] = scenario
        scenario = case.data
    for mark in request.node.iter_markers("llmsim"):
        keys = dict(mark.kwargs)
        own_strict, given = keys.pop("strict", None), [*mark.args, keys.pop("scenario", None), keys or None]
        given = [source for source in given if source is not None]
        if len(given) > 1:
            pytest.fail("the llmsim marker takes one scenario, or else a scenario's keys", pytrace=False)
        scenario = given[0] if scenario is None and given else scenario
        strict = own_strict if strict is None else strict
    if strict is None:
        strict = case is None or case.strict
    return _beside(request.path.parent, scenario), bool(strict)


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
def _plain_errors(also: type[Exception] = ValueError) -> Iterator[None]:
    """A bad scenario or a missing server is the user's to fix, and llmsim's stack would not help."""
    try:
        yield
    except (ValueError, OSError, also) as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@contextmanager
def _environment(simulator: "Controls") -> Iterator[None]:
    from llmsim.protocols.registry import client_env

    with pytest.MonkeyPatch.context() as patch:
        for name, value in client_env(simulator.url, _DUMMY_KEY).items():
            if value is None:
                patch.delenv(name, raising=False)
            else:
                patch.setenv(name, value)
        if any(name in os.environ for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")):
            direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
            for name in ("no_proxy", "NO_PROXY") if direct != "*" else ():
                patch.setenv(name, ",".join(filter(None, [direct, urlsplit(simulator.url).hostname])))
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if _IN_USE in item.stash and report.when != "teardown":
        case = item.stash.get(_CASE, None)
        if case is not None and report.when == "call" and not report.skipped:
            _weigh(case, item, report)
        item.stash[_PASSED] = report.passed
        if report.failed:
            report.sections.append(("llmsim exchanges", _exchanges(item.stash[_IN_USE])))
            if case is not None:
                report.sections.append(("llmsim scenario that repeats this", case.recipe()))
    return report


def _weigh(case: "SweepCase", item: pytest.Item, report: pytest.TestReport) -> None:
    """A case of a sweep that tested nothing does not pass."""
    journal = item.stash[_IN_USE].journal
    if report.passed and (problem := case.shortfall(journal)):
        report.outcome, report.longrepr = "failed", problem
    elif reason := case.misfit(journal) or (report.passed and case.missed(journal)):
        report.outcome, report.longrepr = "skipped", (str(item.path), (item.location[1] or 0) + 1, reason)


def _exchanges(simulator: "Controls") -> str:
    from llmsim.testing.report import describe

    try:
        return describe(simulator.journal)
    except (ValueError, OSError) as error:
        return str(error)
