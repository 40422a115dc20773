"""Which rule answers a request."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from threading import Lock
from typing import Any
from urllib.parse import parse_qsl

from llmsim import jsonio
from llmsim.caching import cached_property
from llmsim.faults.base import Fault
from llmsim.generation.request import ParsedRequest
from llmsim.generation.script import Script
from llmsim.journal import Request
from llmsim.pipeline import cost
from llmsim.pipeline.masks import fits_masked
from llmsim.protocols.parsing import model_and_stream
from llmsim.scenario.defaults import choice_of, with_defaults
from llmsim.scenario.patterns import read_pattern
from llmsim.scenario.schema import Reply, Rule, Scenario, When
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.wire.http import HttpRequest, Refusal, is_credential
from llmsim.wire.routes import ALIASES, EMBEDDINGS, embeddings_parameters

TOP_LEVEL = "top level"

Callback = Callable[[Request], object]  # A test's own function, which returns a string or reply keys.
_TESTED = (
    "path method protocol model stream reused contains regex system tool_result tool_result_contains turn"
)


class Subject:
    """A request as rules see it. `request` is None unless it is a generation request that parsed."""

    def __init__(self, http: HttpRequest, request: ParsedRequest | None, prompt: int | None = None) -> None:
        """With a `prompt`, rules see only that one of a batch."""
        self.http = http
        self.request = request
        self.prompt = prompt

    @cached_property
    def body(self) -> Any:
        if self.request is not None:
            return self.request.body
        try:
            return jsonio.loads(self.http.body)
        except ValueError:
            return None

    @cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.http.query, keep_blank_values=True))

    @cached_property
    def asks(self) -> list[str]:
        """The user's messages, or else the prompt."""
        turns = [] if self.request is None else self.request.turns
        return [turn.text for turn in turns if turn.role == "user"] or [self.get("contains")]

    def get(self, key: str) -> Any:
        """The request's value for a `when` key."""
        request = self.request
        if key in ("path", "method", "reused"):
            return getattr(self.http, key)
        if key in ("contains", "regex"):
            if request is None:
                return ""
            return request.asked if self.prompt is None else request.prompts[self.prompt].text
        if key == "system":
            return request.system if request else ""
        if key in ("model", "stream") and request is None:
            model, stream = model_and_stream(self.body)
            in_path = embeddings_parameters(self.http.path) or {}
            return in_path.get("deployment", model) if key == "model" else stream
        if key == "protocol" and request is None:
            return None if embeddings_parameters(self.http.path) is None else EMBEDDINGS
        if key == "tool_result":
            return [result.tool for result in request.tool_results] if request else []
        if key == "tool_result_contains":
            return [result.text for result in request.tool_results] if request else []
        return getattr(request, key, None)


class _Batch:
    """A request's prompts together, so that a rule which matches none need not try each."""

    def __init__(self, subjects: list[Subject]) -> None:
        self.seen: list[tuple[Subject, dict[str, Any]]] = [(subject, {}) for subject in subjects]
        self.text = "\n".join([subject.get("contains") for subject in subjects])
        self.last_asked = {subject.asks[-1] for subject in subjects}


def _holds(key: str, wanted: Any, got: Any) -> bool:
    if key in ("contains", "system"):
        return wanted in got
    if key == "tool_result_contains":
        return any(wanted in text for text in got)
    if key == "regex":
        return bool(wanted.is_in(got))
    if key == "protocol":
        return got in wanted
    if key == "path":
        return wanted in (got, ALIASES.get(got))
    if key == "tool_result":
        return wanted == bool(got) if isinstance(wanted, bool) else wanted in got
    return bool(wanted == got)


