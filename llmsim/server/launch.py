"""What `serve --scenario` names, and `--watch`: load its files again when they change."""

import asyncio
from pathlib import Path

from llmsim.scenario.library import locate, scenario_files
from llmsim.scenario.loading import load_file, load_scenario
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.schema import Scenario
from llmsim.server.clock import sleep
from llmsim.server.hub import ROOT, Hub
from llmsim.server.log import LOG

_INTERVAL = 0.1
_ROOT_FILE = "default"

Stamp = tuple[int, ...] | None


class Launch:
    """A file or a bundled name, served at the root, or a folder whose files become spaces."""

    def __init__(self, given: str | None) -> None:
        self._folder = Path(given) if given and Path(given).is_dir() else None
        self._file = locate(given) if given and self._folder is None else None
        self._stamps: dict[str, Stamp] = {}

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
            self._stamps[name] = _stamp(path)
            try:
                known[name] = load_file(path)
            except ScenarioError as error:
                errors.append(error)
        if errors:
            raise ScenarioError.of_lines([line for error in errors for line in error.lines])
        root = next((scenario for name, scenario in known.items() if self._is_root(name)), None)
        return root or load_scenario(_signpost(known) if known else {}), known

    async def watch(self, hub: Hub) -> None:
        seen, complaint = dict(self._stamps), ""
        while True:
            await sleep(_INTERVAL)
            try:
                files, complaint = self._files(), ""
            except ScenarioError as error:
                if str(error) != complaint:
                    LOG.error("%s", complaint := str(error))
                continue
            for name, path in files.items():
                stamp = _stamp(path)
                # An editor saves in several steps, so wait until the file has been still for one interval.
                if stamp == seen.get(name) and stamp != self._stamps.get(name):
                    self._stamps[name] = stamp
                    await self._reload(hub, name, path)
                seen[name] = stamp

    async def _reload(self, hub: Hub, name: str, path: Path) -> None:
        try:
            scenario = await asyncio.to_thread(load_file, path)
        except ScenarioError as error:
            LOG.error("%s\nThe scenario in force stays.", error)
            return
        hub.launch(name, scenario)
        if self._is_root(name):
            hub.launch(ROOT, scenario)
        LOG.info("Loaded %s again.", path)


def _signpost(known: dict[str, Scenario]) -> dict[str, object]:
    """The root of a folder without a default file. An answer there would hide a forgotten prefix."""
    example = next(iter(known))
    message = f"llmsim serves a folder: use a space such as /s/{example}/v1, or add {_ROOT_FILE}.yaml."
    return {"rules": {"name": "no space", "http": {"status": 404, "message": message}}}


def _stamp(path: Path) -> Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
