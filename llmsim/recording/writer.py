"""Captures, gathered into a scenario, and kept on disk in a state that always loads."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from llmsim import jsonio, limits
from llmsim.recording.capture import Capture, reply_keys, when_keys
from llmsim.recording.credentials import Secrets
from llmsim.scenario.writing import to_yaml

_HEAD = "version: 1\nrules:\n"
# Editors trim blank lines from the end of a file, and there they would be the end of a frame.
_FOOT = "# Blank lines in a body are part of it.\n"
_DEEPEST = limits.NESTING - 10  # A request's body sits a few levels down in its rule.


@dataclass
class _Rule:
    match: dict[str, Any]  # Its name and `when`.
    reply: dict[str, Any]
    text: str = field(init=False)
    size: int = field(init=False)  # Of the text, in bytes.

    def __post_init__(self) -> None:
        self._write(self.match | self.reply)

    def answer_once(self) -> None:
        self._write(self.match | {"times": 1} | self.reply)

    def _write(self, keys: dict[str, Any]) -> None:
        self.text = to_yaml([keys])
        self.size = len(self.text.encode())


class Recording:
    """Equal requests get their replies in the recorded order, and the last one from then on."""

    def __init__(self, timed: bool = False) -> None:
        self.count = 0
        self.secrets = Secrets()
        self._timed = timed
        self._rules: list[_Rule] = []
        self._latest: dict[str, _Rule] = {}  # By `when`.

    @property
    def text(self) -> str:
        return "".join([_HEAD, *(rule.text for rule in self._rules), _FOOT])

    @property
    def fits(self) -> bool:
        return len(_HEAD + _FOOT) + sum(rule.size for rule in self._rules) <= limits.SCENARIO_BYTES

    def add(self, capture: Capture) -> None:
        self.count += 1
        asked, when = capture.asked, {}
        if asked is not None:
            body = _parsed(asked.body)
            self.secrets.learn(asked, body)
            kept = {
                key: value for key, value in self.secrets.without(body).items() if _depth(value) < _DEEPEST
            }
            path = unquote(asked.target.partition("?")[0]).partition("?")[0]
            when = {"when": when_keys(self.secrets.masked(path), asked.method, kept, len(kept) == len(body))}
        bodiless = asked is not None and asked.method == "HEAD"
        reply = reply_keys(self.secrets.cleaned(capture.received), self._timed, bodiless)
        rule, key = _Rule({"name": f"exchange {self.count}", **when}, reply), json.dumps(when, sort_keys=True)
        if key in self._latest:
            self._latest[key].answer_once()
        self._latest[key] = rule
        self._rules.append(rule)

    def keep_only_the_last(self) -> None:
        self._rules = self._rules[-1:]
        self._latest = {key: rule for key, rule in self._latest.items() if rule is self._rules[0]}


class RecordingFile:
    """A recording that is saved after each exchange. When it outgrows a scenario, a new file begins."""

    def __init__(self, path: Path, timed: bool) -> None:
        self.path = self._first = path
        self.recording = Recording(timed)
        self._files = 1
        self._saved = False

    def add(self, capture: Capture) -> None:
        self.recording.add(capture)
        if self._saved and not self.recording.fits:
            self.recording.keep_only_the_last()
            while self.path.exists():
                self._files += 1
                self.path = self._first.with_stem(f"{self._first.stem}-{self._files}")
        save(self.path, self.recording.text)
        self._saved = True


def save(path: Path, text: str) -> None:
    """Write the whole file or leave it as it was."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
        path.write_bytes(text.encode())
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        value = jsonio.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
