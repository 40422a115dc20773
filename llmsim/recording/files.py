"""Recordings on disk, in a state that always loads."""

import os
from collections.abc import Callable
from pathlib import Path

from llmsim import limits
from llmsim.recording.writer import RecordedRule, Recording


class RecordingFile:
    """A recording that is saved after each exchange. When it outgrows a scenario, a new file begins."""

    def __init__(
        self, path: Path, timed: bool, note: Callable[[str], object] = lambda _: None, as_script: bool = False
    ) -> None:
        self.path = self._first = path
        self.recording = Recording(timed, note, as_script)
        self._files = 1
        self._full: dict[Path, Recording] = {}
        self._saved: dict[Path, list[bytes]] = {}

    def take(self, rule: RecordedRule) -> bool:
        """False if it is left out. It may still have shown a credential that must leave the files."""
        is_kept = self.recording.take(rule)
        if is_kept and self.path in self._saved and not self.recording.fits:
            self._full[self.path], self.recording = self.recording, self.recording.split_off(rule.number)
            while self.path in self._full or self.path.exists():
                self._files += 1
                self.path = self._first.with_stem(f"{self._first.stem}-{self._files}")
        for path, recording in [*self._full.items(), (self.path, self.recording)]:
            if recording.count and self._saved.get(path) != (parts := recording.parts()):
                _save_parts(path, parts)
                self._saved[path] = parts
        return is_kept


def save(path: Path, text: str) -> None:
    _save_parts(path, [text.encode()])


def _save_parts(path: Path, parts: list[bytes]) -> None:
    """Write the whole file or leave it as it was."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        _write(path, parts)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        _write(draft, parts)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write(path: Path, parts: list[bytes]) -> None:
    with path.open("wb", buffering=limits.MIB) as file:
        file.writelines(parts)
