"""A generated reply that is sent as one body.

Generation takes its time and meets its faults as in a stream: the frames that a stream would have are
walked, and none is sent. The other faults then act on the body, as one frame.
"""

from collections.abc import Generator
from dataclasses import replace

from llmsim.dialects.base import Dialect
from llmsim.dialects.calls import Call
from llmsim.faults.base import Item
from llmsim.faults.distort import Distorter, SendHead
from llmsim.faults.triggers import Trigger
from llmsim.pipeline.encoded import EncodedContent
from llmsim.pipeline.playback import Items, Playback, ShareCut
from llmsim.scenario.schema import Reply
from llmsim.wire.frames import Run, one_frame_edge
from llmsim.wire.http import Answer
from llmsim.wire.sources import serialise
from llmsim.wire.steps import End, Pace

_USUAL_KINDS = ("text", "finish", "usage")


class Unary(Playback):
    encoded: EncodedContent

    def __init__(
        self, dialect: Dialect, call: Call, reply: Reply, triggers: list[Trigger], encoded: EncodedContent
    ) -> None:
        answer = Answer(b"", reply.http.status)
        super().__init__(dialect, call, reply, triggers, answer, uses_engine=True)
        self.encoded = encoded
        self.framing = self._body_framing = self._as_scripted(encoded.encoder.profile.body_framing)

    def _items(self) -> Items:
        while_generating = [trigger for trigger in self.triggers if _acts_while_generating(trigger)]
        on_body = [trigger for trigger in self.triggers if not _acts_while_generating(trigger)]
        timing, cut = self.reply.timing, None
        if while_generating or timing.itl or timing.gaps:
            cut = yield from self._generate(while_generating)
        else:
            yield Pace(1)
            if self._interrupted or self.aborted_choices:
                yield from self._generate([])

        if self.failure is not None:
            yield from self._play_failure(self.failure, on_body)
        else:
            run = self._labelled_body() if on_body else self._body()
            yield from self._play_whole(self._body_framing, run, on_body, cut)

    def _undistorted_runs(self) -> list[Run]:
        run = self._body()
        self._length = None if self.dialect.chunks_body(self.call) else run.size()
        return [run]

    def _body(self) -> Run:
        self.answer.headers = self.encoded.encoder.body_headers()
        return Run(serialise(self.encoded.encoder.body(), self._body_framing), _USUAL_KINDS)

    def _labelled_body(self) -> Run:
        """The body, with all the kinds and tokens by which a fault can find it."""
        kinds = [*{part.kind: None for choice in self.choices for part in choice.parts}, "finish"]
        if self.encoded.encoder.has_usage:
            kinds.append("usage")
        return replace(self._body(), kinds=tuple(kinds), edge=one_frame_edge(0, self._tokens))

    @property
    def _tokens(self) -> int:
        return max([choice.tokens for choice in self.choices])

    def _generate(self, triggers: list[Trigger]) -> Generator[Item, None, ShareCut | None]:
        """Walk the stream's frames, and pass on what the faults do. A cut is put off to the body."""
        plan = self.encoded.plan  # A unary reply has usage without being asked, so that is a place too.
        self.encoded = self.encoded.following(
            replace(plan, request=replace(plan.request, include_usage=True))
        )
        distorter = self._walk_with(Distorter(self.encoded, triggers, sends_frames=False))
        cut_at: tuple[int, End] | None = None
        for item in distorter:
            if isinstance(item, End):
                if cut_at is None and any(trigger.fired and trigger.fault.ending for trigger in triggers):
                    cut_at = max([progress.tokens for progress in distorter.cursor.progress]), item
                elif cut_at is None and item.how != "clean":  # This server dies with its engine.
                    yield item
            elif not isinstance(item, SendHead):
                yield item
        return None if cut_at is None else ShareCut(cut_at[0] / max(1, self._tokens), cut_at[1])


def _acts_while_generating(trigger: Trigger) -> bool:
    fault, unit = trigger.fault, trigger.place.unit
    if fault.ends_generation:
        return True
    if trigger.side == "in" or trigger.at_byte:
        return False
    if fault.delays_generation:
        return unit != "headers" or trigger.side == "before"
    return fault.ending is not None and unit not in ("headers", "frame")
