"""Which requests a script answers: those that put the same question, on any protocol."""

from collections.abc import Iterator
from typing import Self

from llmsim import jsonio
from llmsim.generation.request import ParsedRequest
from llmsim.jsonio import Json
from llmsim.pipeline.examples import parsed
from llmsim.pipeline.masks import MASK
from llmsim.pipeline.matching import Entry, Subject
from llmsim.protocols.building import ExampleRequest
from llmsim.scenario.schema import Rule
from llmsim.tokens.tokenizer import Tokenizer


class Question:
    """A recorded request. Rules are tried on it as it was sent, and written from it without credentials."""

    def __init__(self, sent: ExampleRequest, request: ParsedRequest, saved_body: Json) -> None:
        """`saved_body` is the `when.body` of its raw rule."""
        http, body = sent.as_http(), dict[str, object]()
        for pointer, value in saved_body.items():
            jsonio.put(body, pointer, value)
        self._saved_body, self._saved = saved_body, parsed(ExampleRequest(sent.path, body))
        self._subjects = [Subject(http, request, at) for at in range(len(request.prompts))]
        self._asks = [] if self._saved is None else Subject(http, self._saved).asks
        self.topics = {subject.asks[-1] for subject in self._subjects}  # Its rivals share one of these.
        self._when: Json | None = None
        self._rivals: set[Self] = set()  # Those that `_when` has been tried on.

    def when(self, earlier: list[Self], later: list[Self], *, calls_tools: bool) -> Json | None:
        """The fewest conditions that leave the other requests to their own rules. None if there are none."""
        rivals = {*earlier, *later}
        if not self._rivals or not self._rivals <= rivals:
            self._when, self._rivals = self._broadest(calls_tools), set()
        for rival in earlier:  # Its own rule comes first, so it is only another conversation that matters.
            if self._when is not None and rival not in self._rivals:
                self._when = rival._excluded(self._when, self._particulars()) or self._when
        for rival in later:
            if self._when is not None and rival not in self._rivals:
                conditions = [*self._particulars(), *self._settings(rival)]
                self._when = rival._excluded(self._when, iter(conditions))
        self._rivals = rivals
        return self._when

    def _broadest(self, calls_tools: bool) -> Json | None:
        if self._saved is None or self._saved.prompts[0].ids is not None:
            return None
        when: Json = {"asks": self._asks[-1]}
        if results := self._saved.tool_results:
            when["tool_result"] = results[-1].tool or True
        elif calls_tools:  # Or it would answer their results with the same calls.
            when["tool_result"] = False
        when = _with({}, when)
        return when if self._fits(when) else None

    def _particulars(self) -> Iterator[Json]:
        """What else is known of the conversation, in no protocol's words."""
        assert self._saved is not None
        request = self._saved
        conditions = [
            {"tool_result": False},
            {"turn": request.turn},
            {"model": request.model},
            {"asks": self._asks},
            *({"tool_result_contains": result.text} for result in request.tool_results),
            {"system": request.system},
        ]
        return (one for one in conditions if self._fits(_with({}, one)))

    def _settings(self, rival: Self) -> Iterator[Json]:
        """How it was sent. The shortest of its body's values come first."""
        assert self._saved is not None
        yield {"stream": self._saved.stream}
        yield {"protocol": self._saved.protocol}
        values = dict.fromkeys(rival._saved_body) | self._saved_body
        for pointer in sorted(values, key=lambda one: len(repr(values[one]))):
            yield {"body": {pointer: values[pointer]}}

    def _excluded(self, when: Json, conditions: Iterator[Json]) -> Json | None:
        """`when`, with the first of the conditions that this request fails, if it takes one."""
        if not self._fits(when):
            return when
        return next((one for more in conditions if not self._fits(one := _with(when, more))), None)

    def _fits(self, when: Json) -> bool:
        rule = Rule.model_validate({"when": when})
        entry = Entry("", rule, rule, Tokenizer())
        return any(entry.matches(subject, {}) for subject in self._subjects)


def _with(when: Json, more: Json) -> Json:
    if "body" in more:
        more = {"body": when.get("body", {}) | more["body"]}
    elif "tool_result_contains" in more.keys() & when.keys():  # A rule has only one.
        return when
    return when | more | ({"masked": True} if MASK in repr(more) else {})
