"""Compare a scenario with its traffic, for `verify`. The evidence is kept here, as the journal forgets."""

from collections import deque
from collections.abc import Iterable, Iterator

from llmsim.pipeline.matching import TOP_LEVEL, Entry, Rules
from llmsim.pipeline.response import Response
from llmsim.scenario.failures import failure_keys

_LISTED = 20
_TRACEBACKS = 3


class Traffic:
    def __init__(self) -> None:
        self.strays: deque[str] = deque(maxlen=5)  # Requests that the journal does not list.
        self.failed_handshake: str | None = None  # The last, whichever space its client was meant for.
        self.warnings: dict[str, None] = {}
        self.tracebacks: list[str] = []  # Of the first callbacks that failed.
        self._complaints: list[str] = []
        self._unlisted = 0
        self._fired: dict[tuple[str, str], bool] = {}  # By rule and fault.

    @property
    def fault_count(self) -> int:
        return len(self._fired)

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

    def note_faults(self, response: Response, rules: Rules, *, ended: bool) -> None:
        _note_faults(self._fired, response, rules, ended=ended)

    def note_replaced(self, rules: Rules) -> None:
        """A new scenario takes the added rules away, and must not hide that one never answered."""
        for entry in rules.entries:
            if entry.added and not entry.most_answered and (keys := failure_keys(entry.rule)):
                self.complain(_never_answered(entry, keys, "a new scenario replaced it"))

    def problems(self, rules: Rules, in_flight: Iterable[Response]) -> list[str]:
        """It changes nothing, so another thread may ask."""
        faults = self._fired.copy()
        for response in in_flight:
            _note_faults(faults, response, rules, ended=False)
        return [
            *self._complaints,
            *([f"and {self._unlisted} more like these"] if self._unlisted else []),
            *(
                f"the fault {{{fault}}} of {rule} never fired: no reply reached its place"
                for (rule, fault), fired in faults.items()
                if not fired
            ),
        ]


def _note_faults(
    fired: dict[tuple[str, str], bool], response: Response, rules: Rules, *, ended: bool
) -> None:
    """A fault of a reply that is still open may yet fire. A case's faults are its sweep's concern."""
    of_top_level = {id(fault) for fault in rules.scenario.faults}
    of_case = set() if response.laid is None else {id(fault) for fault in response.laid.faults}
    for trigger in response.playback.triggers:
        key = (TOP_LEVEL if id(trigger.fault) in of_top_level else response.rule or "", trigger.fault.summary)
        if (trigger.fired or ended) and id(trigger.fault) not in of_case:
            fired[key] = trigger.fired or fired.get(key, False)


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
