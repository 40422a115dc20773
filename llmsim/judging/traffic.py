"""Compare a scenario with its traffic, for `verify`. The evidence is kept here, as the journal forgets."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from threading import Lock
from typing import NamedTuple

from llmsim.faults.base import Fault
from llmsim.faults.triggers import Trigger
from llmsim.pipeline.matching import TOP_LEVEL, Entry, Rules
from llmsim.pipeline.response import Response
from llmsim.scenario.failures import failure_keys

_LISTED = 20
_TRACEBACKS = 3
_FEW_FAULTS = 1000


class Traffic:
    def __init__(self) -> None:
        self.strays: deque[str] = deque(maxlen=5)  # Requests that the journal does not list.
        self.failed_handshake: str | None = None  # The last, whichever space its client was meant for.
        self.warnings: dict[str, None] = {}
        self.tracebacks: list[str] = []  # Of the first callbacks that failed.
        self._complaints: list[str] = []
        self._unlisted = 0
        self._fired: dict[tuple[str, str], bool] = {}  # By rule and fault.
        self._unnoted: deque[_Faults] = deque()
        self._noting = Lock()

    @property
    def fault_count(self) -> int:
        return len(self._fired) + sum([len(faults.triggers) for faults in self._unnoted.copy()])

    def complain(self, problem: str) -> None:
        if len(self._complaints) < _LISTED:
            self._complaints.append(problem)
        else:
            self._unlisted += 1

    def note_traceback(self, text: str) -> None:
        if len(self.tracebacks) < _TRACEBACKS and text not in self.tracebacks:
            self.tracebacks.append(text)

    def warn(self, warning: str) -> bool:
        """Whether the warning is new."""
        is_new = warning not in self.warnings and len(self.warnings) < _LISTED
        if is_new:
            self.warnings[warning] = None
        return is_new

    def add_faults(self, response: Response, rules: Rules) -> bool:
        """Take the faults of a reply that ends. True if they are many, and wait for `note_faults`."""
        faults = _Faults.of(response, rules, ended=True)
        if self._unnoted or len(faults.triggers) + len(faults.of_top_level) > _FEW_FAULTS:
            self._unnoted.append(faults)
            return True
        faults.note(self._fired)
        return False

    def note_faults(self) -> None:
        """Any thread may."""
        with self._noting:
            while self._unnoted:
                self._unnoted[0].note(self._fired)
                self._unnoted.popleft()

    def note_replaced(self, rules: Rules) -> None:
        """A new scenario takes the added rules away, and must not hide that one never answered."""
        for entry in rules.entries:
            if entry.added and not entry.most_answered and (keys := failure_keys(entry.rule)):
                self.complain(_never_answered(entry, keys, "a new scenario replaced it"))

    def problems(self, rules: Rules, in_flight: Iterable[Response]) -> list[str]:
        """Another thread may ask."""
        self.note_faults()
        faults = self._fired.copy()
        for response in in_flight:
            _Faults.of(response, rules, ended=False).note(faults)
        return [
            *self._complaints,
            *([f"and {self._unlisted} more like these"] if self._unlisted else []),
            *(
                f"the fault {{{fault}}} of {rule} never fired: no reply reached its place"
                for (rule, fault), fired in faults.items()
                if not fired
            ),
        ]


class _Faults(NamedTuple):
    """Those of one reply that count."""

    rule: str
    triggers: list[Trigger]
    fired: list[Trigger]
    of_top_level: Sequence[Fault]
    of_case: Sequence[Fault]  # These are its sweep's concern.

    @classmethod
    def of(cls, response: Response, rules: Rules, *, ended: bool) -> "_Faults":
        """A fault of a reply that is still open may yet fire."""
        triggers, of_case = response.playback.triggers, () if response.laid is None else response.laid.faults
        fired = [trigger for trigger in triggers if trigger.fired]
        return cls(response.rule or "", triggers if ended else fired, fired, rules.scenario.faults, of_case)

    def note(self, notes: dict[tuple[str, str], bool]) -> None:
        of_top_level, of_case = {id(one) for one in self.of_top_level}, {id(one) for one in self.of_case}
        for triggers, has_fired in (self.triggers, False), (self.fired, True):
            for trigger in triggers:
                if id(trigger.fault) not in of_case:
                    rule = TOP_LEVEL if id(trigger.fault) in of_top_level else self.rule
                    key = rule, trigger.fault.summary
                    notes[key] = has_fired or notes.get(key, False)


def unused_rules(rules: Rules, *, shared: bool) -> tuple[list[str], list[str]]:
    """The problems and the warnings. Other tests may use the rest of a `shared` scenario's rules."""
    problems: list[str] = []
    warnings: list[str] = []
    any_answered = any(
        entry.most_answered for entry in (*rules.entries, rules.top) if entry.when.sees_generation
    )
    for entry, keys, catch_all in _unused_failures(rules):
        if catch_all is not None:
            why = f"{catch_all.name} comes first, and matches every request"
        else:
            why = "no request came its way" if any_answered else "no generation request was answered"
        is_for_others = entry.has_conditions or (any_answered and catch_all is None)
        is_for_others &= not (entry.when.reused and rules.scenario.needs.reused)  # It is the whole point.
        (warnings if shared and not entry.added and is_for_others else problems).append(
            _never_answered(entry, keys, why)
        )
    unspent = [
        f"{entry.name} has `times: {entry.times}` and answered {entry.most_answered}{_hint(entry)}"
        for entry in [*rules.entries]
        if entry.times is not None and entry.most_answered < entry.times
    ]
    return [*unspent, *problems], warnings


def _unused_failures(rules: Rules) -> Iterator[tuple[Entry, list[str], Entry | None]]:
    """Each rule whose failure never answered, with that failure's keys and any rule in its way."""
    catch_all = None
    for entry in [*rules.entries]:  # A rule may be added meanwhile.
        if not entry.most_answered and entry.times is None and (keys := failure_keys(entry.rule)):
            yield entry, keys, catch_all if entry.when.sees_generation else None
        if catch_all is None and not entry.has_conditions and entry.times is None:
            catch_all = entry
    if keys := failure_keys(rules.scenario):  # Rules inherit these, unless they have their own.
        used = [entry.reply for entry in (*rules.entries, rules.top) if entry.most_answered]
        if not any({*keys} & {*failure_keys(reply)} for reply in used):
            yield rules.top, keys, None


def _never_answered(entry: Entry, keys: list[str], why: str) -> str:
    return f"{entry.name} scripts a failure ({', '.join(keys)}) and never answered: {why}{_hint(entry)}"


def _hint(entry: Entry) -> str:
    needs = " (`reused: true` needs a client that sends a second request on one connection)"
    return needs if entry.when.reused else ""
