"""One reply, made of a test's own rule and a case's."""

from dataclasses import dataclass, replace
from typing import Any

from llmsim.faults.base import Fault
from llmsim.generation.outcome import Part
from llmsim.generation.script import Draw, Script
from llmsim.journal import Tool
from llmsim.pipeline.cases.calls import offered_call
from llmsim.pipeline.cases.fitting import Outline, moved, moved_fault, with_answer
from llmsim.scenario.defaults import choice_of, laid_over
from llmsim.scenario.output import OUTPUT_KEYS, OutputPart
from llmsim.scenario.schema import Choice, Reply
from llmsim.seeds import Seed
from llmsim.tokens.tokenizer import Tokenizer

_MOST_FRAMES = 256  # Of a thought that is made to last a whole budget.


@dataclass(kw_only=True)
class Composer:
    own: Reply  # The test's rule, or its top level.
    answer: Reply  # The one whose output is the answer.
    case: Reply | None  # None if this request is spared the failure.
    answer_is_own: bool
    tokenizer: Tokenizer
    seed: Seed
    written_for: int | None  # The case's `needs.max_tokens`.
    limit: int | None  # The request's.
    room: int | None  # The tokens in which a case's own answer must end.
    tools: list[Tool]  # Those that a case's own calls must be of, if any.

    def compose(self) -> tuple[Reply, list[Fault]]:
        """The reply, and those of its faults that are the case's."""
        case = self.case or Reply.model_construct()
        base = laid_over(self.own, case)
        if self.own.http.body is not None and (case.http.body is not None or case.http.status >= 400):
            # The recorded headers and ending belong to the body that this one replaces.
            return base.model_copy(update={"http": case.http, "faults": case.faults}), case.faults
        if base.http.body is not None or base.http.status >= 400:
            return base.model_copy(update={"faults": [*self.own.faults, *case.faults]}), case.faults
        count = max(len(case.choices), len(self.answer.choices))
        fitted = [self._fit(case, index) for index in range(count or 1)]
        first = fitted[0]
        laid = first.moved(case.faults)
        keys: dict[str, Any] = {"faults": [*self.own.faults, *laid]} if laid or self.own.faults else {}
        if case.cap is not None:  # Each choice has it again, where it now belongs.
            base = laid_over(self.own, Reply.model_construct(**_without(case, "cap")))
        if count:
            keys["choices"] = []
            for index, one in enumerate(fitted):
                ours, theirs = _own_keys(self.own, index), _own_keys(case, index)
                faults = one.moved(theirs.faults)
                choice = _without(ours, *OUTPUT_KEYS) | _without(theirs, "cap", *OUTPUT_KEYS) | one.keys
                choice["faults"] = [*ours.faults, *faults]
                keys["choices"].append(Choice.model_construct(**choice))
                laid += faults
        else:
            keys |= first.keys
        thought = first.new.span[0]
        if first.old.thoughts and thought > max(first.old.span[0], 2 * _MOST_FRAMES):
            keys["frames"] = base.frames.model_copy(update={"tokens_per_frame": thought // _MOST_FRAMES})
        return base.model_copy(update=keys), laid

    def _fit(self, case: Reply, index: int) -> "_Fitted":
        theirs, source = choice_of(case, index), choice_of(self.answer, index)
        old, new = self._outline(theirs, index), self._outline(source, index)
        as_written = new.parts
        if not self.answer_is_own:
            new = self._for_request(new)
        if self.case is None:
            if not self.answer_is_own and new.answer:
                new = new.plain()
        elif theirs.withholds_answer:
            source, new, as_written = theirs, old, old.parts
        elif self.answer is not case:
            new = with_answer(old, new)
        keys: dict[str, Any] = {}
        budget = min([one for one in (theirs.cap, self.written_for) if one is not None], default=None)
        if budget is not None and self.case is not None:
            if budget <= old.span[0] and theirs.cap is None and self.limit is not None:
                new = new.thinking_until(self.limit)
            elif budget < old.span[1] or old.rambling or self.answer is case:
                keys["cap"] = moved(budget, old, new)
        if _same(new.parts, as_written):
            keys |= {key: getattr(source, key) for key in source.model_fields_set & OUTPUT_KEYS - {"choices"}}
        else:
            parts = new.keys(self.tokenizer)
            keys |= _without(parts[0]) if len(parts) == 1 else {"parts": parts}
        return _Fitted(old, new, keys)

    def _outline(self, choice: Choice, index: int) -> Outline:
        return Outline.of(Script(choice, self.tokenizer).parts(Draw(self.seed, index), marked=False))

    def _for_request(self, outline: Outline) -> Outline:
        answer = [
            self._offered(part, outline.calls.index(part)) if part.call and self.tools else part
            for part in outline.answer
        ]
        outline = replace(outline, answer=answer)
        return outline if self.room is None else outline.within(outline.span[0] + self.room)

    def _offered(self, part: Part, number: int) -> Part:
        assert part.call is not None
        call = offered_call(part.call, number, self.tools) or part.call
        return (
            part
            if call is part.call
            else self._outline(Choice.model_construct(tool_calls=[call]), 0).answer[0]
        )


@dataclass
class _Fitted:
    old: Outline
    new: Outline
    keys: dict[str, Any]

    def moved(self, faults: list[Fault]) -> list[Fault]:
        return [moved_fault(fault, self.old, self.new) for fault in faults]


def _same(parts: list[Part], others: list[Part]) -> bool:
    return [(id(one.pieces), one.call) for one in parts] == [(id(one.pieces), one.call) for one in others]


def _own_keys(reply: Reply, index: int) -> Choice:
    """What is written for one choice alone."""
    return reply.choices[index % len(reply.choices)] if reply.choices else Choice.model_construct()


def _without(keys: OutputPart, *unwanted: str) -> dict[str, Any]:
    return {key: getattr(keys, key) for key in keys.model_fields_set.difference(unwanted)}
