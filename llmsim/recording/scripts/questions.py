"""Which requests a script answers: those that put the same question, on any protocol."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.pipeline.examples import parsed
from llmsim.pipeline.masks import MASK
from llmsim.pipeline.matching import Entry, Subject
from llmsim.protocols.building import ExampleRequest
from llmsim.scenario.schema import Rule
from llmsim.tokens.tokenizer import Tokenizer


class _Condition:
    """One key of a `when`, tried as the server would try it."""

    def __init__(self, key: str, value: Any) -> None:
        self.key, self.value, self.is_masked = key, value, MASK in repr(value)
        rule = Rule.model_validate({"when": {key: value, "masked": self.is_masked}})
        self._entry = Entry("", rule, rule, Tokenizer())

    def holds_for(self, question: "Question") -> bool:
        return any(self._entry.matches(subject, {}) for subject in question.subjects)


class Question:
    """A recorded request. Rules are tried on it as it was sent, and written from it without credentials."""

    def __init__(self, sent: ExampleRequest, request: ParsedRequest, saved_body: Json) -> None:
        """`saved_body` is the `when.body` of its raw rule."""
        http, body = sent.as_http(), Json()
        for pointer, value in saved_body.items():
            jsonio.put(body, pointer, value)
        self.saved_body, self._saved = saved_body, parsed(ExampleRequest(sent.path, body))
        self._asks = [] if self._saved is None else Subject(http, self._saved).asks
        self.subjects = [Subject(http, request, at) for at in range(len(request.prompts))]
        self.topics = {subject.asks[-1] for subject in self.subjects}  # Its rivals share one of these.
        self._chosen: list[_Condition] = []
        self._rivals: set[Question] = set()  # Those that the chosen conditions have been tried on.
        self._is_told_apart = True

    def when(self, earlier: list["Question"], later: list["Question"], *, calls_tools: bool) -> Json | None:
        """Conditions that leave the other requests to their own rules. None if only the whole body does."""
        if self._saved is None or self._saved.prompts[0].ids is not None:
            return None
        if not self._chosen or not self._rivals.issubset(chain(earlier, later)):
            self._chosen, self._rivals = [*self._broadest(self._saved, calls_tools)], set()
            self._is_told_apart = all(one.holds_for(self) for one in self._chosen)
        # An earlier request meets its own rule first, so it matters only if it is another conversation.
        for rival in earlier:
            if rival not in self._rivals:
                self._exclude(rival, self._particulars)
        for rival in later:
            if self._is_told_apart and rival not in self._rivals:
                settings = self._settings(self._saved, rival)
                self._is_told_apart = self._exclude(rival, chain(self._particulars, settings))
        self._rivals.update(earlier, later)
        return _together(self._chosen) if self._is_told_apart else None

    def _broadest(self, request: ParsedRequest, calls_tools: bool) -> Iterator[_Condition]:
        yield _Condition("asks", self._asks[-1])
        if request.tool_results:
            yield _Condition("tool_result", request.tool_results[-1].tool or True)
        elif calls_tools:  # Or it would answer their results with the same calls.
            yield _Condition("tool_result", False)

    @cached_property
    def _particulars(self) -> list[_Condition]:
        """What else is known of the conversation, in no protocol's words."""
        assert self._saved is not None
        request = self._saved
        conditions = [
            _Condition("tool_result", False),
            _Condition("turn", request.turn),
            _Condition("model", request.model),
            _Condition("asks", self._asks),
            *(_Condition("tool_result_contains", result.text) for result in request.tool_results[-1:]),
            _Condition("system", request.system),
        ]
        return [one for one in conditions if one.holds_for(self)]

    def _settings(self, request: ParsedRequest, rival: "Question") -> Iterator[_Condition]:
        """How it was sent. The shortest of its body's values come first."""
        yield _Condition("stream", request.stream)
        yield _Condition("protocol", request.protocol)
        values = dict.fromkeys(rival.saved_body) | self.saved_body
        for pointer in sorted(values, key=lambda one: len(repr(values[one]))):
            if (condition := _Condition("body", {pointer: values[pointer]})).holds_for(self):
                yield condition

    def _exclude(self, rival: "Question", conditions: Iterable[_Condition]) -> bool:
        """Choose the first of the conditions that the rival fails, unless it fails one already."""
        failed = next((one for one in chain(self._chosen, conditions) if not one.holds_for(rival)), None)
        if failed is not None and failed not in self._chosen:
            self._chosen.append(failed)
        return failed is not None


def _together(conditions: list[_Condition]) -> Json:
    when: Json = {}
    for one in conditions:
        when[one.key] = when.get("body", {}) | one.value if one.key == "body" else one.value
    return when | ({"masked": True} if any(one.is_masked for one in conditions) else {})
