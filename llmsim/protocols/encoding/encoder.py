"""The walk over a plan that all protocols share. A protocol fills in what each step looks like."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate, islice
from typing import Any, ClassVar

from llmsim.generation.logprobs import Candidate, Score, Scorer
from llmsim.generation.outcome import Kind, Outcome, Part
from llmsim.jsonio import Json
from llmsim.protocols.encoding import sizes
from llmsim.protocols.encoding.counts import Counts
from llmsim.protocols.encoding.deltas import Cutter, Delta
from llmsim.protocols.encoding.lane import Lane
from llmsim.protocols.encoding.plan import ReplyPlan
from llmsim.protocols.encoding.profile import Profile
from llmsim.tokens.pieces import join
from llmsim.tokens.tokenizer import EOS, MARKERS
from llmsim.wire.binary import BinaryFraming
from llmsim.wire.frames import Ending, Frames, Run
from llmsim.wire.http import HeaderList, Refusal
from llmsim.wire.long_values import SHORT_VALUES, LongList, listed
from llmsim.wire.sources import OneFrame, serialise

SEALED = ("signature", "redacted")  # The values of `frames.reasoning` that show a thought without its words.
_VALUES_IN_A_SCORE = 8  # And one for each byte of its token.


class Encoder:
    """Encodes one reply. An abort makes a new encoder, whose frames must begin as this one's did."""

    profile: ClassVar[Profile]
    # Facts of the protocol, on which all its servers agree.
    named_events: ClassVar[bool] = False  # A frame's event is the `type` of its payload.
    cumulative_frames: ClassVar[bool] = False  # The default of `frames.cumulative`.
    raw_text: ClassVar[bool] = False  # It has only text: reasoning and calls appear as markup.
    lacks: ClassVar[tuple[Kind, ...]] = ("refusal", "server_tool", "block")  # It has no place for these.
    seals_reasoning: ClassVar[bool] = False  # Otherwise a sealed thought is hidden.
    echoes = False  # This reply's text begins with its prompt.

    def __init__(self, plan: ReplyPlan) -> None:
        self.plan = plan
        self.request = plan.request
        self.choices = plan.choices
        self.style = style = plan.reply.frames
        self.cumulative = self.cumulative_frames if style.cumulative is None else style.cumulative
        self.has_usage = plan.reply.usage != "none"
        self.failed: Refusal | None = None

        profile, reasoning = (
            self.profile,
            style.reasoning or plan.request.reasoning_as or self.default_reasoning(),
        )
        if reasoning in SEALED and not self.seals_reasoning:
            reasoning = "hidden"
        self.detokenizer = profile.detokenizer(
            plan, reasoning=reasoning, raw_text=self.raw_text, lacks=self.lacks
        )
        chosen = None if profile.chosen_id is None else profile.chosen_id(plan.request)
        self.id = (
            profile.reply_id.make(plan.ids, "id") if chosen is None else profile.reply_id.prefix + chosen
        )
        request = plan.request
        has_logprobs = request.logprobs is not None or request.prompt_logprobs is not None or request.batch
        if has_logprobs or (request.stream and isinstance(plan.framing, BinaryFraming)):
            self._check_size()

    def _check_size(self) -> None:
        if self.choices[0].cause == "abort":  # A refusal, or what is left of a reply that has passed.
            return
        if self.request.stream and isinstance(self.plan.framing, BinaryFraming):
            sizes.check_whole_frames(self.plan, cumulative=self.cumulative)
        sizes.check_logprobs(self.plan, cumulative=self.cumulative and self.cumulative_frames)
        sizes.check_prompt_logprobs(sum(map(self.prompt_logprobs_in, self.choices)))

    def note_pause(self, mode: str) -> None:
        """The request sat through a pause, which the frames that are built from now on may report."""
        self.plan = replace(self.plan, pauses=(*self.plan.pauses, mode))

    # What a protocol fills in.

    def body(self) -> Any:
        """The unary reply."""
        raise NotImplementedError

    def body_headers(self) -> HeaderList:
        """The headers that say something of the unary reply."""
        return []

    def stored(self, failure: Refusal | None, *, ended: bool) -> Any:
        """The reply as the server gives it out later, if the protocol has it keep replies."""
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

    def write_block(self, lane: Lane, part: Part, deltas: list[Delta]) -> None:
        """Write all of a server-side tool's use, with the `deltas` of its input, or a scripted block."""
        raise NotImplementedError

    def close(self, lane: Lane, part: Part) -> None:
        """Write what comes after a part's last token."""

    def finish(self, lane: Lane, delta: Delta) -> None:
        """Write the frame that has the finish reason, unless the last token's has it."""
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

    def prompt_logprobs_in(self, choice: Outcome) -> int:
        """How many logprobs of its prompt a choice has. A subclass's `__init__` has not run yet."""
        return 0

    def first_alone(self) -> bool:
        """Whether a choice's first token frame differs in shape from the rest."""
        return False

    def default_reasoning(self) -> str:
        """How reasoning is shown if the scenario does not say."""
        return self.profile.reasoning_as

    def ping(self) -> Run:
        return Run(source=OneFrame(self.plan.framing.keepalive), kinds=("ping",))

    def extra_frame(self, payload: Json) -> Run:
        """A frame whose JSON the scenario wrote."""
        name = payload.get("type") if self.named_events else None
        event = name if isinstance(name, str) and name.isprintable() else None
        return Run(source=serialise(payload, self.plan.framing, event), event=event)

    # The walk.

    def stream(self) -> Frames:
        lanes = [self._lane(choice) for choice in self.choices]
        tail = self._tail(lanes[0].frames)
        self.end(tail)
        return Frames([lane.runs for lane in lanes], tail.runs)

    def failure(self, failure: Refusal, frames_sent: int) -> Frames:
        if failure.silent or (failure.fatal and self.profile.dies_with_engine):
            return Frames(ending="close")
        self.failed, tail = failure, self._tail(frames_sent)
        if self.profile.closes_on_error:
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
        lane.due = 0.5 if self.profile.start_waits else 0
        self.begin(lane)
        lane.due = 0.5
        for part in choice.parts:
            lane.part = part.index
            shown = self.detokenizer.shown(part)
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
        if part.kind in ("server_tool", "block"):
            self.write_block(lane, part, self._deltas(lane, part, finishes=False))
            return
        deltas = self.detokenizer.own_deltas(lane.choice, part, finishes)
        if deltas is None:
            deltas = self._deltas(lane, part, finishes)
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
            if delta.text != "" or delta.final or self.profile.shows_blanks:
                self.write(lane, delta)
        lane.silent(part.end)
        self.write_extra(lane, part, self.detokenizer.repair(part))
        self.close(lane, part)

    def _comes_whole(self, part: Part) -> bool:
        return self.style.calls == "whole" and part.shown_as == "tool"

    def _deltas(self, lane: Lane, part: Part, finishes: bool) -> list[Delta]:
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
        if not self.profile.shows_blanks and "" in part.pieces.head:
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

    # What the protocols use.

    def write_extra(self, lane: Lane, part: Part, text: str) -> None:
        """Write text that spends no token, if there is any."""
        if text:
            self.write(lane, Delta(lane.choice, part, lane.tokens, lane.tokens, text))

    def reason(self, choice: Outcome) -> str | None:
        """The finish reason, in the protocol's word."""
        reason = self.detokenizer.reason(choice)
        if reason == "pause_turn" and choice.lie is None and "server_tool" in self.lacks:
            reason = "stop"
        return None if reason == "none" else self.profile.reasons.get(reason, reason)

    def is_sealed(self, part: Part | None) -> bool:
        return part is not None and part.shown_as == "reasoning" and self.detokenizer.reasoning in SEALED

    def call_id(self, choice: Outcome, part: Part) -> str:
        assert part.call is not None
        if part.call.id is not None:
            return part.call.id
        return self.profile.call_id.make(self.plan.ids, f"call {choice.index} {part.call_index}")

    def cached_tokens(self) -> int | None:
        """Of all the prompts. None if there is no prefix cache, and the scenario gives no figure."""
        found = None
        if self.choices[0].cached is not None:
            found = sum([choice.cached or 0 for choice in self.choices[:: self.request.n]])
        return Counts(0, 0, 0, found).as_scripted(self.plan.reply).cached

    def counts(self) -> Counts:
        """The whole reply's figures, or those that the scenario gives instead."""
        completion = reasoning = 0
        for choice in self.choices:
            completion += choice.tokens
            reasoning += self.detokenizer.reasoning_tokens(choice, choice.tokens)
        cached = None if self.choices[0].cached is None else self.cached_tokens()
        counts = Counts(self.request.prompt_tokens, completion, reasoning, cached).as_scripted(
            self.plan.reply
        )
        if (
            self.profile.counts_unread_prompt
            or completion
            or any(choice.cause != "abort" for choice in self.choices)
        ):
            return counts
        return counts._replace(prompt=0)

    def counts_at(self, choice: Outcome, tokens: int, final: bool = False) -> Counts:
        """One choice's running figures. A lie about the output comes with the `final` ones."""
        reasoning = self.detokenizer.reasoning_tokens(choice, tokens)
        prompt = self.request.prompt_of(choice.index).tokens
        counts = Counts(prompt, tokens, reasoning, choice.cached).as_scripted(self.plan.reply)
        return counts if final else counts._replace(completion=tokens, reasoning=reasoning, stated_total=None)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.request, self.plan.tokenizer, self.plan.scenario.seed)

    def scores(
        self, choice: Outcome, tokens: Iterable[str] | None = None, position: int = 0, top: int | None = None
    ) -> Iterable[Score]:
        """For tokens that follow `position` others of the choice, or else for all. It may be a `LongList`."""
        if top is None:
            top = self.request.of_choice(choice.index).logprobs or 0
        scored = LongList(choice.sampled) if tokens is None else tokens
        first = scored if type(scored) is list else [*islice(scored, SHORT_VALUES // _VALUES_IN_A_SCORE + 1)]
        values = _VALUES_IN_A_SCORE * len(first) + sum(map(len, first))
        return listed(partial(self.scorer.of_output, choice, scored, position, top), values * (1 + top))

    def prompt_scores(self, choice: Outcome, top: int, start: int = 0) -> Iterable[Score]:
        """For the prompt's tokens from `start` on. It may be a `LongList`."""
        prompt = self.request.prompt_of(choice.index)
        values = _VALUES_IN_A_SCORE * len(prompt.ids or prompt.text)
        return listed(partial(self.scorer.of_prompt, choice, top, start), values * (1 + top))

    def count_prompt_scores(self, choice: Outcome, top: int | None, start: int = 0) -> int:
        """How many candidates `prompt_scores` has. A scenario may overstate a prompt's tokens."""
        prompt = self.request.prompt_of(choice.index)
        tokens = min(prompt.tokens, len(prompt.ids or prompt.text))
        return 0 if top is None else len(range(tokens)[start:]) * max(1, top)

    def token_name(self, candidate: Candidate) -> str:
        return f"token_id:{candidate.id}" if self.request.names_tokens_by_id else candidate.token
