"""Captures, gathered into a scenario, and kept on disk in a state that always loads."""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path
from typing import Any

from llmsim import limits
from llmsim.recording.capture import Capture, reply_keys
from llmsim.recording.conditions import conditions_of, telling_parameters
from llmsim.recording.credentials import is_credential_header, issued_in, sent_in
from llmsim.recording.masking import masked_response
from llmsim.recording.scripts import Transcript, as_scripts
from llmsim.recording.secrets import Search, Secrets, is_worth_hiding
from llmsim.recording.unpacking import unpacked
from llmsim.scenario.loading import load_rule
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.writing import to_yaml
from llmsim.tokens.tokenizer import Tokenizer

_HEAD = "version: 1\nrules:\n"
# Editors trim blank lines from the end of a file, and there they would be the end of a frame.
_FOOT = "# Blank lines in a body are part of it.\n"


class _Rule:
    """An exchange without the credentials that were known when this was made."""

    def __init__(self, number: int, capture: Capture, secrets: Secrets, timed: bool, as_script: bool) -> None:
        self.number, self.capture, self.search = number, capture, Search(secrets)
        self.conditions = conditions_of(capture, self.search)
        received = masked_response(capture.received, self.search)
        self.alike = json.dumps(self.conditions.when, sort_keys=True)  # Equal for rules that may compete.
        bodiless = capture.asked is not None and capture.asked.method == "HEAD"
        self.reply = reply_keys(received, timed, bodiless)
        self.notes = [*self._notes()]
        self.transcript = Transcript(capture, received, self.conditions.when, timed) if as_script else None
        self.match: dict[str, Any] = {}  # Its name, `when` and `times`.
        self._source: object = None  # Of `text`.
        self.text, self.size = "", 0

    def _notes(self) -> Iterator[str]:
        """Those that name no exchange are told once for all."""
        for key in self.conditions.masked_keys:
            yield f"A request's {key!r:.60} holds a credential. It is written as asterisks, which match any."
        for name, value in self.capture.received.headers:
            if is_credential_header(name, value):
                shown = self.search.masked(name).lower()
                yield f"The response header {shown!r:.60} is left out, since it holds a credential."
        for gap in self.conditions.gaps:
            yield f"Exchange {self.number}: {gap}."
        if self.search.has_found:
            yield f"Exchange {self.number}: It repeats a credential, which is written as asterisks."

    def mistake(self) -> str | None:
        """Why a scenario with it would not load."""
        try:
            load_rule({"when": self.conditions.when} | self.reply, Tokenizer())
        except ScenarioError as error:
            return error.lines[0].removeprefix("rule: ")
        return None

    def write(self, script: dict[str, Any] | None = None, comment: str = "") -> None:
        """A `script` is a whole rule, which stands in for the raw one."""
        keys = script or self.match | self.reply
        if (keys, comment) != self._source:
            self._source, self.text = (keys, comment), comment + to_yaml([keys])
            self.size = len(self.text.encode())