class Entry:
    """A rule in force, and its counters."""

    callback: Callback | None = None
    origin: "Entry | None" = None  # The rule in force, if this is its answer to one request.
    by_prompt: Sequence["Entry"] = ()  # If it stands for several rules that share a batch.

    def __init__(
        self, name: str, rule: Reply, scenario: Reply, tokenizer: Tokenizer, *, added: bool = False
    ) -> None:
        self.name = name
        self.rule = rule  # As it was written, without the top level's defaults.
        self.added = added  # While the scenario ran.
        self.when = rule.when if isinstance(rule, Rule) else When.model_construct()
        self.times = rule.times if isinstance(rule, Rule) else None
        self.answered = 0
        self.matched = 0
        self._most_answered = 0  # Before the counters last started over.
        self.sees_other_routes = self.when.path is not None or self.when.sees_embeddings
        self.counted = (self.when.nth, self.when.every, self.when.chance) != (None, None, None)
        self.pattern = None if self.when.regex is None else read_pattern(self.when.regex)
        self._tests = [
            (key, self.pattern if key == "regex" else wanted)
            for key in _TESTED.split()
            if (wanted := getattr(self.when, key)) is not None
        ]
        self._scenario, self._tokenizer = scenario, tokenizer

    @cached_property
    def reply(self) -> Reply:
        return self.rule if self.rule is self._scenario else with_defaults(self.rule, self._scenario)

    @cached_property
    def scripts(self) -> list[Script]:
        return [
            Script(choice_of(self.reply, i), self._tokenizer) for i in range(len(self.reply.choices) or 1)
        ]

    @cached_property
    def is_large(self) -> bool:
        return cost.is_large(self.reply)

    @cached_property
    def has_faults(self) -> bool:
        return any(one.faults for one in (self.reply, *self.reply.choices))

    def with_reply(self, reply: Reply) -> "Entry":
        """This rule, as it answers one request."""
        entry = copy(self)
        entry.reply, entry.callback, entry.origin = reply, None, self.origin or self
        for worked_out in ("scripts", "is_large", "has_faults"):
            vars(entry).pop(worked_out, None)
        return entry

    def faults(self, choices: int) -> list[tuple[Fault, int | None]]:
        """The reply's faults, each with the one choice that it is confined to, if it is."""
        found: list[tuple[Fault, int | None]] = [(fault, None) for fault in self.reply.faults]
        if own := self.reply.choices:
            # A choice that was not asked for keeps its faults, so that they are reported as unfired.
            found += [(fault, i) for i in range(max(choices, len(own))) for fault in own[i % len(own)].faults]
        return found

    @property
    def spent(self) -> bool:
        return self.times is not None and self.answered >= self.times

    @property
    def most_answered(self) -> int:
        return max(self.answered, self._most_answered)

    @property
    def has_conditions(self) -> bool:
        return bool(self.when.model_fields_set)

    def rearm(self) -> None:
        self._most_answered, self.answered, self.matched = self.most_answered, 0, 0

    def matches(self, subject: Subject, known: dict[str, Any]) -> bool:
        """`known` keeps the request's values from one rule to the next."""
        for key, wanted in self._tests:
            if key not in known:
                known[key] = subject.get(key)
            if not _holds(key, wanted, known[key]):
                return False
        when = self.when
        if when.tool_result_contains is not None and isinstance(when.tool_result, str):  # In one result.
            results = zip(known["tool_result"], known["tool_result_contains"], strict=True)
            if not any(
                tool == when.tool_result and when.tool_result_contains in text for tool, text in results
            ):
                return False
        return (
            not (when.asks or when.headers or when.query or when.body or when.exact)
            or next(self._map_differences(subject), None) is None
        )

    def may_match(self, batch: _Batch) -> bool:
        """False only if no prompt matches. All the other conditions are the same for each."""
        when, (subject, known) = self.when, batch.seen[0]
        for key, wanted in self._tests:
            if key not in known:
                known[key] = subject.get(key)
            if key not in ("contains", "regex") and not _holds(key, wanted, known[key]):
                return False
        return (
            (when.contains or "") in batch.text
            and (self.pattern is None or self.pattern.needs in batch.text)
            and (not when.asks or when.masked or when.asks[-1] in batch.last_asked)
            and all(about == "asks" for about, _, _ in self._map_differences(subject))
        )

    def differences(self, subject: Subject, known: dict[str, Any]) -> list[tuple[str, Any, Any]]:
        """What each condition that fails is about, wants and got."""
        known |= {key: subject.get(key) for key, _ in self._tests if key not in known}
        failed = [key for key, wanted in self._tests if not _holds(key, wanted, known[key])]
        return [
            *[(key, getattr(self.when, key), known[key]) for key in failed],
            *self._map_differences(subject),
        ]

    def _map_differences(self, subject: Subject) -> Iterator[tuple[str, Any, Any]]:
        for name, value in self.when.headers.items():
            yield from _named_difference("header", name, value, subject.http.headers.get(name.lower()))
        for name, wanted in self.when.query.items():
            yield from _named_difference("query", name, wanted, subject.query.get(name))
        fits = fits_masked if self.when.masked else jsonio.same
        if (asks := self.when.asks) and not fits(asks, last := subject.asks[-len(asks) :]):
            yield "asks", asks, last
        for pointer, wanted in self.when.body.items():
            got = jsonio.find(subject.body, pointer)
            if not fits(wanted, None if got is jsonio.MISSING else got):
                yield f"body {pointer}", wanted, got
        if self.when.exact and isinstance(subject.body, dict):
            named = {"/" + pointer.split("/")[1] for pointer in self.when.body}
            for key, got in subject.body.items():
                if got is not None and (pointer := jsonio.pointer_to(key)) not in named:
                    yield f"body {pointer}", None, got

    def has_its_turn(self, number: int, seed: Seed) -> bool:
        """For its match of that number."""
        when = self.when
        if when.every is not None:
            if number % when.every != (when.nth or 0) % when.every:
                return False
        elif when.nth not in (None, number):
            return False
        return when.chance is None or seed.fraction(f"chance {self.name!a}") < when.chance


