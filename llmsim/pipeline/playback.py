"""A playback: one response, from its content to its steps.

`fixed.py`, `deferred.py`, `streamed.py` and `unary.py` have the four ways in which a body comes about.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.faults.base import Fault, Item
from llmsim.faults.content import Content, FixedContent
from llmsim.faults.distort import Distorter, SendHead
from llmsim.faults.triggers import Trigger
from llmsim.generation.outcome import Outcome
from llmsim.generation.request import ParsedRequest
from llmsim.pipeline.cost import is_costly_to_measure
from llmsim.pipeline.enclosing import enclosed
from llmsim.pipeline.encoded import EncodedContent
from llmsim.pipeline.heads import accepts_gzip, build_head
from llmsim.pipeline.measuring import BodyLength
from llmsim.pipeline.packing import AtByte, Packer
from llmsim.scenario.schema import Reply
from llmsim.wire.frames import Run
from llmsim.wire.framing import Framing
from llmsim.wire.http import Answer, Refusal
from llmsim.wire.sources import Chunks, OneFrame, serialise
from llmsim.wire.steps import AwaitEngine, End, Head, Naming, Step

Items = Iterator[Item | SendHead]
_UNUSUAL_KEYS = frozenset(["http", "timing", "wire"])


class ShareCut(NamedTuple):
    """Ends a body after a fraction of its bytes."""

    fraction: float
    end: End


class Playback:
    """Iterate over it for the steps. Between any two, `interrupt` aborts or fails the request."""

    encoded: EncodedContent | None = None  # None unless the engine generates the reply.
    is_closed = False
    is_large = False  # To begin it, or to encode it again, may take long.
    has_heavy_frames = False  # A frame's size depends on the reply's.
    is_costly = False  # The next step may take long.
    aborted_choices: frozenset[int] = frozenset()  # From outside, while the others went on.

    def __init__(
        self,
        dialect: Dialect,
        call: Call,
        reply: Reply,
        triggers: list[Trigger],
        answer: Answer,
        *,
        uses_engine: bool,
    ) -> None:
        self._is_usual = _UNUSUAL_KEYS.isdisjoint(reply.model_fields_set)
        if not self._is_usual and reply.wire.gzip == "accepted":
            wire = reply.wire.model_copy(update={"gzip": accepts_gzip(call.http.headers)})
            reply = reply.model_copy(update={"wire": wire})
        self.dialect, self.call, self.reply, self.triggers = dialect, call, reply, triggers
        self.answer = answer  # What the head is made from.
        self.uses_engine = uses_engine  # It takes a place in the queue, and a pause stops it.
        # The body's, once it begins. None if the scenario wrote the body.
        self.framing: Framing | None = None
        self._late_headers = False
        self._length: int | None = None
        self._distorter: Distorter | None = None
        self._packer: Packer | None = None
        self._interrupted = self._sent_at_once = False
        self._interrupting_failure: Refusal | None = None

    def weigh(self, *, is_large: bool) -> Self:
        """Say whether it is large. Until then it counts as quick."""
        self.is_large = self.is_costly = is_large
        if self.triggers or not self._is_usual:
            self.is_costly |= is_costly_to_measure(self.triggers, self.reply.wire)
        return self

    # Playing it.

    def __iter__(self) -> Iterator[Step]:
        late = self.reply.wire.late_headers
        self._packer = Packer(
            self.reply.wire, self._head, late_headers=self._late_headers if late is None else late
        )
        return self._packer.pack(self._items())

    def at_once(self) -> tuple[Head, list[Chunks], list[Naming]] | None:
        """The whole of a short reply that nothing delays or distorts, with no walk through the steps."""
        if self.triggers or self.is_costly or not self._is_usual:
            return None
        if (encoded := self.encoded) is None or encoded.failure is not None or not encoded.is_short:
            return None
        chunks: list[Chunks] = []
        namings: list[Naming] = []
        for run in self._undistorted_runs():
            if (source := run.source) is not None:
                chunks.append(source.data if type(source) is OneFrame else source.render(run.start, run.stop))
                namings.append((run.kinds, run.event))
        self._sent_at_once = True
        return self._head(), chunks, namings

    def reach(self, token: float) -> None:
        """Answer a `Pace`: only the tokens up to this one are due."""
        if self._distorter is not None:
            self._distorter.reach(token)

    def interrupt(self, failure: Refusal | None = None) -> None:
        self._interrupted, self._interrupting_failure = True, failure
        if self._distorter is not None:
            self._distorter.interrupt(failure)

    def abort_choices(self, chosen: frozenset[int]) -> None:
        self.aborted_choices |= chosen
        if self._distorter is not None:
            self._distorter.abort_choices(chosen)

    def note_pause(self, mode: str) -> None:
        if self.encoded is not None:
            self.encoded.encoder.note_pause(mode)

    def note_weight_version(self, version: str) -> None:
        """It generates the tokens that are still to come."""
        progress = zip(self.choices, self.tokens_so_far, strict=True)
        running = [(choice, tokens) for choice, tokens in progress if tokens < max(1, choice.tokens)]
        for choice, tokens in running:
            choice.versions = choice.versions.then(version, tokens)
        if self._distorter is not None and any(choice.tokens for choice, _ in running):
            self._distorter.encode_again()

    def note_cached(self, counts: list[int]) -> None:
        """How many tokens of each prompt were in the prefix cache. A queued stream has begun by now."""
        assert self.encoded is not None
        for choice in self.choices:
            choice.cached = counts[choice.index // self.encoded.plan.request.n]
        if self._distorter is not None:
            self._distorter.encode_again()

    def close(self) -> None:
        """Let go of the stages, which refer back to this, so that no garbage collection is needed."""
        self._distorter = self._packer = None
        self.is_closed = True

    # What has come of it.

    @property
    def reply_id(self) -> str:
        return "" if self.encoded is None else self.encoded.encoder.id

    @property
    def choices(self) -> list[Outcome]:
        return [] if self.encoded is None else self.encoded.encoder.choices

    @property
    def context_tokens(self) -> int:
        """How many tokens the choices hold when they are done, each with its prompt."""
        if self.encoded is None:
            return 0
        request = self.encoded.plan.request
        return sum([request.prompt_of(choice.index).tokens + choice.tokens for choice in self.choices])

    @property
    def cached_tokens(self) -> int:
        """Of all the prompts: what the cache had, or else the figure that the scenario gives."""
        return 0 if self.encoded is None else self.encoded.encoder.cached_tokens() or 0

    def prefill_tokens(self, request: ParsedRequest) -> int:
        """The most that any prompt has beyond what the prefix cache had of it."""
        if not self.choices or self.choices[0].cached is None:
            return request.longest_prompt
        assert self.encoded is not None
        request = self.encoded.plan.request
        return max([request.prompt_of(one.index).tokens - (one.cached or 0) for one in self.choices])

    @property
    def tokens_so_far(self) -> list[int]:
        """Of each choice, those that the engine has got to."""
        distorter = self._distorter
        if distorter is None and not self._sent_at_once:
            return [0] * len(self.choices)
        return [one.tokens for one in (distorter and distorter.cursor.progress) or self.choices]

    @property
    def failure(self) -> Refusal | None:
        """The error that ended generation, if one did."""
        return None if self.encoded is None else self.encoded.failure

    @property
    def reached_end(self) -> bool:
        """Whether nothing was left to send."""
        if self._distorter is None or self._packer is None:
            return self._sent_at_once
        return self._distorter.reached_end and not self._packer.withheld

    @property
    def dropped_tokens(self) -> bool:
        return self._distorter is not None and self._distorter.dropped_tokens

    @property
    def unfired(self) -> list[Fault]:
        fired = {id(trigger.fault) for trigger in self.triggers if trigger.fired}
        return list({id(t.fault): t.fault for t in self.triggers if id(t.fault) not in fired}.values())

    # What a subclass fills in.

    def _items(self) -> Items:
        raise NotImplementedError

    def _undistorted_runs(self) -> list[Run]:
        """The frames of a generated reply that has no faults."""
        raise NotImplementedError

    # What a subclass uses.

    def _head(self) -> Head:
        return build_head(self.dialect, self.call, self.reply, self.answer, self._length)

    def _walk_with(self, distorter: Distorter) -> Distorter:
        """Make this the walk that an interruption acts on, also one that came before it."""
        self._distorter = distorter
        if self.aborted_choices:
            self._distorter.abort_choices(self.aborted_choices)
        if self._interrupted:
            self._distorter.interrupt(self._interrupting_failure)
        return self._distorter

    def _play(
        self, content: Content, triggers: list[Trigger], *, sized: bool, cut: ShareCut | None = None
    ) -> Items:
        """The items of the body. One that is `sized` has a Content-Length."""
        assert self._packer is not None
        at_bytes = [trigger for trigger in triggers if trigger.at_byte]
        distorter = self._walk_with(Distorter(content, triggers, singly=bool(at_bytes)))
        length = BodyLength(content, triggers, self.reply.wire, sent=self._packer.offset)
        try:
            actions = [AtByte(length.offset_of(one), partial(distorter.fire, one)) for one in at_bytes]
            if cut is not None:
                actions.append(AtByte(length.share(cut.fraction), lambda: [cut.end]))
            if sized or self.reply.wire.missing:
                ends_properly = cut is not None and cut.end.how == "clean"
                self._length = actions[-1].offset if ends_properly else length.declared()
        except Refusal as refusal:
            return self._play_failure(refusal, [])
        self._packer.act_at(actions)
        self.is_costly = self.is_large and bool(triggers or self.has_heavy_frames or self.reply.wire.gzip)
        return enclosed(distorter, content)

    def _play_whole(
        self, framing: Framing, run: Run, triggers: list[Trigger], cut: ShareCut | None = None
    ) -> Items:
        """The items of a body that is one frame."""
        sized = not self.dialect.chunks_body(self.call)
        return self._play(FixedContent(framing, [run]), triggers, sized=sized, cut=cut)

    def _play_answer(self, answer: Answer, triggers: list[Trigger]) -> Items:
        """The items of an error, or of any other answer that was not generated."""
        if answer.ready is not None:
            yield AwaitEngine(answer.ready)
            answer = answer if answer.outcome is None else answer.outcome()
        framing = self._as_scripted(self.dialect.answer_framing(self.call))
        raw = isinstance(answer.body, bytes)
        self.answer, self.framing = answer, framing if self.reply.http.body is None else None
        source = OneFrame(answer.body) if raw else serialise(answer.body, framing)
        yield from self._play_whole(
            framing, Run(source=source, kinds=("error",) if answer.status >= 400 else ()), triggers
        )

    def _play_failure(self, failure: Refusal, triggers: list[Trigger]) -> Items:
        if failure.silent:
            return iter([End("close")])
        return self._play_answer(self.dialect.refuse(failure, self.call), triggers)

    def _as_scripted(self, framing: Framing) -> Framing:
        ascii = self.reply.wire.ascii
        return framing if ascii is None else replace(framing, ascii=ascii)
