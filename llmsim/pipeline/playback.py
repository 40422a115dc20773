"""One response, from its frames to its steps. The subclasses are the three ways a body comes about."""

from base64 import b64decode
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.faults.base import Fault, Interjection, Item
from llmsim.faults.distort import Distorter, Script, SendHead
from llmsim.faults.triggers import Trigger
from llmsim.generation.outcome import Outcome
from llmsim.pipeline.generation import Generation
from llmsim.pipeline.heads import accepts_gzip, build_head
from llmsim.pipeline.packing import Packer, byte_offset, write_run
from llmsim.scenario.schema import Reply
from llmsim.wire.frames import Frames, Run
from llmsim.wire.framing import Framing, Sse
from llmsim.wire.http import Answer, Refusal
from llmsim.wire.sources import OneFrame, serialise
from llmsim.wire.steps import End, Head, Pace, Step, Wait, Write

Items = Iterator[Item | SendHead]
_EOLS = {"lf": b"\n", "crlf": b"\r\n", "cr": b"\r"}
_SHORT = 512  # Tokens.
_SHORT_IF_HEAVY = 32
_SHORT_CHARACTERS = 32 << 10
_BODY_KINDS = ("text", "finish", "usage")


def stream_framing(reply: Reply) -> Framing:
    wire = reply.wire
    return Sse(
        eol=_EOLS[wire.eol], data_space=wire.data_space, event_lines=wire.event, ascii=bool(wire.ascii)
    )


