"""Captures, gathered into a scenario."""

import json
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

from llmsim import limits
from llmsim.pipeline.credentials import is_credential_header, is_worth_hiding, of_response
from llmsim.recording.capture import Capture, reply_keys
from llmsim.recording.conditions import conditions_of, telling_parameters
from llmsim.recording.masking import masked_response
from llmsim.recording.scripts import Transcript, as_scripts
from llmsim.recording.secrets import Search, Secrets
from llmsim.recording.unpacking import unpacked
from llmsim.scenario.loading import load_rule
from llmsim.scenario.mistakes import ScenarioError
from llmsim.scenario.writing import to_yaml
from llmsim.tokens.tokenizer import Tokenizer

_HEAD = b"version: 1\nrules:\n"
# Editors trim blank lines from the end of a file, and there they would be the end of a frame.
_FOOT = b"# Blank lines in a body are part of it.\n"


class RecordedRule:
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
        self.why_left_out: str | None = None
        self.data = b""  # Its YAML.
        self._source: object = None  # Of `data`.
        self._entries: dict[str, tuple[object, bytes]] = {}  # Each key's value, and the YAML of the two.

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
        if (keys, comment) == self._source:
            return
        if script:
            data = to_yaml([script]).encode()
        else:
            data = b"-" + b"".join([self.entry(key, value) for key, value in keys.items()])[1:]
        self._source, self.data = (keys, comment), comment.encode() + data

    def entry(self, key: str, value: object) -> bytes:
        """One key of the raw rule. Each is kept, so that a new `times` does not cost a long body again."""
        if key not in self._entries or self._entries[key][0] != value:
            # Behind a list, the key gets a line of its own.
            self._entries[key] = value, to_yaml([{"": [], key: value}]).partition("[]\n")[2].encode()
        return self._entries[key][1]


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
        self._rules: list[RecordedRule] = []  # By number.
        self._changed: set[str] = set()  # The `alike` of each group that must be written again.
        self._parts = [_HEAD, _FOOT]

    @property
    def text(self) -> str:
        return b"".join(self.parts()).decode()

    @property
    def fits(self) -> bool:
        return sum(map(len, self.parts())) <= limits.SCENARIO_BYTES

    def add(self, capture: Capture) -> bool:
        """False if it is left out."""
        return self.take(self.prepare(self.count + 1, capture))

    def prepare(self, number: int, capture: Capture) -> RecordedRule:
        """The costly half of `add`. Any number of threads may do this, while one does anything else."""
        asked, plain = capture.asked, unpacked(capture.received)
        sent = [] if asked is None else asked.credentials()
        self.secrets.learn(
            [*sent, *of_response(capture.received.headers, b"" if plain is None else plain.body)]
        )
        rule = self._rule_for(number, capture)
        if plain is None and any(map(is_worth_hiding, sent)):
            rule.why_left_out = (
                "llmsim cannot decompress it to look for the request's credentials. Ask for gzip"
            )
        elif mistake := rule.mistake():
            rule.why_left_out = f"no rule can hold it ({mistake})"
        elif rule.transcript is None or rule.transcript.obstacle is not None:
            for key, value in ({"when": rule.conditions.when} | rule.reply).items():
                rule.entry(key, value)
        return rule

    def take(self, rule: RecordedRule) -> bool:
        """The other half. Rules may come in any order."""
        if rule.why_left_out is not None:
            asked = rule.capture.asked
            which = "A response" if asked is None else f"The response to {asked.method} {asked.path}"
            self._note(self.masked(f"{which} is left out: {rule.why_left_out}."))
            return False
        self.count += 1
        insort(self._rules, rule, key=lambda one: one.number)
        self._changed.add(rule.alike)
        return True

    def masked(self, text: str) -> str:
        """For a line of a log."""
        return Search(self.secrets).masked(text)

    def split_off(self, number: int) -> "Recording":
        """A recording that goes on from this exchange, which this one gives up."""
        rule = next(one for one in self._rules if one.number == number)
        self._rules.remove(rule)
        self._changed.add(rule.alike)
        rest = copy(self)
        rest._rules, rest._changed = [rule], {rule.alike}
        return rest

    def parts(self) -> list[bytes]:
        """The file's bytes."""
        for at, old in enumerate(self._rules):
            if old.search.is_outdated():
                new = self._rules[at] = self._rule_for(old.number, old.capture)
                self._changed.update([old.alike, new.alike])
        if self._changed:
            self._parts = [_HEAD, *(rule.data for rule in self._written()), _FOOT]
            self._changed.clear()
        return self._parts

    def _rule_for(self, number: int, capture: Capture) -> RecordedRule:
        return RecordedRule(number, capture, self.secrets, self._timed, self._as_script)

    def _written(self) -> list[RecordedRule]:
        changed = [rule for rule in self._rules if rule.alike in self._changed]
        groups: dict[str, list[RecordedRule]] = defaultdict(list)
        for rule in changed:
            for note in rule.notes:
                self._note_once(note)
            groups[rule.alike].append(rule)
        for group in groups.values():
            _match_in_order(group)
        rules = sorted(self._rules, key=lambda rule: rule.conditions.looseness)
        if self._as_script:
            self._write_scripts(rules)
        else:
            for rule in changed:
                rule.write()
        return rules

    def _write_scripts(self, rules: list[RecordedRule]) -> None:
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


def _match_in_order(group: list[RecordedRule]) -> None:
    """Rules that differ at most in their queries. All but the last for a request answer once."""
    names = telling_parameters([rule.conditions for rule in group])
    later = set()
    for rule in reversed(group):
        query = {name: rule.conditions.query.get(name) for name in names}
        when = rule.conditions.when | ({"query": query} if query else {})
        times = {"times": 1} if (values := tuple(query.values())) in later else {}
        rule.match = {"name": f"exchange {rule.number}"} | ({"when": when} if when else {}) | times
        later.add(values)
