"""What `serve --scenario` names, and `--watch`: load its files again when they change."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from llmsim import limits
from llmsim.scenario.library import locate, scenario_files
from llmsim.scenario.loading import load_file, load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.schema import Scenario
from llmsim.server.clock import sleep
from llmsim.server.collector import as_load
from llmsim.server.hub import ROOT, Hub
from llmsim.server.log import LOG
from llmsim.server.workers import aside

_INTERVAL = 0.1
_ROOT_FILE = "default"

Stamp = tuple[int, ...] | None


class _Read(NamedTuple):
    """A file as it was when it was last read."""

    path: Path
    stamp: Stamp
    digest: int | None


class Launch:
    """A file or a bundled name, served at the root, or a folder whose files become spaces."""

    def __init__(self, given: str | None) -> None:
        self._folder = Path(given) if given and Path(given).is_dir() else None
        self._file = locate(given) if given and self._folder is None else None
        self._read: dict[str, _Read] = {}

    def _files(self) -> dict[str, Path]:
        if self._folder is not None:
            return scenario_files(self._folder)
        return {} if self._file is None else {self._file.stem: self._file}

    def _is_root(self, name: str) -> bool:
        return self._folder is None or name == _ROOT_FILE

    def load(self) -> tuple[Scenario, dict[str, Scenario]]:
        """The root's scenario, and all the files' by name. Raises the mistakes of every file at once."""
        known: dict[str, Scenario] = {}
        errors: list[ScenarioError] = []
        for name, path in self._files().items():
            self._read[name] = _Read(path, _stamp(path), _digest(path))
            try:
                known[name] = load_file(path)
            except ScenarioError as error:
                errors.append(error)
        if errors:
            raise ScenarioError.of_lines([line for error in errors for line in error.lines])
        root = next((scenario for name, scenario in known.items() if self._is_root(name)), None)
        return root or load_scenario(_signpost(known) if known else {}), known

    async def watch(self, hub: Hub) -> None:
        seen, complaint = {name: read.stamp for name, read in self._read.items()}, ""
        while True:
            await sleep(_INTERVAL)
            files = {name: read.path for name, read in self._read.items()}
            try:
                files, complaint = files | self._files(), ""
            except ScenarioError as error:
                if str(error) != complaint:
                    LOG.error("%s", complaint := str(error))
            # An editor saves in several steps, so wait until a file has been still for one interval.
            before, seen = seen, {name: _stamp(path) for name, path in files.items()}
            for name, stamp in seen.items():
                if name in before and stamp == before[name]:
                    await self._follow(hub, name, files[name], stamp)

    async def _follow(self, hub: Hub, name: str, path: Path, stamp: Stamp) -> None:
        last = self._read.get(name)
        if stamp is None and self._folder is not None:
            await self._remove(hub, name, path)
        elif last is None or stamp != last.stamp:
            self._read[name] = now = _Read(path, stamp, _digest(path))
            # Kubernetes swaps every file of a ConfigMap when one changes.
            if last is None or now.digest != last.digest:
                await self._reload(hub, name, path)

    async def _remove(self, hub: Hub, name: str, path: Path) -> None:
        self._read.pop(name, None)
        hub.known.pop(name, None)
        if name in hub.spaces:
            hub.remove(name)
        if self._is_root(name):
            await hub.launch_again(ROOT, load_scenario(_signpost(hub.known)))
        LOG.warning("%s is gone, and so is its space.", path)

    async def _reload(self, hub: Hub, name: str, path: Path) -> None:
        try:
            scenario = await aside(partial(as_load, load_file, path))
        except ScenarioError as error:
            LOG.error("%s\nThe scenario in force stays.", error)
            return
        await hub.launch_again(name, scenario)
        if self._is_root(name):
            await hub.launch_again(ROOT, scenario)
        LOG.info("Loaded %s again.", path)


def _signpost(known: dict[str, Scenario]) -> dict[str, object]:
    """The root of a folder without a default file. An answer there would hide a forgotten prefix."""
    example = next(iter(known), "NAME")
    message = f"llmsim serves a folder: use a space such as /s/{example}/v1, or add {_ROOT_FILE}.yaml."
    return {"rules": {"name": "no space", "http": {"status": 404, "message": message}}}


def _stamp(path: Path) -> Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino


def _digest(path: Path) -> int | None:
    try:
        with path.open("rb") as file:
            return hash(file.read(limits.SCENARIO_BYTES + 1))
    except OSError:
        return None