class Playback:
    """Iterate over it for the steps. Between any two, `interrupt` aborts or fails the request."""

    generation: Generation | None = None
    uses_engine = True  # It takes a place in the queue, and a pause stops it.

    def __init__(self, dialect: Dialect, call: Call, reply: Reply, triggers: list[Trigger]) -> None:
        if reply.wire.gzip == "accepted":
            wire = reply.wire.model_copy(update={"gzip": accepts_gzip(call.http.headers)})
            reply = reply.model_copy(update={"wire": wire})
        self.dialect, self.call, self.reply, self.triggers = dialect, call, reply, triggers
        self.answer = Answer(status=reply.http.status)
        self._length: int | None = None
        self._distorter: Distorter | None = None
        self._packer: Packer | None = None
        self._interrupted = self._sent_at_once = False
        self._failure: Refusal | None = None

    def __iter__(self) -> Iterator[Step]:
        late = self.reply.wire.late_headers
        self._packer = Packer(self.reply.wire, self._head, self._late_headers() if late is None else late)
        return self._packer.pack(self._items())

    def at_once(self) -> tuple[Head, list[Write]] | None:
        """The whole of a short reply that nothing delays or distorts, with no walk through the steps."""
        reply, choices = self.reply, self.choices
        if self.triggers or reply.timing.model_fields_set or reply.wire.model_fields_set:
            return None
        if len(choices) != 1 or choices[0].tokens > _SHORT or self.answer.status != 200:
            return None
        if sum([part.pieces.length * part.pieces.widest for part in choices[0].parts]) > _SHORT_CHARACTERS:
            return None
        runs = self._plain_runs()
        if runs is None:
            return None
        head, self._sent_at_once = self._head(), True
        return head, [write_run(run, head.chunked) for run in runs]

    def _plain_runs(self) -> list[Run] | None:
        return None

    def close(self) -> None:
        """Let go of the stages, which refer back to this, so that no garbage collection is needed."""
        self._distorter = self._packer = None

    def interrupt(self, failure: Refusal | None = None) -> None:
        self._interrupted, self._failure = True, failure
        if self._distorter is not None:
            self._distorter.interrupt(failure)

    def generated(self, cut_short: bool) -> list[int]:
        """Each choice's tokens. If the client left, those that the engine had got to."""
        progress = self._distorter.cursor.progress if cut_short and self._distorter else None
        return [one.tokens for one in progress or self.choices]

    @property
    def choices(self) -> list[Outcome]:
        return [] if self.generation is None else self.generation.plan.choices

    @property
    def sent_all(self) -> bool:
        if self._distorter is None or self._packer is None or (self.generation and self.generation.failure):
            return self._sent_at_once
        return self._distorter.sent_all and not self._packer.withheld

    @property
    def unfired(self) -> list[Fault]:
        fired = {id(trigger.fault) for trigger in self.triggers if trigger.fired}
        return list({id(t.fault): t.fault for t in self.triggers if id(t.fault) not in fired}.values())

    def _items(self) -> Items:
        raise NotImplementedError

    def _late_headers(self) -> bool:
        return False

    def _head(self) -> Head:
        return build_head(self.dialect, self.call, self.reply, self.answer, self._length)

    def _distort(
        self, script: Script, frames: Frames, triggers: list[Trigger], singly: bool = False
    ) -> Distorter:
        self._distorter = Distorter(script, frames, triggers, singly)
        if self._interrupted:
            self._distorter.interrupt(self._failure)
        return self._distorter

    def _send(
        self,
        content: Callable[[bool], tuple[Script, Frames]],
        triggers: list[Trigger],
        sized: bool,
        cut: tuple[float, End] | None = None,
    ) -> Items:
        """Play a body. `content(True)` gives a copy to measure. `cut` ends the body at a fraction of it."""
        assert self._packer is not None
        wire = self.reply.wire
        script, frames = content(False)
        at_bytes = [trigger for trigger in triggers if trigger.place.unit == "byte"]
        distorter = self._distort(script, frames, triggers, singly=bool(at_bytes))
        sized = (sized and not self.dialect.chunks_body(self.call)) or bool(wire.missing)
        if not (triggers or cut or wire.gzip or wire.missing):
            self._length = sum([run.size() for run in distorter.cursor.remaining()]) if sized else None
            return iter(distorter)

        whole = cache(lambda: self._measure(*content(True), [t for t in triggers if not _cuts(t)]))
        marks: list[tuple[int, Callable[[], Iterable[Item]]]] = [
            (byte_offset(trigger, whole), partial(distorter.fire, trigger)) for trigger in at_bytes
        ]
        if cut is not None:
            share = self._packer.offset + max(0, min(int(whole() * cut[0]), whole() - 1))
            marks.append((share, lambda: [cut[1]]))
        if sized and cut is not None and cut[1].how == "clean":
            self._length = share
        elif (
            sized
        ):  # A clean cut ends the body properly, so the length allows for it. A break belies the length.
            kept = [trigger for trigger in triggers if _cuts(trigger) in (None, "clean")]
            self._length = self._measure(*content(True), kept, whole)
        self._packer.mark(marks)
        return iter(distorter)

    def _measure(
        self, script: Script, frames: Frames, triggers: list[Trigger], whole: Callable[[], int] | None = None
    ) -> int:
        """The length of a body with these faults. Without `whole`, those placed from its end are left out."""
        copies = [trigger.afresh() for trigger in triggers]
        at_bytes = [t for t in copies if t.place.unit == "byte" and (whole or (t.place.number or 0) >= 0)]
        distorter = Distorter(script, frames, copies, bool(at_bytes))
        packer = Packer(self.reply.wire, lambda: Head(200, []), False)
        packer.mark([(byte_offset(t, whole or int), partial(distorter.fire, t)) for t in at_bytes])
        for step in packer.pack(distorter):
            if isinstance(step, Wait) and step.endless:
                distorter.interrupted = True  # Ends the keep-alives, and measures what would follow.
        return packer.offset

    def _send_answer(
        self,
        answer: Answer,
        framing: Framing,
        triggers: list[Trigger],
        run: Run | None = None,
        cut: tuple[float, End] | None = None,
    ) -> Items:
        """Play a body that is one frame, with the labels of `run`."""
        self.answer = answer
        if self.reply.wire.ascii is not None:
            framing = replace(framing, ascii=self.reply.wire.ascii)
        run = run or Run(source=None, kinds=("error",) if answer.status >= 400 else ())
        run.source = (
            OneFrame(answer.body) if isinstance(answer.body, bytes) else serialise(answer.body, framing)
        )
        return self._send(lambda _: (Script(framing), Frames(tail=[run])), triggers, True, cut)

    def _refuse(self, refusal: Refusal, triggers: list[Trigger]) -> Items:
        answer = self.dialect.refuse(refusal, self.call)
        return self._send_answer(answer, self.dialect.answer_framing(self.call), triggers)


def _cuts(trigger: Trigger) -> str | None:
    return getattr(trigger.fault, "cut", None)


class Fixed(Playback):
    """A body that no engine generates: an error, the answer of a plain route, or `http.body`."""

    def __init__(
        self,
        dialect: Dialect,
        call: Call,
        reply: Reply,
        triggers: list[Trigger],
        answer: Answer,
        uses_engine: bool,
    ) -> None:
        super().__init__(dialect, call, reply, triggers)
        self.answer, self.uses_engine = answer, uses_engine

    def _items(self) -> Items:
        answer = self.answer
        if not isinstance(self.reply.http.body, list):
            yield Pace(1)
            yield from self._send_answer(answer, self.dialect.answer_framing(self.call), self.triggers)
            return
        runs = []
        for number, chunk in enumerate(self.reply.http.body, 1):
            data = (
                chunk.encode("utf-8", "surrogatepass") if isinstance(chunk, str) else b64decode(chunk.base64)
            )
            runs.append(
                Run(
                    source=OneFrame(data),
                    event=next((event.name for event in Sse().split(data)), None),
                    due=number,
                )
            )
        script = Script(stream_framing(self.reply))
        yield from self._send(lambda _: (script, Frames(tail=runs)), self.triggers, sized=False)


