"""Find scenarios: files, folders of files, and the bundled ones by name."""

from difflib import get_close_matches
from functools import cache
from os import PathLike
from os.path import exists, isdir, isfile
from pathlib import Path
from typing import Any

from llmsim.scenario.loading import load_file, load_scenario
from llmsim.scenario.mistakes import Mistake, ScenarioError
from llmsim.scenario.schema import Scenario

ScenarioSource = str | PathLike[str] | dict[str, Any] | Scenario | None
SUFFIXES = (".yaml", ".yml", ".json")


def files_in(folder: Path) -> dict[str, Path]:
    """A folder's scenario files, by name."""
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file():
            if path.stem in files:
                raise ScenarioError(
                    str(path), [Mistake(0, f"{files[path.stem].name} has the same name: rename one")]
                )
            files[path.stem] = path
    return files


@cache
def bundled_files() -> dict[str, Path]:
    installed = Path(__file__).parent / "bundled"
    return files_in(installed if installed.is_dir() else Path(__file__).parents[2] / "scenarios")


@cache
def bundled(name: str) -> Scenario:
    return load_file(bundled_files()[name])


def bare_name(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def locate(name: str | PathLike[str]) -> Path:
    """The file that a name stands for. One on disk wins over a bundled one."""
    given = str(name)
    for candidate in (given, *(given + suffix for suffix in SUFFIXES)):
        if isfile(candidate):
            return Path(candidate)
    if bare_name(given) in bundled_files():
        return bundled_files()[bare_name(given)]
    if isdir(given):
        raise ScenarioError(given, [Mistake(0, "this is a folder: name a file in it")])
    if exists(given):  # A pipe, such as /dev/stdin.
        return Path(given)
    raise ScenarioError(
        given, [Mistake(0, f"no such file or bundled scenario: {nearest(given, bundled_files())}")]
    )


def nearest(name: str, known: Any) -> str:
    close = get_close_matches(bare_name(name)[:80], list(known), n=1)
    return f"did you mean `{close[0]}`?" if close else "`llmsim list` shows the bundled ones"


def resolve(source: ScenarioSource) -> Scenario:
    """A checked scenario from any of the forms that the Python API takes."""
    if isinstance(source, str | PathLike):
        path = locate(source)
        return bundled(path.stem) if bundled_files().get(path.stem) == path else load_file(path)
    return load_scenario({} if source is None else source)
