"""Find scenarios: files, folders of files, and the bundled ones by name."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache
from os import PathLike
from os.path import exists, isdir, isfile
from pathlib import Path
from typing import Any

from llmsim.scenario.loading import load_file, load_scenario
from llmsim.scenario.mistakes import Mistake, ScenarioError
from llmsim.scenario.schema import Scenario
from llmsim.values import suggest

ScenarioSource = str | PathLike[str] | dict[str, Any] | Scenario | None
EDITION = 5  # The newest.
SUFFIXES = (".yaml", ".yml", ".json")
_EMPTY = Scenario.model_construct()


def scenario_files(folder: Path) -> dict[str, Path]:
    """A folder's scenario files, by name."""
    files: dict[str, Path] = {}
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise _error(folder, f"cannot be read: {error.strerror}") from None
    for path in paths:
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file():
            if path.stem in files:
                raise _error(path, f"{files[path.stem].name} has the same name: rename one")
            files[path.stem] = path
    if not files:
        raise _error(folder, "no .yaml, .yml or .json file is in this folder")
    return files


def _error(path: object, message: str) -> ScenarioError:
    return ScenarioError(str(path), [Mistake(0, message)])


@cache
def bundled_files() -> dict[str, Path]:
    installed = Path(__file__).parent / "bundled"
    return scenario_files(installed if installed.is_dir() else Path(__file__).parents[2] / "scenarios")


@cache
def bundled(name: str) -> Scenario:
    return load_file(bundled_files()[name])


def tagged(tags: Collection[str], library: Mapping[str, Scenario] | None = None) -> list[str]:
    """The names of the scenarios that have all of these tags. The library is the bundled one unless given."""
    library = edition(EDITION) if library is None else library
    known = sorted({tag for scenario in library.values() for tag in scenario.tags})
    for tag in tags:
        if tag not in known:
            raise ValueError(
                f"no scenario has the tag {tag!r}: {suggest(tag, known) if known else 'none has tags'}"
            )
    return [name for name, scenario in library.items() if set(tags) <= set(scenario.tags)]


def edition(number: int) -> dict[str, Scenario]:
    """The bundled scenarios as of an edition. What one edition has never changes."""
    if type(number) is not int or not 1 <= number <= EDITION:
        raise ValueError(f"there is no edition {number!r:.60}: this llmsim has the editions 1 to {EDITION}")
    return {name: bundled(name) for name in bundled_files() if bundled(name).edition <= number}


def is_named(source: ScenarioSource) -> bool:
    """Whether it is a file or a bundled scenario, which other tests may share."""
    return isinstance(source, str | PathLike)


def bare_name(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def on_disk(name: str | PathLike[str]) -> Path | None:
    """The file of that name, which may lack its suffix."""
    return next((Path(f"{name}{suffix}") for suffix in ("", *SUFFIXES) if isfile(f"{name}{suffix}")), None)


def locate(name: str | PathLike[str]) -> Path:
    """The file that a name stands for. One on disk wins over a bundled one."""
    given = str(name)
    if found := on_disk(given) or bundled_files().get(bare_name(given)):
        return found
    if isdir(given):
        raise _error(given, "this is a folder: name a file in it")
    if exists(given):  # A pipe, such as /dev/stdin.
        return Path(given)
    raise _error(given, f"no such file or bundled scenario: {nearest(given, bundled_files())}")


def nearest(name: str, known: Any) -> str:
    close = get_close_matches(bare_name(name)[:80], list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else "`llmsim list` shows the bundled ones"


def resolve(source: ScenarioSource) -> Scenario:
    """A checked scenario from any of the forms that the Python API takes."""
    if isinstance(source, str | PathLike):
        path = locate(source)
        return bundled(path.stem) if bundled_files().get(path.stem) == path else load_file(path)
    return _EMPTY if source is None else load_scenario(source)