class Streamed(Playback):
    generation: Generation

    def __init__(
        self, dialect: Dialect, call: Call, reply: Reply, triggers: list[Trigger], generation: Generation
    ) -> None:
        super().__init__(dialect, call, reply, triggers)
        self.generation = generation

    def _late_headers(self) -> bool:
        return self.generation.encoder.profile.late_headers

    def _items(self) -> Items:
        triggers = self._abort_beforehand() if self.reply.frames.finish == "last_token" else self.triggers
        generation = self.generation
        self.answer.content_type = generation.encoder.profile.stream_type or generation.framing.content_type

        def content(copy: bool) -> tuple[Script, Frames]:
            script = generation.copy() if copy else generation
            refused = generation.failure
            return script, script.encoder.stream() if refused is None else script.encoder.failure(refused, 0)

        refused = generation.failure is not None
        items = self._send(content, triggers, sized=False)
        for item in items:
            if isinstance(item, SendHead) and generation.failure is not None and not refused:
                # The engine failed before the headers left, so they can still say so.
                yield from self._refuse(generation.failure, [])
                return
            yield item
            if isinstance(item, SendHead):
                yield from items

    def _plain_runs(self) -> list[Run] | None:
        encoder = self.generation.encoder
        heavy_frames = encoder.cumulative or encoder.request.logprobs is not None
        if self.generation.failure is not None or (heavy_frames and self.choices[0].tokens > _SHORT_IF_HEAVY):
            return None
        self.answer.content_type, frames = (
            encoder.profile.stream_type or self.generation.framing.content_type,
            encoder.stream(),
        )
        return [run for run in (*frames.lanes[0], *frames.tail) if run.source is not None]

    def _abort_beforehand(self) -> list[Trigger]:
        """Apply the scripted aborts now, so that they can ride on the last token. Returns the rest."""
        aborts = [t for t in self.triggers if t.fault.verb == "abort" and t.place.unit != "byte"]
        if aborts:
            for _ in Distorter(self.generation, self.generation.encoder.stream(), aborts):
                pass
            self.generation = self.generation.copy(abort_is_known=True)
        return [trigger for trigger in self.triggers if trigger not in aborts]


class Unary(Streamed):
    """Walks the frames that a stream would have, sending none of them, and then sends the body."""

    def _late_headers(self) -> bool:
        return False

    def _items(self) -> Items:
        walking = [trigger for trigger in self.triggers if _acts_while_generating(trigger)]
        on_body = [trigger for trigger in self.triggers if trigger not in walking]
        timing = self.reply.timing
        cut = None
        if walking or timing.itl or timing.gaps:
            cut = yield from self._walk(walking)
        else:
            yield Pace(1)
            if self._interrupted:
                yield from self._walk([])

        generation = self.generation
        if generation.failure is not None:
            yield from self._refuse(generation.failure, on_body)
            return
        encoder = generation.encoder
        self.answer.body = encoder.body()
        run = Run(source=None, kinds=_BODY_KINDS)
        if on_body:
            kinds = {part.kind: None for choice in self.choices for part in choice.parts}
            tokens = max([choice.tokens for choice in self.choices])
            run = Run(
                source=None,
                kinds=(*kinds, "finish", *["usage"][: encoder.has_usage]),
                edge=(0, tokens).__getitem__,
            )
        yield from self._send_answer(self.answer, encoder.profile.body_framing, on_body, run, cut)

    def _plain_runs(self) -> list[Run] | None:
        encoder = self.generation.encoder
        run = Run(source=serialise(encoder.body(), encoder.profile.body_framing), kinds=_BODY_KINDS)
        self._length = None if self.dialect.chunks_body(self.call) else run.size()
        return [run]

    def _walk(self, triggers: list[Trigger]) -> Generator[Item, None, tuple[float, End] | None]:
        """Let generation take its time and meet its faults. Returns where the body is to be cut."""
        self.generation.plan.request.include_usage = True
        distorter = self._distort(self.generation, self.generation.encoder.stream(), triggers)
        reached, cut = 0, None
        for item in distorter:
            if isinstance(item, End):
                if cut is None and any(trigger.fired and _cuts(trigger) for trigger in triggers):
                    reached, cut = max([progress.tokens for progress in distorter.cursor.progress]), item
                elif cut is None and item.how != "clean":  # This server dies with its engine.
                    yield item
            elif not isinstance(item, SendHead) and (not isinstance(item, Run) or "ping" in item.kinds):
                yield item
        return None if cut is None else (reached / max(1, *[choice.tokens for choice in self.choices]), cut)


def _acts_while_generating(trigger: Trigger) -> bool:
    """Whether, in a unary reply, a fault acts on the walk. The others act on the body."""
    fault, unit = trigger.fault, trigger.place.unit
    if not isinstance(fault, Interjection):
        return False
    if fault.verb in ("abort", "error"):
        return True
    if trigger.side == "in" or unit == "byte":
        return False
    if fault.acts_on_generation:
        return unit != "headers" or trigger.side == "before"
    return fault.verb == "cut" and unit not in ("headers", "frame")
