"""What a test's markers ask for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

if TYPE_CHECKING:
    from llmsim.testing.sweeps import SweepCase
    from llmsim.testing.trust import Tls

MARKERS = {
    "llmsim": "llmsim(scenario=None, strict=True, tls=None, **keys): load a scenario into the llmsim fixture",
    "llmsim_sweep": "llmsim_sweep(tags=[], without=[], edition=1, folder=None): run once per scenario",
    "llmsim_cuts": "llmsim_cuts(scenario=None, every='frame', protocol=None, request=None): run once per cut",
}
_SWEEPS = ("llmsim_sweep", "llmsim_cuts")
_NOT_EXPANDED = (
    "{} made no cases here, so the test would pass with no fault. Put it on a plain test function, its class "
    "or its module: not on a unittest.TestCase, in pytest.param, or on a test after it is collected."
)


class Wanted(NamedTuple):
    scenario: Any
    shared: bool  # It serves other tests too: a file, or the marker of a class or module.
    strict: bool
    case: SweepCase | None
    tls: Tls | None = None  # None leaves it to the session.


def is_marked(node: pytest.Item) -> bool:
    return any(mark.name in MARKERS for mark in node.iter_markers())


def sweep_cases(test: pytest.Item) -> list[SweepCase]:
    return [case for mark in test.iter_markers() if mark.name in _SWEEPS for case in _cases(mark, test)]


def _cases(mark: pytest.Mark, test: pytest.Item) -> list[SweepCase]:
    from llmsim.testing import sweeps

    args, keys = list(mark.args), dict(mark.kwargs)
    if mark.name == "llmsim_cuts":
        scenario = args.pop(0) if args else keys.pop("scenario", None)
        return sweeps.cuts(
            _marked_scenario(test)[0] if scenario is None else _beside(test, scenario), *args, **keys
        )
    if args and isinstance(args[0], os.PathLike):
        keys["folder"] = args.pop(0)
    if keys.get("folder") is not None:
        beside = test.path.parent / keys["folder"]
        keys["folder"] = beside if beside.is_dir() else Path(keys["folder"])
    return sweeps.sweep(*args, **keys)


def wanted_by(test: pytest.Item) -> Wanted:
    """Raises ValueError. For the scenario, `strict` and `tls`, the marker nearest to the test decides."""
    from llmsim.scenario.library import is_named
    from llmsim.testing.sweeps import SweepCase

    strict, tls = _setting(test, "strict", True), _setting(test, "tls", None)
    if isinstance(tls, tuple | list):
        tls = tuple(_file_beside(test, path) if isinstance(path, str) else path for path in tls)
    given = test.callspec.params.get("llmsim") if hasattr(test, "callspec") else None
    case = given if isinstance(given, SweepCase) else None
    for mark in test.iter_markers():
        in_param = mark in getattr(getattr(test, "callspec", None), "marks", ())
        if mark.name in _SWEEPS and (case is None or in_param):
            raise ValueError(_NOT_EXPANDED.format(mark.name))
    scenario, shared = _marked_scenario(test)
    if (own := given if case is None else case.own) is not None:
        scenario, shared = _beside(test, own), case is not None
    return Wanted(scenario, shared or is_named(scenario), bool(strict), case, tls)


def _setting(test: pytest.Item, key: str, default: object) -> Any:
    given = (mark.kwargs.get(key) for mark in test.iter_markers("llmsim"))
    return next((value for value in given if value is not None), default)


def _file_beside(test: pytest.Item, name: str) -> Path:
    beside = test.path.parent / name
    return beside if beside.exists() else Path(name)


def _marked_scenario(test: pytest.Item) -> tuple[Any, bool]:
    """The scenario, and whether its marker is on more than this test."""
    found = []
    for node, mark in test.iter_markers_with_node("llmsim"):
        keys = {key: value for key, value in mark.kwargs.items() if key not in ("strict", "tls")}
        given = [
            source for source in (*mark.args, keys.pop("scenario", None), keys or None) if source is not None
        ]
        if len(given) > 1:
            raise ValueError("the llmsim marker takes one scenario, or else a scenario's keys")
        found += [(_beside(test, source), node is not test) for source in given]
    return found[0] if found else (None, False)


def _beside(test: pytest.Item, scenario: Any) -> Any:
    """A file next to the test wins over other files and bundled scenarios of that name."""
    if not isinstance(scenario, str | os.PathLike):
        return scenario
    from llmsim.scenario.library import on_disk

    return on_disk(test.path.parent / scenario) or scenario
