"""Put an answer into a case's output, and move the case's places and budget to where they then belong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from llmsim.faults.base import Fault, Side
from llmsim.generation.outcome import Part
from llmsim.generation.script import ENDLESS
from llmsim.scenario.output import OutputPart, ToolCall
from llmsim.tokens.pieces import Pieces
from llmsim.tokens.tokenizer import Tokenizer
from llmsim.values import as_data


@dataclass
class Outline:
    """Output, parted into the answer and what surrounds it."""

    thoughts: list[Part]
    answer: list[Part]
    rambling: list[Part]  # A loop, or filler behind the calls.

    @classmethod
    def of(cls, parts: Sequence[Part]) -> "Outline":
        thoughts = [*takewhile(lambda part: part.kind == "reasoning", parts)]
        answer, has_call = [], False
        for part in parts[len(thoughts) :]:
            if part.pieces.length == ENDLESS or (has_call and part.pieces.ring):
                break
            answer.append(part)
            has_call |= part.call is not None
        return cls(thoughts, answer, [*parts[len(thoughts) + len(answer) :]])

    @property
    def parts(self) -> list[Part]:
        return [*self.thoughts, *self.answer, *self.rambling]

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.answer if part.call]

    @property
    def span(self) -> tuple[int, int]:
        """The tokens before the answer, and those up to its end."""
        start = sum([part.pieces.length for part in self.thoughts])
        return start, start + sum([part.pieces.length for part in self.answer])

    def plain(self) -> "Outline":
        """The answer alone, with no more than one call, which has the usual id."""
        answer = [replace(part) for part in self.answer if not part.call or part is self.calls[0]]
        for part in answer:
            if part.call is not None and part.call.id is not None:
                part.call = ToolCall.model_construct(name=part.call.name, arguments=part.call.arguments)
        return Outline([], answer, [])

    def within(self, tokens: int) -> "Outline":
        """With a last text shortened, so that the answer ends by that token."""
        excess = self.span[1] - tokens
        last = self.answer[-1] if self.answer else None
        if last is None or last.kind != "text" or not 0 < excess < last.pieces.length:
            return self
        shorter = replace(last, pieces=last.pieces.slice(0, last.pieces.length - excess))
        return replace(self, answer=[*self.answer[:-1], shorter])

    def thinking_until(self, tokens: int) -> "Outline":
        """With filler added to the thoughts, so that they last as long as that."""
        last, missing = self.thoughts[-1], tokens - self.span[0]
        if missing <= 0:
            return self
        longer = Pieces(last.pieces.head, last.pieces.length + missing, last.pieces.ring or [" hm"])
        return replace(self, thoughts=[*self.thoughts[:-1], replace(last, pieces=longer)])

    def keys(self, tokenizer: Tokenizer) -> list[OutputPart]:
        """The answer is spelled out, so that its filler is the same whatever comes before it."""
        return [
            *(_keys(part, tokenizer, spelled=False) for part in self.thoughts),
            *(_keys(part, tokenizer, spelled=True) for part in self.answer),
            *(_keys(part, tokenizer, spelled=False) for part in self.rambling),
        ]


def with_answer(case: Outline, own: Outline) -> Outline:
    """The case's output around another answer, which takes on the blank tokens and the calls' oddities."""
    answer = [replace(part) for part in own.answer]
    if case.answer and answer and case.answer[0].kind == answer[0].kind == "text":
        blanks = [*takewhile(lambda token: not token, case.answer[0].pieces.head)]
        answer[0].pieces = Pieces.of([*blanks, *answer[0].pieces]) if blanks else answer[0].pieces
    if len(own.calls) == 1:  # Parallel calls stay parallel.
        answer += [replace(own.calls[0]) for _ in case.calls[1:]]
    if case.calls and case.calls[0].call is not None and (id := case.calls[0].call.id) is not None:
        for part in answer:
            part.call = part.call and part.call.model_copy(update={"id": id})
    return Outline(case.thoughts or own.thoughts, answer, case.rambling or own.rambling)


def moved(token: int, old: Outline, new: Outline) -> int:
    """Where a token of the old output is in the new. One inside the answer stays inside even a short one."""
    (start, end), (new_start, new_end) = old.span, new.span
    if token <= start:
        return token
    if token >= end:
        return token - end + new_end
    offset, length = token - start, new_end - new_start
    if offset >= length:
        offset = min(max(1, round(offset * length / (end - start))), length - 1)
    return new_start + max(0, offset)


def moved_fault(fault: Fault, old: Outline, new: Outline) -> Fault:
    unit, number = fault.place.unit, fault.place.number or 0
    side: Side = fault.side
    if number > 0 and unit == "token":
        place = moved(number, old, new)
        if place <= new.span[0] and number > old.span[0]:  # An answer of one token has no middle.
            place, side = new.span[0] + 1, "before" if side == "after" else side
    elif number > 0 and unit in ("text", "tool"):
        place = min(number, sum([part.pieces.length for part in new.answer if part.kind == unit]) or number)
    else:
        return fault
    if (place, side) == (number, fault.side):
        return fault
    keys = as_data(fault)
    key = fault.side if fault.side in keys else fault.verb  # `drop` and `repeat` hold their place themselves.
    del keys[key]
    return type(fault).model_validate(keys | {side if key == fault.side else key: f"{unit} {place}"})


def _keys(part: Part, tokenizer: Tokenizer, *, spelled: bool) -> OutputPart:
    pieces = part.pieces
    words_key, length_key = part.kind, "reasoning_tokens" if part.kind == "reasoning" else "tokens"
    keys: dict[str, Any]
    if part.call is not None:
        keys = {"tool_calls": [part.call]}
    elif part.server_tool is not None:
        keys = {"server_tools": [part.server_tool]}
    elif part.block is not None:
        keys = {"block": part.block}
    elif pieces.length == ENDLESS:
        keys = {"text": pieces.take(0, len(pieces.head) + len(pieces.ring)), "loop": True}
    elif pieces.ring and not spelled:
        is_filler = all(f" {token}" in tokenizer.filler for token in pieces.head)
        keys = {length_key: pieces.length} | ({} if is_filler else {words_key: [*pieces.head]})
    else:
        tokens = [*pieces]
        keys = {words_key: text if tokenizer.split(text := "".join(tokens)) == tokens else tokens}
    return OutputPart.model_construct(**keys)