def _is_due(entry: Entry, numbers: dict[Entry, int], seed: Seed) -> bool:
    """`numbers` has the request's number among the matches of each rule that counts them."""
    return not entry.counted or (entry in numbers and entry.has_its_turn(numbers[entry], seed))


def _named_difference(
    kind: str, name: str, wanted: str | None, got: str | None
) -> Iterator[tuple[str, Any, Any]]:
    if got != wanted:
        if is_credential(name):
            wanted, got = wanted and "***", got and "***"
        yield f"{kind} {name}", wanted, jsonio.MISSING if got is None else got


def _difference(key: str, wanted: Any, got: Any) -> str:
    shown = "nothing" if got is jsonio.MISSING else _brief(got)
    if key == "reused":
        shown = "a connection that has served a request before" if got else "a connection's first request"
    return f"{key}: wants {_brief(wanted)}, got {shown}"


def _brief(value: Any) -> str:
    text = jsonio.dumps(value).decode()
    return text if len(text) <= 120 else f"{text[:117]}..."


class Rules:
    """A scenario's rules, and those added while it runs, in the order in which they are tried."""

    def __init__(self, scenario: Scenario, tokenizer: Tokenizer) -> None:
        self.scenario, self._tokenizer = scenario, tokenizer
        self.entries = [
            Entry(rule.name or f"rules[{index}]", rule, scenario, tokenizer)
            for index, rule in enumerate(scenario.rules)
        ]
        self.top = Entry(TOP_LEVEL, scenario, scenario, tokenizer)
        self.paths: set[str | None] = set()  # The routes that rules name.
        self._top_has_answer = scenario.scripts_output or scenario.http.body is not None
        self._counted: list[Entry] = []
        self.reads_prompts = False  # So the prompts of a batch may match different rules.
        self.pattern_weight = 0  # Of all the rules' patterns together.
        self._has_generation_rules = self._sees_embeddings = False
        self._added = self._added_with_times = 0
        self._counting = Lock()  # A costly request is matched on another thread.
        for entry in self.entries:
            self._index(entry)

    def _index(self, entry: Entry) -> None:
        self.paths.add(entry.when.path)
        self._sees_embeddings |= entry.when.sees_embeddings
        if entry.counted:
            self._counted.append(entry)
        self.reads_prompts |= bool(entry.when.asks) or (entry.when.contains, entry.when.regex) != (None, None)
        if entry.pattern is not None:
            self.pattern_weight += entry.pattern.weight
        self._has_generation_rules |= entry.when.sees_generation

    def names_route(self, path: str) -> bool:
        """Whether a rule may be for this path, though nothing is generated there."""
        return path in self.paths or (self._sees_embeddings and embeddings_parameters(path) is not None)

    def add(self, rule: Rule, callback: Callback | None = None) -> Entry:
        entry = Entry(rule.name or f"added[{self._added}]", rule, self.scenario, self._tokenizer, added=True)
        entry.callback = callback
        self.entries.insert(self._added_with_times, entry)
        self._added += 1
        self._added_with_times += rule.times is not None
        self._index(entry)
        return entry

    def rearm(self) -> None:
        """Start `times`, `nth` and `every` over."""
        for entry in self.entries:
            entry.rearm()

    def match(self, subject: Subject, seed: Seed) -> Entry | None:
        """The rule that answers, with the request counted. Only rules that name another route see it."""
        if not self.entries and subject.request is not None:
            self.top.answered += 1
            return self.top
        known: dict[str, Any] = {}
        numbers = self._count(self._counted, [(subject, known)]) if self._counted else {}
        entry = self._first(subject, known, numbers, seed)
        while entry is not None and not self._spend([entry]):
            entry = self._first(subject, known, numbers, seed)
        return entry

    def match_each(self, subjects: list[Subject], seed: Seed) -> list[Entry | None]:
        """The rule for each prompt of one request. A rule counts the request once, if all find a rule."""
        batch = _Batch(subjects)
        numbers = self._count([entry for entry in self._counted if entry.may_match(batch)], batch.seen)
        while True:
            found = self._firsts(batch, numbers, seed)
            if None in found or self._spend([*filter(None, set(found))]):
                return found

    def _firsts(self, batch: _Batch, numbers: dict[Entry, int], seed: Seed) -> list[Entry | None]:
        found, waiting = [self._last_resort] * len(batch.seen), dict(enumerate(batch.seen))
        for entry in self.entries:
            if waiting and not entry.spent and _is_due(entry, numbers, seed) and entry.may_match(batch):
                for index in [index for index, seen in waiting.items() if entry.matches(*seen)]:
                    found[index] = entry
                    del waiting[index]
        return found

    @property
    def _last_resort(self) -> Entry | None:
        """For a generation request."""
        return self.top if self._top_has_answer or not self._has_generation_rules else None

    def _spend(self, entries: list[Entry]) -> bool:
        """Count an answer of each. False if another request has just had the last of one's `times`."""
        with self._counting:
            for entry in entries:
                if entry.spent:
                    return False
            for entry in entries:
                entry.answered += 1
        return True

    def _count(self, entries: list[Entry], seen: list[tuple[Subject, dict[str, Any]]]) -> dict[Entry, int]:
        """`nth` and `every` count all the requests that match, also those that an earlier rule answers."""
        generation, numbers = seen[0][0].request is not None, {}
        for entry in entries:
            if (generation or entry.sees_other_routes) and any(entry.matches(*one) for one in seen):
                with self._counting:
                    numbers[entry] = entry.matched = entry.matched + 1
        return numbers

    def _first(
        self, subject: Subject, known: dict[str, Any], numbers: dict[Entry, int], seed: Seed
    ) -> Entry | None:
        generation = subject.request is not None
        for entry in self.entries:
            if (
                not (generation or entry.sees_other_routes)
                or not entry.matches(subject, known)
                or entry.spent
            ):
                continue
            if _is_due(entry, numbers, seed):
                return entry
        return self._last_resort if generation else None

    def unmatched(self, subject: Subject) -> Refusal:
        known: dict[str, Any] = {}

        def distance(entry: Entry) -> tuple[bool, int]:
            return entry.when.path not in (None, subject.http.path), len(entry.differences(subject, known))

        nearest = min([entry for entry in self.entries if entry.when.sees_generation], key=distance)
        if differences := nearest.differences(subject, known):
            why = "; ".join([_difference(*difference) for difference in differences])
        elif not nearest.matches(subject, {}):
            why = "that text is in the result of another tool"
        elif nearest.spent:
            why = f"its times: {nearest.times} is spent"
        else:
            why = f"by nth, every or chance it passed over this request, its match number {nearest.matched}"
        fix = "Add a rule, or script `text` or `tokens` at the top level."
        what = "this request" if subject.prompt is None else f"prompt {subject.prompt + 1} of this request"
        return Refusal(
            404,
            f"llmsim: no rule matches {what}. Nearest is {nearest.name} ({why}). {fix}",
            "unmatched",
        )
