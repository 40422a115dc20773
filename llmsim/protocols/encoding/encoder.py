"""The walk over a plan that all protocols share. A protocol fills in what each step looks like."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple

from llmsim import jsonio
from llmsim.generation.logprobs import Score, scores
from llmsim.generation.outcome import Outcome, Part
from llmsim.generation.request import ParsedRequest
from llmsim.generation.sampler import SamplerProfile
from llmsim.jsonio import Json
from llmsim.protocols.encoding.deltas import Cutter, Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.scenario.delivery import Usage
from llmsim.scenario.schema import Reply, Scenario
from llmsim.seeds import Seed
from llmsim.tokens.pieces import LongText, join
from llmsim.tokens.tokenizer import EOS, MARKERS, Tokenizer
from llmsim.wire.frames import Ending, Frames, Run
from llmsim.wire.framing import Framing, JsonBody
from llmsim.wire.http import EVENT_STREAM, Refusal
from llmsim.wire.sources import OneFrame


@dataclass(slots=True)
class ReplyPlan:
    """All that an encoder reads."""

    request: ParsedRequest
    reply: Reply
    scenario: Scenario
    tokenizer: Tokenizer
    model: str
    choices: list[Outcome]
    seed: Seed  # For content, such as logprobs.
    ids: Seed  # For ids. Differs between spaces.
    framing: Framing
    error_body: Callable[[Refusal], Any]
    pauses: list[str] = field(default_factory=list)  # The modes of the pauses that the request sat through.
    abort_is_known: bool = False  # The abort was known beforehand, so it can go on the last token's frame.


class Counts(NamedTuple):
    prompt: int
    completion: int
    reasoning: int
    cached: int | None  # None unless the scenario gives a figure.

    @property
    def total(self) -> int:
        return self.prompt + self.completion


class Encoder:
    """Encodes one reply. An abort makes a new encoder, whose frames must begin as this one's did."""

    sampling: ClassVar[SamplerProfile] = SamplerProfile()
    stream_type: ClassVar[str] = EVENT_STREAM
    body_framing: ClassVar[JsonBody] = JsonBody()
    named_events: ClassVar[bool] = False
    late_headers: ClassVar[bool] = False  # A stream's headers wait for its first frame.
    start_waits: ClassVar[bool] = False  # The `start` frames wait for the first token.
    shows_blanks: ClassVar[bool] = True  # A token without text, such as part of a character, gets a frame.
    reasoning_as: ClassVar[str] = "reasoning"  # The default of `frames.reasoning`.
    cumulative_frames: ClassVar[bool] = False
    closes_on_error: ClassVar[bool] = False  # The open block is closed before an in-stream error.
    dies_with_engine: ClassVar[bool] = False  # A fatal error closes the connection, and says nothing.
    raw_text: ClassVar[bool] = False  # The protocol has only text: reasoning and calls appear as markup.
    reasons: ClassVar[Mapping[str, str | None]] = {}  # Its words for stop, length, tool_calls and so on.

    def __init__(self, plan: ReplyPlan) -> None:
        self.plan = plan
        self.request = plan.request
        self.choices = plan.choices
        self.style = style = plan.reply.frames
        self.reasoning = style.reasoning or self.reasoning_as
        self.cumulative = self.cumulative_frames if style.cumulative is None else style.cumulative
        self.failed: Refusal | None = None
        self.id = self.make_id()

    # What a protocol fills in.

    def make_id(self) -> str:
        raise NotImplementedError

    def body(self) -> Any:
        """The unary reply."""
        raise NotImplementedError

    def begin(self, lane: Lane) -> None:
        """Write what comes before a choice's first token."""

    def open(self, lane: Lane, part: Part) -> None:
        """Write what comes before a part's first token."""

    def write(self, lane: Lane, delta: Delta) -> None:
        """Write tokens."""
        raise NotImplementedError

    def write_call(self, lane: Lane, part: Part, arguments: Delta) -> None:
        """Write a whole tool call, in as few frames as the protocol allows."""
        self.open(lane, part)
        self.write(lane, arguments)

    def close(self, lane: Lane, part: Part) -> None:
        """Write what comes after a part's last token."""

    def finish(self, lane: Lane, delta: Delta) -> None:
        """Write the frame that has the finish reason, unless that rode on the last token."""
        raise NotImplementedError

    def end(self, lane: Lane) -> None:
        """Write what follows all the choices."""

    def error(self, lane: Lane, failure: Refusal) -> None:
        """Write an in-stream error and what follows it."""
        raise NotImplementedError

    def breaks_on(self, failure: Refusal) -> Ending:
        """How the connection ends behind an error."""
        return "clean"

    def finishes_on_last_token(self, choice: Outcome) -> bool:
        """Whether the finish reason goes on the last token's frame."""
        return False

    def first_alone(self) -> bool:
        """Whether a choice's first token frame differs in shape from the rest."""
        return False

    def ping(self) -> Run:
        return Run(source=OneFrame(self.plan.framing.keepalive), kinds=("ping",))

    # The walk.

    def stream(self) -> Frames:
        lanes = [self._lane(choice) for choice in self.choices]
        tail = self._tail(lanes[0].frames)
        self.end(tail)
        return Frames([lane.runs for lane in lanes], tail.runs)

    def failure(self, failure: Refusal, frames_sent: int) -> Frames:
        if failure.fatal and self.dies_with_engine:
            return Frames(ending="close")
        self.failed, tail = failure, self._tail(frames_sent)
        if self.closes_on_error:
            shown = [run for run in self._lane(self.choices[0]).runs if run.source is not None]
            ends = accumulate(map(len, shown))
            tail.runs = [
                run for run, end in zip(shown, ends, strict=True) if end > frames_sent and not run.kinds
            ]
            tail.frames += len(tail.runs)
        self.error(tail, failure)
        return Frames(tail=tail.runs, ending=self.breaks_on(failure))

    def _tail(self, frames: int) -> Lane:
        tail = Lane(self.choices[0], self.plan.framing, self.named_events)
        tail.frames = frames
        return tail

    def _lane(self, choice: Outcome) -> Lane:
        lane = Lane(choice, self.plan.framing, self.named_events)
        lane.due = 0.5 if self.start_waits else 0
        self.begin(lane)
        lane.due = 0.5
        for part in choice.parts:
            lane.part = part.index
            shown = self.shown(part)
            if shown is not None:
                self._part(lane, shown, part is choice.parts[-1] and self.finishes_on_last_token(choice))
            lane.silent(part.end)
        if not lane.finished:
            lane.due = choice.tokens + 0.5
            delta = Delta(choice, None, lane.tokens, choice.tokens, "", [EOS] if choice.eos else ())
            delta.final = True
            self.finish(lane, delta)
        return lane

    def _part(self, lane: Lane, part: Part, finishes: bool) -> None:
        deltas = self.deltas(lane, part, finishes)
        if part.tags is None:
            lane.silent(part.start + part.lead)
        if part.pieces.length:
            lane.due = lane.tokens + 1
        if finishes and deltas:
            deltas[-1].final = True
            deltas[-1].last = lane.choice.tokens
        if self._comes_whole(part) and len(deltas) == 1:
            self.write_call(lane, part, deltas.pop())
        else:
            self.open(lane, part)
        for delta in deltas:
            lane.silent(delta.first)
            if delta.text != "" or delta.final or self.shows_blanks:
                self.write(lane, delta)
        lane.silent(part.end)
        self.close(lane, part)

    def _comes_whole(self, part: Part) -> bool:
        return self.style.calls == "whole" and part.shown_as == "tool"

    def deltas(self, lane: Lane, part: Part, finishes: bool) -> list[Delta]:
        """A part cut into frames."""
        choice, (opening, closing) = lane.choice, part.tags or ("", "")
        before = join([lane.text_so_far.get(part.shown_as, ""), opening]) if self.cumulative else None
        size = "part" if self._comes_whole(part) else self.style.tokens_per_frame
        cutter = Cutter(choice, part, size, self.plan.seed, before)
        alone = [cutter.frames - 1] if finishes else []
        if self.first_alone():
            blanks = next(
                (index for index, token in enumerate(part.pieces.head) if token), len(part.pieces.head)
            )
            alone += [0, cutter.frame_of(blanks)]
        if not self.shows_blanks and "" in part.pieces.head:
            alone += [cutter.frame_of(index) for index, token in enumerate(part.pieces.head) if not token]
        deltas = cutter.deltas(alone)
        if before is not None:
            lane.text_so_far[part.shown_as] = join([before, part.pieces.text(), closing])
        if opening:
            marker = MARKERS[part.kind][: part.lead]
            deltas.insert(
                0, Delta(choice, part, part.start, part.start + part.lead, before or opening, marker)
            )
        if closing:
            text = lane.text_so_far[part.shown_as] if self.cumulative else closing
            marker = MARKERS[part.kind][1 : 1 + part.trail]
            deltas.append(Delta(choice, part, part.end - part.trail, part.end, text, marker))
        return deltas

    # What the protocols read.

    def shown(self, part: Part) -> Part | None:
        """The part as the client sees it, if at all."""
        if part.kind == "reasoning":
            if self.reasoning == "hidden":
                return None
            if self.reasoning in ("tags", "closing_tag") or self.raw_text:
                return self.as_markup(part)
        return self.as_markup(part) if part.call is not None and self.raw_text else part

    def as_markup(self, part: Part) -> Part:
        """Reasoning or a call as the model wrote it, when no parser picks it out of the text."""
        opening, closing = map(str, MARKERS[part.kind])
        if part.call is not None:
            name = jsonio.dumps(part.call.name).decode()
            opening, closing = f'{opening}\n{{"name": {name}, "arguments": ', f"}}\n{closing}"
        elif self.reasoning == "closing_tag":
            opening = ""  # The chat template had it.
        return replace(part, tags=("" if part.resumed else opening, closing if part.complete else ""))

    def parts(self, choice: Outcome) -> list[Part]:
        return [shown for part in choice.parts if (shown := self.shown(part)) is not None]

    def text(self, choice: Outcome, kind: str = "text") -> str | LongText | None:
        """All that a choice shows as text, or as reasoning. None if it has no such part."""
        texts = [part.text() for part in self.parts(choice) if part.shown_as == kind]
        return join(texts) if texts else None

    def reported_reason(self, choice: Outcome) -> str:
        """The reason to report, before translation: the scenario's lie, or else the truth."""
        return choice.reason if choice.lie is None else choice.lie

    def reason(self, choice: Outcome) -> str | None:
        word = self.reported_reason(choice)
        return None if word == "none" else self.reasons.get(word, word)

    def call_id(self, choice: Outcome, part: Part) -> str:
        assert part.call is not None
        return (
            self.make_call_id(f"call {choice.index} {part.call_index}")
            if part.call.id is None
            else part.call.id
        )

    def make_call_id(self, label: str) -> str:
        return f"call_{self.plan.ids.alnum(label, 24)}"

    @property
    def has_usage(self) -> bool:
        return self.plan.reply.usage != "none"

    def reasoning_tokens(self, choice: Outcome, upto: int) -> int:
        """The reasoning tokens among a choice's first `upto`, as this server counts them."""
        thoughts = [part for part in choice.parts if part.kind == "reasoning" and part.start < upto]
        return sum([part.upto(upto).pieces.length for part in thoughts])

    def counts(self) -> Counts:
        """The whole reply's figures, or those that the scenario gives instead."""
        return self._told(
            sum([prompt.tokens for prompt in self.request.prompts]),
            sum([choice.tokens for choice in self.choices]),
            sum([self.reasoning_tokens(choice, choice.tokens) for choice in self.choices]),
        )

    def counts_at(self, choice: Outcome, tokens: int, final: bool = False) -> Counts:
        """One choice's running figures. A lie about the output comes with the `final` ones."""
        reasoning = self.reasoning_tokens(choice, tokens)
        counts = self._told(choice.prompt.tokens, tokens, reasoning)
        return counts if final else counts._replace(completion=tokens, reasoning=reasoning)

    def _told(self, prompt: int, completion: int, reasoning: int) -> Counts:
        lie = self.plan.reply.usage
        if not isinstance(lie, Usage):
            return Counts(prompt, completion, reasoning, None)
        return Counts(
            prompt if lie.prompt_tokens is None else lie.prompt_tokens,
            completion if lie.completion_tokens is None else lie.completion_tokens,
            reasoning if lie.reasoning_tokens is None else lie.reasoning_tokens,
            lie.cached_tokens,
        )

    def scores(self, tokens: Iterable[str], position: int = 0) -> list[Score]:
        return scores(tokens, position, self.request.logprobs or 0, self.plan.seed, self.plan.tokenizer)

    def prompt_ids(self, choice: Outcome) -> list[int]:
        return choice.prompt.ids or self.plan.tokenizer.encode(choice.prompt.text)


def some(**values: Any) -> Json:
    """The keys whose values are not None, for splicing into a payload."""
    return {key: value for key, value in values.items() if value is not None}


def with_last(payload: Json, key: str) -> Json:
    """The payload with one of its keys moved to the end."""
    payload[key] = payload.pop(key)
    return payload