class Recording:
    """Equal requests get their replies in the recorded order, and the last one from then on.

    The captures are kept, since a later exchange may show that an earlier one holds a credential.
    """

    def __init__(
        self, timed: bool = False, note: Callable[[str], object] = lambda _: None, as_script: bool = False
    ) -> None:
        """`note` hears of what is left out or changed, at the latest when `text` is read."""
        self.count = 0
        self.secrets = Secrets()
        self._timed, self._note, self._as_script = timed, note, as_script
        self._noted: set[str] = set()
        self._rules: list[_Rule] = []

    @property
    def text(self) -> str:
        return "".join([_HEAD, *(rule.text for rule in self._written()), _FOOT])

    @property
    def fits(self) -> bool:
        return len(_HEAD + _FOOT) + sum(rule.size for rule in self._written()) <= limits.SCENARIO_BYTES

    def add(self, capture: Capture) -> bool:
        """False if it is left out."""
        asked, plain = capture.asked, unpacked(capture.received)
        sent = [] if asked is None else sent_in(asked)
        self.secrets.learn([*sent, *issued_in(capture.received, b"" if plain is None else plain.body)])
        rule = self._rule_for(self.count + 1, capture)
        if plain is None and any(map(is_worth_hiding, sent)):
            why = "llmsim cannot decompress it to look for the request's credentials. Ask for gzip"
        elif mistake := rule.mistake():
            why = f"no rule can hold it ({mistake})"
        else:
            self.count += 1
            self._rules.append(rule)
            return True
        which = "A response" if asked is None else f"The response to {asked.method} {asked.path}"
        self._note(self.masked(f"{which} is left out: {why}."))
        return False

    def masked(self, text: str) -> str:
        """For a line of a log."""
        return Search(self.secrets).masked(text)

    def split_off_the_last(self) -> "Recording":
        """A recording that goes on from the last exchange, which this one gives up."""
        rest = copy(self)
        rest._rules = [self._rules.pop()]
        return rest

    def _rule_for(self, number: int, capture: Capture) -> _Rule:
        return _Rule(number, capture, self.secrets, self._timed, self._as_script)

    def _written(self) -> list[_Rule]:
        groups: dict[str, list[_Rule]] = defaultdict(list)
        for at, rule in enumerate(self._rules):
            if rule.search.is_outdated():
                rule = self._rules[at] = self._rule_for(rule.number, rule.capture)
            for note in rule.notes:
                self._note_once(note)
            groups[rule.alike].append(rule)
        for group in groups.values():
            _match_in_order(group)
        rules = sorted(self._rules, key=lambda rule: rule.conditions.looseness)
        if self._as_script:
            self._write_scripts(rules)
        else:
            for rule in rules:
                rule.write()
        return rules

    def _write_scripts(self, rules: list[_Rule]) -> None:
        scripts = as_scripts([(rule.transcript, rule.match) for rule in rules if rule.transcript])
        for rule, script in zip(rules, scripts, strict=True):
            if isinstance(script, str):
                self._note_once(note := self.masked(f"Exchange {rule.number} stays a raw body: {script}."))
                rule.write(comment=f"# {note}\n")
            else:
                rule.write(script)

    def _note_once(self, note: str) -> None:
        if note not in self._noted:
            self._noted.add(note)
            self._note(note)


def _match_in_order(group: list[_Rule]) -> None:
    """Rules that differ at most in their queries. All but the last for a request answer once."""
    names = telling_parameters([rule.conditions for rule in group])
    later = set()
    for rule in reversed(group):
        query = {name: rule.conditions.query.get(name) for name in names}
        when = rule.conditions.when | ({"query": query} if query else {})
        times = {"times": 1} if (values := tuple(query.values())) in later else {}
        rule.match = {"name": f"exchange {rule.number}"} | ({"when": when} if when else {}) | times
        later.add(values)


class RecordingFile:
    """A recording that is saved after each exchange. When it outgrows a scenario, a new file begins."""

    def __init__(
        self, path: Path, timed: bool, note: Callable[[str], object] = lambda _: None, as_script: bool = False
    ) -> None:
        self.path = self._first = path
        self.recording = Recording(timed, note, as_script)
        self._files = 1
        self._full: dict[Path, Recording] = {}
        self._saved: dict[Path, int] = {}  # The hash of each file's text.

    def add(self, capture: Capture) -> bool:
        """False if it is left out. It may still have shown a credential that must leave the files."""
        is_kept = self.recording.add(capture)
        if is_kept and self.path in self._saved and not self.recording.fits:
            self._full[self.path], self.recording = self.recording, self.recording.split_off_the_last()
            while self.path in self._full or self.path.exists():
                self._files += 1
                self.path = self._first.with_stem(f"{self._first.stem}-{self._files}")
        for path, recording in [*self._full.items(), (self.path, self.recording)]:
            if recording.count and self._saved.get(path) != hash(text := recording.text):
                save(path, text)
                self._saved[path] = hash(text)
        return is_kept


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
